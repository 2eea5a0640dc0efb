import type { Socket } from 'node:net';
import type { Answered, Dispatch } from '../kernel/index.ts';
import type { RemoteName, Status } from '../protocol/answers.ts';
import type { Config } from '../protocol/config.ts';
import type { Subject } from '../protocol/decision.ts';
import type { Entry } from '../protocol/events.ts';
import type { Surroundings } from '../protocol/oracle.ts';
import type { Handlers } from './commands/handler.ts';
import type { Allows } from './loosening/allows.ts';
import type { Runtime } from './runtime.ts';
import type { Team } from './team.ts';
/** A feature's background work. `run` is called after each change, and may return the ms until it is next due. */
export type Runner = { run(): unknown; stop?(): void };

export type Prompter = {
  /** Called when the conversation was cleared or compacted. Returns the hook's `text`, with any additions. */
  forgot(text: string | null): string | null;
  choose(): Promise<void>;
  along(hook: () => string | null): string | null;
};

/** Carries out an answer's side effects. `record` journals the answer; unless it is called, the decision stays open. */
type Answering<Type extends Subject['type']> = (
  team: Team,
  decision: Answered<Type>,
  record: () => string,
) => string | Promise<string>;

export type DispatchOrder = Omit<Dispatch, 'task'> & { task?: string };

/** What a feature adds to the supervisor. */
export type FeatureServer = {
  name: string;
  handlers: Partial<Handlers<RemoteName>>;
  /** For each of the feature's config keys, returns the effective value, given what the operator has approved. */
  config?: { [Key in keyof Config]?: (written: Config[Key], allows: Allows) => Config[Key] };
  start?(runtime: Runtime): Runner;
  answering?: { [Type in Subject['type']]?: Answering<Type> };
  /** Describes a journal entry for `log` and `trace`. In a trace, `story` is the goal's other entries. */
  sentence?(entry: Entry, story?: Entry[]): string | null;
  /** Rows for the `doctor` command. A row with a remedy is a warning. */
  health?(runtime: Runtime): Status['health'];

  /** `prepare` may change a dispatch before the kernel gets it, and `remark` adds a line to the command's output. */
  dispatch?: {
    prepare?(team: Team, order: DispatchOrder, caller: string): Promise<DispatchOrder>;
    remark?(team: Team, order: DispatchOrder): string | undefined;
  };
  prompts?: {
    /** Text to add to the system prompt of an agent that is about to start. */
    system(team: Team): string;
    prompter(team: Team, agent: string): Prompter;
    /** Files outside the project that the prompts are read from. No agent may write them. */
    files(team: Team): string[];
  };
  /** Called when the operator corrects an agent. Returns a sentence to add to the command's output. */
  corrected?(team: Team, said: string, occasion: string): string;
  /** Lists pending work, which the oracle may report as a backlog. */
  backlog?(team: Team): Surroundings['waiting'];
  serveLink?(runtime: Runtime, socket: Socket): Promise<void>;
};
