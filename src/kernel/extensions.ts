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
  /** The next firing time in epoch milliseconds, or Infinity for none. `fire` must make this later. */
  due: (state: State, context: Context) => number;
  fire: (change: Change) => void;
  /** True for a limit on an agent's working time, which pauses while the machine sleeps. False for a calendar time. */
  isTimeLimit: boolean;
};

/** One kind of task that the supervisor creates for its own purposes. */
export type DutyKind = {
  /** The syscalls that the duty's agent may use: a complete list, or changes to the usual list. */
  syscalls: { only: string[] } | { extra: string[]; withheld: string[] };
  /** Whether the duty's agent may start agents and request jobs. False for judges, who must not judge work they ordered. */
  delegates: boolean;
  /**
   * Whether the parent task `waits` for the duty's result, `starts after` it ends, or `ignores` it. An ignored duty is
   * also exempt from its goal's holds.
   */
  parent: 'waits' | 'starts after' | 'ignores';
  /** The duty runs with nobody watching, so its agent gets no shell, hooks or MCP servers, and writes no file. */
  unattended: boolean;
  /** Returns the syscall that the agent must still make before it may close the task, if any. */
  owes: ((state: State, task: Task) => string | null) | null;
  /** Runs once when the task ends in any way, before the feature's `afterConcluding` steps. */
  ended?(change: Change, task: Task): void;
  /** Runs before the duty's agent changes something, and may count or refuse the action. */
  acting?(change: Change, action: string): void;
  /** Refuses if the task has ended and cannot be opened again. */
  requireRevivable?(state: State, task: Task): void;
};

export type Answered<Type extends Subject['type']> = Omit<Decision, 'subject'> & {
  subject: Extract<Subject, { type: Type }>;
  choice: string;
  yes: boolean;
};

/** One kind of question for the operator. */
export type DecisionKind<Type extends Subject['type'] = Subject['type']> = {
  kind: Decision['kind'];
  /**
   * Who asks. A `prompt` is open in an agent's process and ends with it. A `syscall` has already returned, so its
   * answer is sent as mail.
   */
  origin: 'prompt' | 'syscall' | 'supervisor';
  /** The operator may answer in their own words, as well as with an option. */
  takesText(subject: Extract<Subject, { type: Type }>): boolean;
  /** Acts on the answer, after it has been recorded. */
  answered(change: Change, answered: Answered<Type>): unknown;
};

export type DecisionKinds<Types extends Subject['type']> = { [Type in Types]: DecisionKind<Type> };

/** When a feature's steps run among those of `settle`. The first two phases repeat until nothing more happens. */
export type Phase = 'beforeConcluding' | 'afterConcluding' | 'afterScheduling' | 'afterArchiving';

/** A command that the operator must approve. `source` says where it is from, and `question` replaces the default prompt. */
export type NeededCommand = { command: string; source: string; question?: string };

/** A part of the config that waits for the operator's yes, together with the project's other settings. */
export type PendingSetting = { name: string; text: string; line: string; answer(change: Change, yes: boolean): void };

/** `status` follows the role's name in a sentence, as in `is retired`. `cause` is a longer form of `status`. */
export type UnavailableRole = { role: string; status: string; cause: string; remedy: string };

/** What a feature adds to the kernel. */
export type FeatureRules = {
  name: string;
  rules: Record<string, (change: Change, input: never) => unknown>;
  /** The feature's reducer. It runs before the decisions' reducer, so it still sees a decision that the entry removes. */
  apply?(state: State, entry: Entry): void;
  /** Runs as soon as an event has been applied. It does not run when the journal is replayed. */
  after?(change: Change, event: Event): void;
  steps?: Partial<Record<Phase, ((change: Change) => void)[]>>;
  timers?: Timer[];
  duties?: Record<string, DutyKind>;
  decisions?: Partial<DecisionKinds<Subject['type']>>;

  /** `of` gives the ids of the feature's items that an agent waits for. `on` says whether any waits for that agent. */
  waits?: { of(state: State, agent: Agent): string[]; on(state: State, agent: string): boolean };
  /** While `result` is true a closed task is not checked or reported. While `archiving` is true a goal is not archived. */
  delays?: { result?(state: State, task: Task): boolean; archiving?(state: State, goal: Task): boolean };
  /** A gate that a goal passes last. `open` runs when no other gate is open, and may return a question for the operator. */
  gate?: {
    of(state: State, goal: Goal): Gate | null;
    open(change: Change, goal: Goal, retry: boolean): { text: string; detail: string } | null;
  };
  /** How a finished task's result is shown: in full, and in one word. */
  results?: {
    text(state: State, task: Task, summary: string): string;
    word(state: State, task: Task): string | null;
  };
  /** Adds warnings before text that an agent wrote. `doubts` gives the ids of a task's unconfirmed findings. */
  caveats?: {
    onResult(state: State, task: Task, text: string): string;
    onMessage(state: State, agent: string, text: string): string;
    doubts(state: State, task: Task): string[];
  };
  /** Which roles can get work, and their track records. `choose` may pick a dispatch's role, and is then given the new task. */
  roles?: {
    unavailable(state: State): UnavailableRole[];
    choose(change: Change, input: Input<'dispatch'>): { role?: string; created(task: Task): void };
    failed(change: Change, task: Task): void;
    standings(state: State, roles: Pick<Role, 'name'>[], shown?: string[]): RoleStanding[];
  };
  /** The other teams that mail can reach. */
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

/** Features import the kernel, so the kernel cannot import them. They are passed in once at start-up. */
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

/** Used for a stored duty whose feature has been removed. Its agent can only give up. */
const UNKNOWN_DUTY: DutyKind = {
  syscalls: { only: ['inbox', 'give-up'] },
  delegates: false,
  parent: 'waits',
  unattended: true,
  owes: null,
};

/** The record for a task's or an agent's duty. Undefined for ordinary work. */
export function dutyKind({ duty }: { duty: Duty | string | null }): DutyKind | undefined {
  if (duty === null) return undefined;
  return tables().duties[typeof duty === 'string' ? duty : duty.kind] ?? UNKNOWN_DUTY;
}

export function decisionKind<Type extends Subject['type']>({ type }: { type: Type }): DecisionKind<Type> {
  const kind: DecisionKind<Type> | undefined = tables().decisions[type];
  if (!kind) throw new Error(`No feature defines decisions about "${type}".`);
  return kind;
}
