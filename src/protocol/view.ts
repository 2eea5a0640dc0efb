import type { AgentState } from './agent.ts';
import type { BudgetView } from './budget.ts';
import type { Gate, Review } from './course.ts';
import type { Decision } from './decision.ts';
import type { HeldFile } from './held.ts';
import type { Message } from './mail.ts';
import type { Role } from './role.ts';
import type { Mode, Playbook } from './routing.ts';
import type { Standing } from './standing.ts';
import type { OracleRow, SyscallRow } from './state.ts';
import type { Task } from './task.ts';
import type { RunView } from './worktree.ts';

export type AgentView = {
  name: string;
  /** `command` for a plain program. */
  role: string;
  state: AgentState;
  /** A few words on that state: why it stopped, or what it waits for. */
  note: string | null;
  parent: string | null;
  task: string | null;
  pid: number | null;
  cwd: string | null;
  tool: string | null;
  costUsd: number;
  contextPercent: number | null;
  /** Messages that it has not been handed yet. */
  unread: number;
  /** Those of them that are the operator's, and wait for its prompt to be empty. */
  held: number;
};

/** A plain program runs for as long as it is there, which says nothing about the team's work. */
export function countWorking(agents: AgentView[]): number {
  return agents.filter(({ state, role }) => state === 'working' && role !== 'command').length;
}

/** A run is listed as a plain program, beneath the agent that it is for. */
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
  /** Once it is done: what the supervisor established, in words. */
  evidence: string;
  held: HeldFile[];
  /** A goal's; null for a subtask. */
  mode: Mode | null;
  class: string | null;
  costUsd: number | null;
  budgetUsd: number | null;
  gates: Gate[];
  /** What holds a queued task back. */
  waitsFor: string | null;
  /** A review's. */
  verdict: Review['verdict'];
  /** Once it is done: how its challenge ended, or its verdict in a council. */
  conclusion: string | null;
};

export type RoleView = Pick<Role, 'name' | 'description' | 'access' | 'source' | 'tier' | 'model'>;

/**
 * All that a dashboard shows, beside the panes. Lists are oldest first, except `trust`, which is best first.
 * Text is as its author wrote it: pass it through `plain` before it reaches a terminal.
 */
export type View = {
  project: { name: string; root: string };
  /** What stops new work, such as a fault in the config. */
  fault: string | null;
  /** The config's mode for a new goal that names none. */
  mode: Mode | null;
  patterns: Pick<Playbook, 'name' | 'description'>[];
  classes: { name: string; description: string }[];
  seq: number;
  costUsd: number;
  budget: BudgetView;
  agents: AgentView[];
  tasks: TaskView[];
  runs: RunView[];
  decisions: Decision[];
  /** The operator's unread mail: answers to goals, failures, notes from agents. `inbox --id` marks one as read. */
  notes: Message[];
  syscalls: SyscallRow[];
  trust: Standing[];
  intuitions: OracleRow[];
  roles: RoleView[];
};
