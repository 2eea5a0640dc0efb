import type { Need, Prices } from '../protocol/engine.ts';
import type { Access, Engine as EngineKind } from '../protocol/role.ts';
import type { Pane, Program } from '../terminal/pane.ts';
import type { Host } from './host.ts';

/** All that one start of an agent is given. */
export type Launch = {
  program: string;
  name: string;
  access: Access;
  /** The top of its checkout, and its working directory there. */
  top: string;
  cwd: string;
  /** More folders that it works in. */
  extraFolders: string[];
  projectRoot: string;
  /** A private folder for this agent's files. */
  folder: string;
  env: Record<string, string>;
  /** The supervisor's address for hooks and syscalls. */
  url: string;
  /** The names of its syscalls. */
  syscalls: string[];
  rolePrompt: string;
  model: string | null;
  prices?: Prices;
  permissionMode: string | undefined;
  /** The only tools that its role may use, beside the syscalls. Null is all. */
  tools: string[] | null;
  disallowedTools: string[];
  /** Its role's own, as its file has them. */
  hooks: object;
  servers: Record<string, object>;
  /** In place of those that the engine's own settings would set. */
  variables?: Record<string, string>;
  /** The conversation to resume. */
  session: string | null;
  /** Without one, the transcript to begin from a copy of. */
  forkOf?: string;
  /** The task to start on. */
  task: string | null;
};

/** `ring` says that other mail waits too, for which the doorbell will do if nothing can be typed. */
export type Wake = { type: 'mail' } | { type: 'words'; ring: boolean } | { type: 'task'; task: string };

export type Spent = { costUsd: number; tokens: number };

/**
 * A `limited` program lacks something that agents can do without, and a `broken` one something that they cannot. A `stuck`
 * one got to no model request, so an agent would spend nothing either. An `untested` one could not be tried for free.
 */
export type SelfTest = {
  verdict: 'works' | 'limited' | 'broken' | 'stuck' | 'untested';
  faults: string[];
  detail: string;
};

/** One running program: its hooks, and the ways to reach it. */
export type EngineProcess = {
  /** One of our lines could not be typed, because the prompt is not empty. */
  readonly held: boolean;
  /** Its turn has ended for us, but the program may yet prolong it. */
  readonly busy: boolean;
  syscallsListed(): void;
  hook(body: unknown, hungUp: AbortSignal): Promise<object>;
  /** Tries to begin a turn. Gives the time after which to try again, should none have begun. */
  wake(wake: Wake): number;
  interrupt(): void;
  /** Settles when it can be ended without losing its last turn's cost or its last screen. */
  prepareToEnd(): Promise<void>;
  dispose(): void;
};

/** A program that can be behind an agent. Its flags, hooks and transcript are known only in its own folder. */
export type Engine = {
  kind: EngineKind;
  title: string;
  /** The oldest version that our hooks were tested on. */
  oldest: string;
  /** Sentences that say how to get it, and a newer one. */
  install: string;
  update: string;
  /** The names of its maker's models, which mean nothing to another engine. */
  models: RegExp;
  /** What it can hold an agent to, beyond its access, its budget and the guard on file tools, which all do. */
  enforces: Need[];
  /** What it obeys, unasked, in the folder where it starts. */
  obeyed: string[];
  /** Those of them that it reads again while it runs. */
  reloaded: string[];
  /** Files there that run programs, and that it does not ask about itself in a project that is new to it. */
  unvetted: string[];
  /** Refuses where its own settings, or an organisation's, leave an agent that starts in `folder` unable to work. */
  requireAllowed?(folder: string, env: Record<string, string>): void;
  /** Tries `program` against a scripted model, with the user's settings at `root`. Its processes are marked as `owner`'s. */
  selfTest?(program: string, root: string, env: Record<string, string>, owner: string): Promise<SelfTest>;
  /** Writes the files of one launch, none of which holds a token. Gives the command line, and what follows its start. */
  prepare(launch: Launch): Promise<{ program: Program; attach(pane: Pane, host: Host): EngineProcess }>;
  /** Resuming a conversation that has no turn in it fails. */
  isResumable(transcript: string): Promise<boolean>;
  /** An estimate for the responses that a transcript has after that time. `prices` looks up its profile's. */
  spentSince(transcript: string, at: number, prices: () => Prices | undefined): Spent;
  /** For an engine whose conversations can move in and out of the team. */
  conversations?: {
    find(env: Record<string, string>, id: string): Promise<string>;
    plainCommand(cwd: string, session: string): string;
  };
};
