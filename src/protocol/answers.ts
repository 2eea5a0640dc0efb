import type { FeatureData } from '../features/protocol.ts';
import type { BoardData } from './board.ts';
import type { Cost, Meter } from './budget.ts';
import type { DecisionData } from './decision.ts';
import type { Entry } from './events.ts';
import type { LandingData } from './landing.ts';
import type { Message, Receipt } from './mail.ts';
import type { Merged } from './merge.ts';
import type { OracleData } from './oracle.ts';
import type { ReviewData } from './review.ts';
import type { Skill } from './role.ts';
import type { Mode, Playbook } from './routing.ts';
import type { Sizes } from './sizing.ts';
import type { AgentView, RoleView, TaskView } from './view.ts';
import type { RunView } from './worktree.ts';

export type Status = {
  supervisor: { pid: number; version: string };
  paths: { project: string; state: string; bus: string };
  agents: AgentView[];
  tasks: TaskView[];
  /** The setup, check and teardown commands that are running or queued. */
  runs: RunView[];
  needsYou: number;
  /** How many notes are in the operator's feed. */
  unread: number;
  costUsd: number;
  /** True on a subscription, where costs are estimates of what the API would have charged. */
  estimated: boolean;
  fault: string | null;
  teams: string[];
  /** Health checks for `doctor` to show. A row with a remedy is a warning. */
  health: { detail: string; remedy: string | null }[];
  seq: number;
};

/** Where a new goal would start. `commit` is null outside git and before a first commit. */
export type Base = { commit: string | null; branch: string | null; subject: string; uncommitted: string[] };

export type MailRow = Message & {
  /** `held` means that a message from the operator is delayed until the agent's input line is empty. */
  state: Receipt | 'held';
  receipts: { state: Receipt; at: number }[];
  reason: string | null;
  /** The unredacted form of any untrusted text in the message. Set only when showing a thread. */
  originals?: string[];
};

/** The `--json` output of each supervisor command, by command name. */
export type Data = LandingData &
  ReviewData &
  DecisionData &
  BoardData &
  OracleData &
  Merged<FeatureData[number]> & {
    init: { path: string };
    tryout: { passed: true };
    up: { pid: number };
    status: Status;
    /** `sizes` is the table that decides who leads a goal. */
    base: Base & { sizes?: Sizes; places?: string[] };
    dispatch: { id: string; agent: string; base: string | null };
    /** The new tasks. `ids` is empty while `decision` waits for the operator to approve starting that many agents. */
    scale: { ids: string[]; decision: string | null };
    amend: { id: string; told: string[] };
    cancel: { ids: string[] };
    reassign: { id: string };
    mode: { id: string; mode: Mode };
    classify: { id: string; mode: Mode };
    review: { commit: string };
    waive: { id: string };
    graph: TaskView[];
    patterns: Playbook[];
    reload: { name: string };
    worktree: { path: string };
    mcp: { id: string };
    'write-up': Record<string, never>;
    'roles import': { imported: string[]; skipped: { file: string; reason: string }[] };
    'roles new': { path: string };
    skills: Pick<Skill, 'name' | 'description' | 'source'>[];
    spawn: { name: string };
    run: { name: string };
    /** A broadcast makes a message for each agent; `id` is the first. */
    send: { id: string; ids: string[] };
    inbox: Message[];
    mail: MailRow[];
    'give-up': { id: string };
    'hand-over': { agent: string };
    capabilities: { syscalls: string[]; roles: RoleView[] };
    /** Null for an agent, which gets its mail as text. */
    wait: TaskView | null;
    peek: { agent: string; screen: string };
    interrupt: { agents: string[] };
    pause: { agents: string[] };
    resume: { agents: string[] };
    kill: { name: string };
    revive: { name: string };
    /** The entries are streamed first, so the final answer holds only their count. */
    log: { entries: number };
    trace: Entry[];
    cost: Cost;
    budget: Meter;
    diff: { id: string; diff: string };
    land: { id: string; commit: string };
    roles: RoleView[];
  };

export type RemoteName = keyof Data;

/** A command's result. `data` is for programs. `text` is for a person or a model, and is safe to print. */
export type Answer<Shape> = { data: Shape; text: string };
