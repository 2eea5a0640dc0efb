import type { Agent } from '../protocol/agent.ts';
import type { Input } from '../protocol/commands.ts';
import type { Config } from '../protocol/config.ts';
import type { Decision, Subject } from '../protocol/decision.ts';
import type { Entry, Event } from '../protocol/events.ts';
import type { Gate } from '../protocol/goal.ts';
import type { Role } from '../protocol/role.ts';
import type { RoleStanding } from '../protocol/standing.ts';
import type { State } from '../protocol/state.ts';
import type { Duty, Task } from '../protocol/task.ts';
import type { Change, Context } from './change.ts';
import type { Goal } from './goals/settings.ts';
/** A rule that runs at a time computed from the state. */
export type Timer = {
  /** When to fire next, in epoch milliseconds, or Infinity. `fire` must move this time forward. */
  due: (state: State, context: Context) => number;
  fire: (change: Change) => void;
  /** True for a limit on an agent's working time, which pauses while the machine sleeps. False for a calendar time. */
  isTimeLimit: boolean;
};

/** Describes one kind of duty: a task that the supervisor creates for its own purposes. */
export type DutyKind = {
  /** The supervisor's tools that the agent may call: a full list, or changes to the usual list. */
  syscalls: { only: string[] } | { extra: string[]; withheld: string[] };
  /** Whether the agent may start agents and jobs. An agent that judges work may not, or it could judge its own. */
  delegates: boolean;
  /**
   * Whether the parent task `waits` for this task's result, `starts after` it ends, or `ignores`
   * it. An ignored task also starts while the rest of its goal waits for the operator's approval.
   */
  parent: 'waits' | 'starts after' | 'ignores';
  /** Nobody watches the task, so its agent gets no shell, hooks, MCP servers or file writes. */
  unattended: boolean;
  /** Returns the tool that the agent must still call before it may finish the task, if any. */
  owes: ((state: State, task: Task) => string | null) | null;
  /** Runs before the task's agent changes something. It may count the action or refuse it. */
  acting?(change: Change, action: string): void;
  /** Throws a `Refusal` if `revive` may not reopen this ended task. */
  requireRevivable?(state: State, task: Task): void;
};

export type Answered<Type extends Subject['type']> = Omit<Decision, 'subject'> & {
  subject: Extract<Subject, { type: Type }>;
  choice: string;
  yes: boolean;
};

export type DecisionKind<Type extends Subject['type'] = Subject['type']> = {
  kind: Decision['kind'];
  /**
   * Where the question comes from. A `prompt` is open in an agent's process and ends with that
   * process. A `syscall` is a tool call that has already returned, so the answer is sent as mail.
   */
  origin: 'prompt' | 'syscall' | 'supervisor';
  /** The operator may answer in their own words, as well as with an option. */
  takesText(subject: Extract<Subject, { type: Type }>): boolean;
  answered(change: Change, answered: Answered<Type>): unknown;
};

export type DecisionKinds<Types extends Subject['type']> = { [Type in Types]: DecisionKind<Type> };

/** When a feature's steps run after a command. Each may repeat. "Concluding" settles submitted tasks. */
export type Phase = 'beforeConcluding' | 'afterConcluding' | 'afterScheduling' | 'afterArchiving';

/** A command that the operator must approve. `source` says where it is from, and `question` replaces the default prompt. */
export type NeededCommand = { command: string; source: string; question?: string };

/** A feature's setting that needs approval. The operator is asked about all such settings in a single question. */
export type PendingSetting = { name: string; text: string; line: string; answer(change: Change, yes: boolean): void };

/** Why a role gets no work. `status` is a phrase such as `is retired`; `cause` is a longer one. */
export type UnavailableRole = { role: string; status: string; cause: string; remedy: string };

export type FeatureRules = {
  name: string;
  rules: Record<string, (change: Change, input: never) => unknown>;
  /** The feature's reducer. It runs before the decisions' reducer, so it still sees a decision that the entry removes. */
  apply?(state: State, entry: Entry): void;
  /** Runs as soon as an event has been applied. It does not run when the journal is replayed. */
  after?(change: Change, event: Event): void;
  /** A step must find its work in the state: if it throws, it is undone, and runs again after the next command. */
  steps?: Partial<Record<Phase, ((change: Change) => void)[]>>;
  timers?: Timer[];
  duties?: Record<string, DutyKind>;
  decisions?: Partial<DecisionKinds<Subject['type']>>;

  /** `of` lists what an agent waits for in this feature, such as jobs. `on` says whether the feature waits for it. */
  waits?: { of(state: State, agent: Agent): string[]; on(state: State, agent: string): boolean };
  /** Lets the feature postpone checking and reporting a task's `result`, or `archiving` a goal. */
  delays?: { result?(state: State, task: Task): boolean; archiving?(state: State, goal: Task): boolean };
  /** An extra condition for a goal, checked after its reviews. `open` starts it, and may return a question to ask. */
  gate?: {
    of(state: State, goal: Goal): Gate | null;
    open(change: Change, goal: Goal, retry: boolean): { text: string; detail: string } | null;
  };
  results?: {
    text(state: State, task: Task, summary: string): string;
    word(state: State, task: Task): string | null;
  };
  /** Prefixes agents' text with warnings. `doubts` lists a task's unconfirmed findings by id. */
  caveats?: {
    onResult(state: State, task: Task, text: string): string;
    onMessage(state: State, agent: string, text: string): string;
    doubts(state: State, task: Task): string[];
  };
  /** Role availability and track records. `choose` may pick the role for a new task. */
  roles?: {
    unavailable(state: State): UnavailableRole[];
    choose(change: Change, input: Input<'dispatch'>): { role?: string; created(task: Task): void };
    failed(change: Change, task: Task): void;
    standings(state: State, roles: Pick<Role, 'name'>[], shown?: string[]): RoleStanding[];
  };
  /** `status` says how a goal's pull request stands. While the feature `asks` about a done goal, nobody is asked to land it. */
  pull?: { status(state: State, task: Task): string | null; asks(state: State, goal: Task): boolean };
  teams?(state: State): { name: string; takesTasks: boolean }[];
  /** The commands and settings in the feature's config that need the operator's approval. */
  approvals?: {
    needed?(state: State, config: Config): NeededCommand[];
    settings?(state: State, context: Context): PendingSetting[];
  };
};

type Installed = {
  features: readonly FeatureRules[];
  rules: FeatureRules['rules'];
  duties: Record<string, DutyKind>;
  decisions: Partial<DecisionKinds<Subject['type']>>;
};

/** The features, which are passed in once at start-up. Importing them here would make an import cycle. */
let installed: Installed | undefined;

export function setInstalled(tables: Installed): void {
  installed = tables;
}

export function tables(): Installed {
  if (!installed) throw new Error('The kernel was used before `installFeatures`.');
  return installed;
}

export function features(): readonly FeatureRules[] {
  return tables().features;
}

/** The rules for a saved task whose kind belonged to a removed feature. The task's agent can only give up. */
const UNKNOWN_DUTY: DutyKind = {
  syscalls: { only: ['inbox', 'give-up'] },
  delegates: false,
  parent: 'waits',
  unattended: true,
  owes: null,
};

/** The rules for a duty (a task that the supervisor created). Undefined for ordinary work. */
export function dutyKind({ duty }: { duty: Duty | string | null }): DutyKind | undefined {
  if (duty === null) return undefined;
  return tables().duties[typeof duty === 'string' ? duty : duty.kind] ?? UNKNOWN_DUTY;
}

export function decisionKind<Type extends Subject['type']>({ type }: { type: Type }): DecisionKind<Type> {
  const kind: DecisionKind<Type> | undefined = tables().decisions[type];
  if (!kind) throw new Error(`No feature defines decisions about "${type}".`);
  return kind;
}
