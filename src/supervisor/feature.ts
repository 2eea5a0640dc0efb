import type { Socket } from 'node:net';
import type { Answered, Dispatch } from '../kernel/index.ts';
import type { RemoteName, Status } from '../protocol/answers.ts';
import type { Config } from '../protocol/config.ts';
import type { Subject } from '../protocol/decision.ts';
import type { Entry } from '../protocol/events.ts';
import type { Surroundings } from '../protocol/oracle.ts';
import type { CitedNote } from '../protocol/review.ts';
import type { Task } from '../protocol/task.ts';
import type { Progress } from '../protocol/view.ts';
import type { Handlers } from './commands/handler.ts';
import type { Allows } from './loosening/allows.ts';
import type { Runtime } from './runtime.ts';
import type { Team } from './team.ts';
/**
 * A feature's background work. `run` is called after each state change. It may return a delay in
 * milliseconds, after which it is called again.
 */
export type Runner = { run(): unknown; stop?(): void };

export type Prompter = {
  /** Adds to the `text` that an agent is told after its conversation is cleared or compacted. */
  forgot(text: string | null): string | null;
  choose(): Promise<void>;
  /** Posts the mail that belongs to the agent's next turn. */
  mail(): void;
  along(hook: () => string | null): string | null;
};

/** Acts on the operator's answer to a decision. The handler must call `record`, or the decision stays open. */
type Answering<Type extends Subject['type']> = (
  team: Team,
  decision: Answered<Type>,
  record: () => string,
) => string | Promise<string>;

export type DispatchOrder = Omit<Dispatch, 'task'> & { task?: string };

export type FeatureServer = {
  name: string;
  handlers: Partial<Handlers<RemoteName>>;
  config?: { [Key in keyof Config]?: (written: Config[Key], allows: Allows) => Config[Key] };
  start?(runtime: Runtime): Runner;
  answering?: { [Type in Subject['type']]?: Answering<Type> };
  sentence?(entry: Entry, story?: Entry[]): string | null;
  /** Rows for the `doctor` command. A row with a remedy is a warning. */
  health?(runtime: Runtime): Status['health'];

  /** Hooks for `dispatch`: `prepare` may edit the new task, and `remark` adds an output line. */
  dispatch?: {
    prepare?(team: Team, order: DispatchOrder, caller: string): Promise<DispatchOrder>;
    remark?(team: Team, order: DispatchOrder): string | undefined;
  };
  prompts?: {
    system(team: Team): string;
    prompter(team: Team, agent: string): Prompter;
    /** Lists the prompt files that are outside the project. No agent may write them. */
    files(team: Team): string[];
  };
  /** Called when the operator corrects an agent. Returns a sentence to add to the command's output. */
  corrected?(team: Team, said: string, occasion: string): string;
  /** What the feature knows about the lines of these tasks, for the margin of a review. */
  notes?(team: Team, tasks: Task[]): CitedNote[];
  /** What an agent has noted about its progress. */
  progress?(team: Team, agent: string): Progress | null;
  /** Lists the feature's pending work. The oracle (history analysis) may report a backlog. */
  backlog?(team: Team): Surroundings['waiting'];
  /** Ends what would outlast the team elsewhere, and returns sentences that say so. */
  uninstall?(team: Team): Promise<string[]>;
  serveLink?(runtime: Runtime, socket: Socket): Promise<void>;
};
