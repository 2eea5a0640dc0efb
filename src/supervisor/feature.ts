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
/** What a feature does unasked. `run` is called after each change, and may return the milliseconds until it is next due. */
export type Runner = { run(): unknown; stop?(): void };

/** Adds to what one process of an agent is told by the hooks that run anyway. */
export type Prompter = {
  /** Its conversation was cleared or compacted. `text` is what the hook says so far. */
  forgot(text: string | null): string | null;
  /** Called before each turn. */
  choose(): Promise<void>;
  /** Runs `hook`, and adds to the text that it gives. */
  along(hook: () => string | null): string | null;
};

/** Does what an answer needs of the world. `record` journals the answer; if it is not called, the decision stays open. */
export type Answering<Type extends Subject['type']> = (
  team: Team,
  decision: Answered<Type>,
  record: () => string,
) => string | Promise<string>;

export type DispatchOrder = Omit<Dispatch, 'task'> & { task?: string };

/** What a feature adds to the supervisor. */
export type FeatureServer = {
  name: string;
  handlers: Partial<Handlers<RemoteName>>;
  /** For each of its keys in the config: the value that holds, given what the operator has allowed a project to loosen. */
  config?: { [Key in keyof Config]?: (written: Config[Key], allows: Allows) => Config[Key] };
  start?(runtime: Runtime): Runner;
  answering?: { [Type in Subject['type']]?: Answering<Type> };
  /** What an entry means, for `log` and `trace`. `story` is the goal's other entries, in a trace. */
  sentence?(entry: Entry, story?: Entry[]): string | null;
  /** Rows for `doctor`. One with a remedy is a warning. */
  health?(runtime: Runtime): Status['health'];

  /** `prepare` may change a dispatch before the kernel gets it, and `remark` adds a line to its answer. */
  dispatch?: {
    prepare?(team: Team, order: DispatchOrder, caller: string): Promise<DispatchOrder>;
    remark?(team: Team, order: DispatchOrder): string | undefined;
  };
  /** What agents are told beyond their role and task. */
  prompts?: {
    /** For the system prompt of an agent that is about to start. */
    system(team: Team): string;
    prompter(team: Team, agent: string): Prompter;
    /** Files outside the project that this comes from, and that no agent may write. */
    files(team: Team): string[];
  };
  /** The operator had to correct an agent. Gives a sentence to add to their command's answer. */
  corrected?(team: Team, said: string, occasion: string): string;
  /** Work that waits to be dealt with, for the oracle to remark on. */
  backlog?(team: Team): Surroundings['waiting'];
  /** Takes a connection from another team. */
  serveLink?(runtime: Runtime, socket: Socket): Promise<void>;
};
