import type { AgentState } from './agent.ts';
import { SUPERVISOR } from './agent.ts';
import type { Autonomy } from './autonomy.ts';
import type { BudgetView } from './budget.ts';
import type { Decision } from './decision.ts';
import type { Gate, Review } from './goal.ts';
import type { HeldFile } from './held.ts';
import type { Message } from './mail.ts';
import type { Proof } from './proof.ts';
import type { Role } from './role.ts';
import type { Mode, Playbook } from './routing.ts';
import type { RoleStanding } from './standing.ts';
import type { OracleRow, SyscallRow } from './state.ts';
import type { Task } from './task.ts';
import { headline } from './text.ts';
import type { RunView } from './worktree.ts';

/** What an agent says that it is doing, and will do next. */
export type Progress = { doing: string | null; next: string | null };

export type AgentView = Partial<Progress> & {
  name: string;
  /** The agent's role, or `command` if the pane runs a plain program. */
  role: string;
  state: AgentState;
  /** A few words on the state: why the agent stopped, or what it waits for. */
  note: string | null;
  parent: string | null;
  task: string | null;
  /** The goal that `try` opened this pane for. */
  tries?: string;
  /** Null for an agent that runs in a `place`. */
  pid: number | null;
  place?: string;
  cwd: string | null;
  tool: string | null;
  costUsd: number;
  contextPercent: number | null;
  /** How many messages the agent has not been given yet. */
  unread: number;
  /** How many unread messages from the operator are waiting for the agent's input line to clear. */
  held: number;
};

/** Counts the working agents. Plain programs are left out, since they always count as working. */
export function countWorking(agents: AgentView[]): number {
  return agents.filter(({ state, role }) => state === 'working' && role !== 'command').length;
}

/** Converts a setup, check or teardown command to a row of the agent list, under the agent that it runs for. */
export function asAgent({ name, agent, state, note }: RunView): AgentView {
  return {
    name,
    role: 'command',
    state: state === 'running' ? 'working' : state === 'waiting' ? state : 'stopped',
    note: state === 'running' || state === 'waiting' ? note : state,
    parent: agent,
    task: null,
    pid: null,
    cwd: null,
    tool: null,
    costUsd: 0,
    contextPercent: null,
    unread: 0,
    held: 0,
  };
}

export type TaskView = Pick<
  Task,
  | 'id'
  | 'parent'
  | 'goal'
  | 'state'
  | 'agent'
  | 'role'
  | 'branch'
  | 'base'
  | 'commit'
  | 'dependsOn'
  | 'result'
  | 'verification'
  | 'landed'
  | 'createdAt'
> & {
  title: string;
  /** What the supervisor verified, as text, once the task is done. */
  evidence: string;
  /** For a goal that has passed its check: the verdict of its proof. */
  proof: Proof['verdict'] | null;
  held: HeldFile[];
  /** The operator's comments that wait to be sent. */
  pendingComments: number;
  wasSentBack: boolean;
  /** How the goal's pull request stands. */
  pull: string | null;
  /** The goal's review mode. Null for a subtask. */
  mode: Mode | null;
  autonomy: Autonomy | null;
  class: string | null;
  costUsd: number | null;
  budgetUsd: number | null;
  gates: Gate[];
  waitsFor: string | null;
  verdict: Review['verdict'];
  /** The task's verdict, if it was to give a second opinion: to argue against a conclusion, or to vote. */
  conclusion: string | null;
};

export type RoleView = Pick<Role, 'name' | 'description' | 'access' | 'source' | 'tier' | 'model'>;

/**
 * Everything that a dashboard shows besides the panes. Lists are oldest first, except `trust`, which is best first.
 * Text is not sanitised: pass it through `plain` before printing it.
 */
export type View = {
  project: { name: string; root: string };
  /** Why no new work can start, such as an error in the config. */
  fault: string | null;
  /** The default review mode for new goals, from the config. */
  mode: Mode | null;
  /** The autonomy of new goals. Null until the operator has chosen. */
  autonomy: Autonomy | null;
  patterns: Pick<Playbook, 'name' | 'description'>[];
  classes: { name: string; description: string }[];
  seq: number;
  costUsd: number;
  budget: BudgetView;
  agents: AgentView[];
  tasks: TaskView[];
  runs: RunView[];
  decisions: Decision[];
  /** The operator's feed, which is their unread mail: answers to goals, failures, notes from agents. `inbox --id` marks one as read. */
  notes: Message[];
  syscalls: SyscallRow[];
  trust: RoleStanding[];
  intuitions: OracleRow[];
  roles: RoleView[];
};

export type Waiting = Pick<View, 'decisions' | 'notes'>;

/** Whether a note goes to `notifyCommand`: it says that a goal has ended or cannot, or someone wrote it to the operator. */
export function isNotable({ topic, from, task }: Message): boolean {
  return topic === 'result' || topic === 'trouble' || (from !== SUPERVISOR && task === undefined);
}

export function notificationFor(
  project: string,
  before: Waiting,
  now: Waiting,
): { title: string; text: string } | null {
  const known = new Set([...before.decisions, ...before.notes].map(({ id }) => id));
  const [first, ...rest] = [
    ...now.decisions.map(({ id, agent, text }) => ({ id, from: agent ?? 'nexus', text })),
    ...now.notes,
  ].filter(({ id }) => !known.has(id));
  if (!first) return null;
  const more = rest.length > 0 ? ` (and ${rest.length} more)` : '';
  return { title: `nexus · ${headline(project)}`, text: `${first.from}: ${headline(first.text, 140)}${more}` };
}
