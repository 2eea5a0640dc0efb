import type { Outage } from '../../protocol/supervision.ts';
import type { Pane } from '../../terminal/pane.ts';
import type { PermissionPrompt, ToolEnd } from '../engine.ts';

/** A tool call. `writes` has the real paths that it would change, and `barred` the reason if it is never allowed. */
export type Call = { tool: string; writes: string[]; barred: string | null };

/** A hook event in engine-independent form. */
export type Signal =
  | { type: 'session'; id: string; transcript: string; forgot: boolean; preface?: string }
  | { type: 'prompt'; text: string }
  | { type: 'call'; call: Call }
  | { type: 'permission'; prompt: PermissionPrompt }
  | { type: 'dialog'; text: string }
  /** If the transcript has an `exit` with the id `exitOf`, that decides whether the call failed. */
  | { type: 'result'; end: ToolEnd; exitOf?: string }
  | { type: 'stop'; text: string }
  | { type: 'interrupt' }
  | { type: 'other' };

export type Note =
  | Usage
  | { type: 'context'; percent: number }
  | { type: 'exit'; id: string; failure: ToolEnd['failure'] }
  | { type: 'rewind' }
  | Failure;

/** The token usage of one response, which the transcript may repeat under its `id`. `input` includes `cached`. */
export type Usage = {
  type: 'usage';
  id: string;
  at: number;
  input: number;
  cached: number;
  output: number;
  text?: string;
};

export type Failure = { type: 'failure'; message: string; cause: Outage['cause'] | null };

/** What differs between Codex and Gemini CLI. Both run hooks as commands, and are woken by typing a prompt. */
export type Dialect = {
  /** True if the engine reports its session at start-up, and not only at its first prompt. */
  announces: boolean;
  /** True if the end-of-turn hook can make the agent continue. Otherwise mail does that. */
  sendsBack: boolean;
  /** Parses a hook payload. `event` is the engine's name for the hook, which the answer must repeat. */
  signalOf(body: unknown): { event: string; transcript: string; signal: Signal };
  denial(reason: string): object;
  noteOf(line: unknown): Note | null;
  /** For an engine that removes interrupted turns: the ids of the mail that the conversation lost. */
  forgottenMail?(transcript: string): Promise<string[]>;
  /** The text in the prompt box, or null if the cursor is elsewhere, as in a dialog. */
  draftIn(pane: Pane): string | null;
  /** Whether the screen shows the engine as idle (`resting`) or at a dialog (`asking`). */
  moodOf(pane: Pane): 'resting' | 'asking' | null;
  /** If a dialog reports an API outage: that failure, and the keys that end the turn. */
  stallIn(pane: Pane): { failure: Failure; keys: string } | null;
};
