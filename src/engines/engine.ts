import type { Session } from '../protocol/agent.ts';
import type { UsageWindow } from '../protocol/budget.ts';
import type { Rule } from '../protocol/decision.ts';
import type { Need, Prices } from '../protocol/engine.ts';
import type { Access, Engine as EngineKind } from '../protocol/role.ts';
import type { Outage } from '../protocol/supervision.ts';
import type { Progress } from '../protocol/view.ts';
import type { Pane, Program } from '../terminal/pane.ts';

export type Launch = {
  program: string;
  name: string;
  access: Access;
  /** The root of the agent's checkout. `cwd` is its working directory within that. */
  top: string;
  cwd: string;
  extraFolders: string[];
  projectRoot: string;
  folder: string;
  env: Record<string, string>;
  url: string;
  syscalls: string[];
  /** The part of the instructions that agents in one role share, so that a prompt cache can hold it for all of them. */
  rolePrompt: string;
  /** The agent's name, and whom it reports to. */
  identity: string;
  model: string | null;
  effort?: string;
  prices?: Prices;
  permissionMode: string | undefined;
  /** Claude Code permission rules that the operator has granted. */
  granted?: string[];
  /** Set if the agent's commands must run in a sandbox, with these folders and hosts beside its own folder. */
  sandbox?: { writable: string[]; hosts: string[] };
  /** The tools that the role may use, besides the supervisor's own. Null allows all tools. */
  tools: string[] | null;
  disallowedTools: string[];
  hooks: object;
  servers: Record<string, object>;
  /** Environment variables that override those in the engine's own settings. */
  variables?: Record<string, string>;
  session: string | null;
  /** The transcript to fork a new conversation from, if `session` is null. */
  forkOf?: string;
  task: string | null;
  /** Set if the process runs on another machine, where files have other paths, and must be sent when they change. */
  remote?: { pathOf(path: string): string; filesChanged(): void };
  /** Set if the process is running already, since it has outlived a supervisor. */
  attached?: { transcript: string; inTurn: boolean };
};

/**
 * Why an idle agent is woken. `words` means that the operator wrote to it. With `ring`, the agent
 * is woken through a watched file if we cannot type into its prompt box.
 */
export type Wake = ({ type: 'mail' } | { type: 'words'; ring: boolean } | { type: 'task'; task: string }) & {
  attachment?: Attachment;
};

/** Mail to give the model with a prompt, as a file that it has read. The prompt must name the file by its `seal`. */
export type Attachment = { seal: string; ids: string[]; text: string };

/** `cached` is how many of the tokens were read from the prompt cache. */
export type Spent = { costUsd: number; tokens: number; cached: number };

/**
 * A self-test's result. `limited`: an optional feature is missing. `broken`: a required feature is
 * missing. `stuck`: no model request was made. `untested`: the test would have cost money.
 */
export type SelfTest = {
  verdict: 'works' | 'limited' | 'broken' | 'stuck' | 'untested';
  faults: string[];
  detail: string;
};

export type EngineProcess = {
  /** True if we could not type a prompt because the prompt box is not empty. */
  readonly held: boolean;
  /** True if our end-of-turn hook has run, but one of the operator's may still extend the turn. */
  readonly busy: boolean;
  syscallsListed(): void;
  hook(body: unknown, hungUp: AbortSignal): Promise<object>;
  /** Tries to start a turn. Returns the milliseconds to wait before retrying if none starts. */
  wake(wake: Wake): number;
  interrupt(): void;
  /** Resolves when killing the process would lose neither its last cost nor its last screen. */
  prepareToEnd(): Promise<void>;
  dispose(): void;
};

/** A CLI that can run an agent. Code specific to one CLI stays in src/engines/NAME. */
export type Engine = {
  kind: EngineKind;
  title: string;
  oldest: string;
  install: string;
  update: string;
  models: RegExp;
  /** The optional role restrictions that this engine can enforce. Every engine enforces write access and budgets. */
  enforces: Need[];
  /** Whether a prompt can have a file attached, and a syscall can block for as long as it must. */
  attaches: boolean;
  /** Settings paths that the engine loads automatically from its working directory. */
  obeyed: string[];
  /** Settings files that the engine reloads while it runs. */
  reloaded: string[];
  /** Project files that can run programs, yet are loaded with no trust prompt from the engine. */
  unvetted: string[];
  /** Throws if user or organisation settings would keep an agent in `folder` from working. */
  requireAllowed?(folder: string, env: Record<string, string>): void;
  /** Tests `program` with the operator's settings and a fake model. `owner` tags its processes. */
  selfTest?(program: string, root: string, env: Record<string, string>, owner: string): Promise<SelfTest>;
  /** Writes the launch files, with no token in them, and returns the command line to run. */
  prepare(launch: Launch): Promise<{ program: Program; attach(pane: Pane, host: Host): EngineProcess }>;
  /** False for a conversation with no turns, which the engine would fail to resume. */
  isResumable(transcript: string): Promise<boolean>;
  spentSince(transcript: string, at: number, prices: () => Prices | undefined): Spent;
  /** Present if the engine can turn a user's conversation into an agent, and open an agent's outside the team. */
  conversations?: {
    find(env: Record<string, string>, id: string): Promise<string>;
    plainCommand(cwd: string, session: string): string;
  };
};

export type PermissionPrompt = {
  rule: Rule;
  /** The permission rules that the engine suggests for allowing such calls. */
  patterns?: string[];
  text: string;
  detail: string;
  /** Set if the call is a shell command that rules could allow. */
  shell?: { command: string; cwd: string };
  /** Whether permission rules allow the call. `fresh` are those among them that the agent's process has not been given. */
  isAllowedBy?(rules: string[], fresh: string[]): Promise<boolean>;
};
type QuestionPrompt = { text: string; detail: string; options: string[] };

/** A turn's end is `tentative` while the operator's hooks may still extend it, and then `final`. */
export type TurnEnd = { text: string; background: boolean; stage?: 'tentative' | 'final' };

/** A tool call that finished. Denied and interrupted calls are not reported. */
export type ToolEnd = {
  tool: string;
  command: string | null;
  /** The tool's output, if it failed. */
  failure: string | null;
  /** What a shell command printed, if it passed. */
  output?: string;
  edited: boolean;
  bySubagent: boolean;
};

/** Usage since the last report. The cost is negative when it corrects an earlier overestimate. */
export type Figures = Omit<Spent, 'cached'> & {
  cached?: number;
  contextPercent?: number | null;
  windows?: UsageWindow[];
};

/** Text that the operator wrote. `isOrder` is true if the text is this agent's goal. */
export type OwnWords = { id: string; text: string; isOrder?: boolean };

/** `rules` are to be given to the agent's process. `command` runs in place of the shell command that it asked for. */
export type PermissionAnswer =
  { allowed: true; rules?: string[]; command?: string } | { allowed: false; message: string };

/** The supervisor's callbacks for one agent. A returned string goes to the model as user text. */
export type Host = {
  /** `forgot` is true if the conversation was cleared or compacted. */
  sessionStarted(session: Session, forgot: boolean): string | null;
  /** Reports mail that the model lost when the engine removed a turn from the conversation. */
  mailForgotten(ids: string[]): Promise<void>;
  /** Reports that the engine shows no dialog and can take a prompt. */
  ready(): void;
  hasMail(): boolean;
  /** Whether a task or an operator message is still waiting to be typed as a prompt. */
  hasWords(): boolean;
  /** The operator's messages that the agent has not received. `all` adds its current task. */
  ownWords(all: boolean): OwnWords[];
  /**
   * `typed` is the prompt, if the operator typed it. `woken` is true if a notification began the turn. `attachment` came
   * with the prompt.
   */
  turnStarted(typed: string | null, woken: boolean, attachment?: Attachment): Promise<string | null>;
  /** Returns why the tool call is denied, or null. `writes` is the file that it would change. */
  toolStarting(
    call: { tool: string; writes: string | null; bySubagent: boolean },
    dropped: AbortSignal,
  ): Promise<string | null>;
  /** Reports a finished tool call. The tool's result tells the agent of any mail that arrives before this resolves. */
  toolEnded(end: ToolEnd): Promise<void>;
  toolsFinished(): string | null;
  /** Reports what the agent says that it is doing, and will do next. */
  progressed(progress: Progress): void;
  /** Whether a tool call has ended the agent's turn, so that the model must not be asked again. */
  isTurnOver(): boolean;
  /** A returned string makes the agent continue its turn, with that text as the reason. */
  turnEnded(end: TurnEnd): Promise<string | null>;
  turnCut(reason: string, detail: string): void;
  outage(outage: Outage): void;
  /** This and `askQuestion` return null if the dialog closes before the operator answers. */
  askPermission(prompt: PermissionPrompt, closed: AbortSignal): Promise<PermissionAnswer | null>;
  askQuestion(prompt: QuestionPrompt, closed: AbortSignal): Promise<string | null>;
  /** Reports a tool call that the engine denied. True if the operator then allows it. */
  refused(prompt: PermissionPrompt): Promise<boolean>;
  /** Asks the operator to look at the agent's pane. Null withdraws the request. */
  needsPane(text: string | null): void;
  measured(figures: Figures): void;
  /** Whether a budget is nearly spent. If so, count each response's cost before its tools run. */
  isNearCap(): boolean;
  /** Reports that the model responded several times with no hook in between, so we could not pause the agent. */
  ranOn(): void;
  /** Resolves when the agent may make a model request. */
  untilAllowed(dropped: AbortSignal): Promise<void>;
  /** Reports that the engine became idle or busy without a hook. */
  stirred(): void;
};
