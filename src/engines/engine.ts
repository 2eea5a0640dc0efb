import type { Session } from '../protocol/agent.ts';
import type { UsageWindow } from '../protocol/budget.ts';
import type { Rule } from '../protocol/decision.ts';
import type { Need, Prices } from '../protocol/engine.ts';
import type { Access, Engine as EngineKind } from '../protocol/role.ts';
import type { Outage } from '../protocol/supervision.ts';
import type { Pane, Program } from '../terminal/pane.ts';

/** Everything needed to start one agent process. */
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
  rolePrompt: string;
  model: string | null;
  prices?: Prices;
  permissionMode: string | undefined;
  /** The tools that the role may use, besides the syscalls. Null allows all tools. */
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
};

/** Why an agent is woken. `words` is operator text; `ring` allows the doorbell as a fallback if typing is blocked. */
export type Wake = { type: 'mail' } | { type: 'words'; ring: boolean } | { type: 'task'; task: string };

export type Spent = { costUsd: number; tokens: number };

/**
 * A self-test's result. `limited`: an optional feature is missing. `broken`: a required one is. `stuck`: the program
 * never made a model request. `untested`: the test would have cost money.
 */
export type SelfTest = {
  verdict: 'works' | 'limited' | 'broken' | 'stuck' | 'untested';
  faults: string[];
  detail: string;
};

export type EngineProcess = {
  /** True if we could not type a prompt because the prompt box is not empty. */
  readonly held: boolean;
  /** True if the turn has ended for the supervisor, but one of the user's hooks may still extend it. */
  readonly busy: boolean;
  syscallsListed(): void;
  hook(body: unknown, hungUp: AbortSignal): Promise<object>;
  /** Tries to start a turn. Returns the milliseconds to wait before retrying if none starts. */
  wake(wake: Wake): number;
  interrupt(): void;
  /** Resolves when the process can be killed without losing its last turn's cost or its last screen. */
  prepareToEnd(): Promise<void>;
  dispose(): void;
};

/** A CLI that can run an agent. Only its own folder knows its flags, hooks and transcript format. */
export type Engine = {
  kind: EngineKind;
  title: string;
  oldest: string;
  /** Messages that tell the user how to install and how to update the program. */
  install: string;
  update: string;
  models: RegExp;
  /** The role limits that this engine can enforce. All engines enforce access, budgets and the file tool guard. */
  enforces: Need[];
  /** Settings paths that the engine loads automatically from its working directory. */
  obeyed: string[];
  /** Settings files that the engine reloads while it runs. */
  reloaded: string[];
  /** Project files that can run programs, and that the engine loads without asking the user to trust them. */
  unvetted: string[];
  /** Refuses if the user's or the organisation's settings would keep an agent in `folder` from working. */
  requireAllowed?(folder: string, env: Record<string, string>): void;
  /** Tests `program` against a scripted model, with the user's settings. `owner` marks the test's processes. */
  selfTest?(program: string, root: string, env: Record<string, string>, owner: string): Promise<SelfTest>;
  /** Writes the launch files, which hold no token. Returns the command line and a way to attach to the process. */
  prepare(launch: Launch): Promise<{ program: Program; attach(pane: Pane, host: Host): EngineProcess }>;
  /** False for a conversation with no turns, which the engine would fail to resume. */
  isResumable(transcript: string): Promise<boolean>;
  /** Estimates the cost of a transcript's responses after the time `at`. */
  spentSince(transcript: string, at: number, prices: () => Prices | undefined): Spent;
  /** Present if the engine's conversations can be adopted into the team and resumed outside it. */
  conversations?: {
    find(env: Record<string, string>, id: string): Promise<string>;
    plainCommand(cwd: string, session: string): string;
  };
};

export type PermissionPrompt = { rule: Rule; text: string; detail: string };
type QuestionPrompt = { text: string; detail: string; options: string[] };

/** The user's hooks may still extend a `tentative` turn end. After a `final` one the turn cannot be extended. */
export type TurnEnd = { text: string; background: boolean; stage?: 'tentative' | 'final' };

/** A tool call that finished. Denied and interrupted calls are not reported. */
export type ToolEnd = {
  tool: string;
  command: string | null;
  /** The tool's output, if it failed. */
  failure: string | null;
  edited: boolean;
  bySubagent: boolean;
};

/** Usage since the last report. The cost is negative when it corrects an earlier overestimate. */
export type Figures = { costUsd: number; tokens: number; contextPercent?: number | null; windows?: UsageWindow[] };

/** Text that the operator wrote. `isOrder` marks the text of a goal that was given to this agent. */
export type OwnWords = { id: string; text: string; isOrder?: boolean };

/** The operator's answer to a permission prompt, with their reason for a denial if they gave one. */
type PermissionAnswer = { allowed: true } | { allowed: false; reason: string | null };

/** The supervisor's callbacks for one agent, on any engine. The model reads a returned string as the user's text. */
export type Host = {
  /** `forgot` is true if the conversation was cleared or compacted. */
  sessionStarted(session: Session, forgot: boolean): string | null;
  /** Reports mail that the model no longer has, because the engine removed a turn from the conversation. */
  mailForgotten(ids: string[]): Promise<void>;
  /** Reports that the engine is past any dialog and can take a prompt. */
  ready(): void;
  hasMail(): boolean;
  /** Whether a task or an operator message is still waiting to be typed as a prompt. */
  hasWords(): boolean;
  /** Operator text that the agent has not received. `all` adds the text of its current task. */
  ownWords(all: boolean): OwnWords[];
  /** `typed` is the prompt if the operator typed it. `woken` is true if a notification started the turn. */
  turnStarted(typed: string | null, woken: boolean): Promise<string | null>;
  /** Returns the reason to deny the tool call, or null. `writes` is the file that the call would change. */
  toolStarting(
    call: { tool: string; writes: string | null; bySubagent: boolean },
    dropped: AbortSignal,
  ): Promise<string | null>;
  /** Mail that is sent before this resolves is announced together with the tool's result. */
  toolEnded(end: ToolEnd): Promise<void>;
  toolsFinished(): string | null;
  /** A returned string makes the agent continue its turn, with that text as the reason. */
  turnEnded(end: TurnEnd): Promise<string | null>;
  turnCut(reason: string, detail: string): void;
  /** Reports that an API or account error ended the turn. */
  outage(outage: Outage): void;
  /** `askPermission` and `askQuestion` return null if the dialog closes before the operator answers. */
  askPermission(prompt: PermissionPrompt, closed: AbortSignal): Promise<PermissionAnswer | null>;
  askQuestion(prompt: QuestionPrompt, closed: AbortSignal): Promise<string | null>;
  /** Reports a call that the engine itself denied. Resolves to true if the operator then allows it. */
  refused(prompt: PermissionPrompt): Promise<boolean>;
  /** Asks the operator to look at the agent's pane. Null withdraws the request. */
  needsPane(text: string | null): void;
  measured(figures: Figures): void;
  /** Whether one more response could exhaust a budget, in which case each is counted before its tools run. */
  isNearCap(): boolean;
  /** Reports model responses that followed each other with no hook between them, where a halt could take effect. */
  ranOn(): void;
  /** Resolves when the agent may make a model request. */
  untilAllowed(dropped: AbortSignal): Promise<void>;
  /** Reports that the engine became idle or busy without a hook. */
  stirred(): void;
};
