import type { Outage } from '../../protocol/supervision.ts';
import type { Pane } from '../../terminal/pane.ts';
import type { PermissionPrompt, ToolEnd } from '../engine.ts';

/** A tool call. `writes`: the real paths it would change. `barred`: why it must be denied. */
export type Call = { tool: string; writes: string[]; barred: string | null };

/** A hook event in engine-independent form. */
export type Signal =
  | { type: 'session'; id: string; transcript: string; forgot: boolean; preface?: string }
  | { type: 'prompt'; text: string }
  | { type: 'call'; call: Call }
  | { type: 'permission'; prompt: PermissionPrompt }
  | { type: 'dialog'; text: string }
  /** A tool finished. `exitOf` is the id under which the transcript may give its exit code. */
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

/** One response's tokens. `input` includes `cached`. The transcript may repeat an `id`. */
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

/** What differs between Codex and Gemini CLI, which otherwise share the code in this folder. */
export type Dialect = {
  /** True if the engine reports its session at start-up, and not only at its first prompt. */
  announces: boolean;
  /** True if the end-of-turn hook can make the agent continue. If not, we send the agent mail. */
  sendsBack: boolean;
  /** Parses a hook payload. `event` is the hook's name, which our reply must repeat. */
  signalOf(body: unknown): { event: string; transcript: string; signal: Signal };
  denial(reason: string): object;
  noteOf(line: unknown): Note | null;
  /** The ids of the mail that the model lost when the engine removed an interrupted turn. */
  forgottenMail?(transcript: string): Promise<string[]>;
  /** The text in the prompt box, or null if the cursor is elsewhere, as in a dialog. */
  draftIn(pane: Pane): string | null;
  /** Whether the screen shows the engine as idle (`resting`) or at a dialog (`asking`). */
  moodOf(pane: Pane): 'resting' | 'asking' | null;
  /** If a dialog reports an API outage: that failure, and the keys that end the turn. */
  stallIn(pane: Pane): { failure: Failure; keys: string } | null;
};
