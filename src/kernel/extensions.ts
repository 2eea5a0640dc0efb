import type { Agent } from '../protocol/agent.ts';
import type { Input } from '../protocol/commands.ts';
import type { Config } from '../protocol/config.ts';
import type { Gate } from '../protocol/course.ts';
import type { Decision, Subject } from '../protocol/decision.ts';
import type { Duty } from '../protocol/duty.ts';
import type { Entry, Event } from '../protocol/events.ts';
import type { Role } from '../protocol/role.ts';
import type { Standing } from '../protocol/standing.ts';
import type { State } from '../protocol/state.ts';
import type { Task } from '../protocol/task.ts';
import type { Change, Context } from './change.ts';
import type { Goal } from './goals/course.ts';
/** A rule that time alone sets off. */
export type Timer = {
  /** When it is next to fire, in milliseconds since the epoch. Infinity if nothing waits. Firing must move this on. */
  due: (state: State, context: Context) => number;
  fire: (change: Change) => void;
  /** It gives an agent a certain time to work, which stops while the machine sleeps. Otherwise it goes by the calendar. */
  isTimeLimit: boolean;
};

/** One kind of task that the supervisor creates for its own purposes. */
export type DutyKind = {
  /** Either all that its agent may call, or how that differs from what other agents may. */
  syscalls: { only: string[] } | { extra: string[]; withheld: string[] };
  /** Its agent may start agents and ask for jobs. A judge that had work done would be judging its own work. */
  delegates: boolean;
  /**
   * Whether the task above it `waits` for its result, `starts after` it has ended, or `ignores` it. One that is ignored
   * is also exempt from its goal's holds.
   */
  parent: 'waits' | 'starts after' | 'ignores';
  /** Nobody watches it, so its agent gets no shell, hooks or MCP servers, and writes no file. */
  unattended: boolean;
  /** The syscall that its agent must make before it may close the task, if there is one. */
  owes: ((state: State, task: Task) => string | null) | null;
  /** Runs once, in the command that ends the task, however it ends. It comes before the feature's `afterConcluding`. */
  ended?(change: Change, task: Task): void;
  /** Its agent is about to change something. This may count that, or refuse it. */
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
   * A `prompt` is open in an agent's process, and lapses with it. A `syscall` has returned already, and its answer comes
   * as mail.
   */
  origin: 'prompt' | 'syscall' | 'supervisor';
  /** The operator may answer in their own words, as well as with an option. */
  takesText(subject: Extract<Subject, { type: Type }>): boolean;
  /** What the answer does, beyond being recorded. */
  answered(change: Change, answered: Answered<Type>): unknown;
};

export type DecisionKinds<Types extends Subject['type']> = { [Type in Types]: DecisionKind<Type> };

/** When a feature's steps run among those of `settle`. The first two phases repeat until nothing more happens. */
export type Phase = 'beforeConcluding' | 'afterConcluding' | 'afterScheduling' | 'afterArchiving';

/** A command that the operator must approve. `source` says where it is from, and `question` replaces the usual one. */
export type NeededCommand = { command: string; source: string; question?: string };

/** A part of the config that waits for the operator's yes, together with the project's other settings. */
export type PendingSetting = { name: string; text: string; line: string; answer(change: Change, yes: boolean): void };

/** `status` follows the role's name in a sentence, as `is retired` does. `cause` is the same at more length. */
export type UnavailableRole = { role: string; status: string; cause: string; remedy: string };

/** What a feature adds to the kernel. */
export type FeatureRules = {
  name: string;
  rules: Record<string, (change: Change, input: never) => unknown>;
  /** Folds an entry into its part of a draft of the state. It still sees a decision that the entry removes. */
  apply?(state: State, entry: Entry): void;
  /** Runs as soon as an event has been applied. It does not run when the journal is replayed. */
  after?(change: Change, event: Event): void;
  steps?: Partial<Record<Phase, ((change: Change) => void)[]>>;
  timers?: Timer[];
  duties?: Record<string, DutyKind>;
  decisions?: Partial<DecisionKinds<Subject['type']>>;

  /** What else an agent waits for, by id, and whether something waits for it. */
  waits?: { of(state: State, agent: Agent): string[]; on(state: State, agent: string): boolean };
  /** A task that has been closed is not checked or reported while `result` is true, nor archived while `archiving` is. */
  delays?: { result?(state: State, task: Task): boolean; archiving?(state: State, goal: Task): boolean };
  /** The gate that a goal passes last, if it has one, and what to do while only that is open. */
  gate?: {
    of(state: State, goal: Goal): Gate | null;
    open(change: Change, goal: Goal, retry: boolean): { text: string; detail: string } | null;
  };
  /** How a finished task's result is shown: in full, and in one word. */
  results?: {
    text(state: State, task: Task, summary: string): string;
    word(state: State, task: Task): string | null;
  };
  /** Warnings that go before what an agent wrote, and the ids of the claims in it that are not confirmed. */
  caveats?: {
    onResult(state: State, task: Task, text: string): string;
    onMessage(state: State, agent: string, text: string): string;
    doubts(state: State, task: Task): string[];
  };
  /** Which roles get work, and how each has done. `choose` may pick a dispatch's role, and then hears of its task. */
  roles?: {
    unavailable(state: State): UnavailableRole[];
    choose(change: Change, input: Input<'dispatch'>): { role?: string; created(task: Task): void };
    failed(change: Change, task: Task): void;
    standings(state: State, roles: Pick<Role, 'name'>[], shown?: string[]): Standing[];
  };
  /** The other teams that mail can reach. */
  teams?(state: State): { name: string; takesTasks: boolean }[];
  /** What its part of the config needs the operator's approval for. */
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

/** The features import the kernel, so they are handed to it, once, and not imported by it. */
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

/** A stored task may be of a kind whose feature is gone. Its agent can then only give up. */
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
