import * as z from 'zod';

/** The maximum number of rows or columns. No display has more, and a pane of this size cannot exhaust memory. */
export const MAX_SIDE = 2000;

const side = z.int().min(1).max(MAX_SIDE);
const offset = z.int().min(0).max(MAX_SIDE);

export const Size = z.object({ width: side, height: side });
export type Size = z.infer<typeof Size>;

export const Rect = Size.extend({ x: offset, y: offset });
export type Rect = z.infer<typeof Rect>;

export type Point = { x: number; y: number };

/** The colour depth in bits. 1 means no colour. */
export const ColorDepth = z.literal([1, 4, 8, 24]);
export type ColorDepth = z.infer<typeof ColorDepth>;

/** The operator's default colours as their terminal reports them, by OSC number: 10 is the text, 11 the background. */
export const Theme = z.partialRecord(z.enum(['10', '11']), z.string().regex(/^rgba?:[0-9a-f/]{5,19}$/i));
export type Theme = z.infer<typeof Theme>;

export const TerminalInput = z.discriminatedUnion('type', [
  /** `name`, such as `ctrl+]`, is matched against key bindings. `bytes` is what a plain xterm sends for the key. */
  z.object({ type: z.literal('key'), name: z.string(), bytes: z.string() }),
  z.object({ type: z.literal('paste'), text: z.string() }),
  /** `button` is xterm's code, with its modifier, motion and wheel bits. The position counts from 0. */
  z.object({ type: z.literal('mouse'), button: z.int().min(0), x: z.int(), y: z.int(), released: z.boolean() }),
]);
export type TerminalInput = z.infer<typeof TerminalInput>;
export type Key = Extract<TerminalInput, { type: 'key' }>;
export type Mouse = Extract<TerminalInput, { type: 'mouse' }>;

export const PaneSlot = z.object({ agent: z.string(), rect: Rect, keyboard: z.boolean() });
export type PaneSlot = z.infer<typeof PaneSlot>;

export const Scene = z.object({
  slots: z.array(PaneSlot),
  /** The area of a dialog that is drawn over the panes. */
  cover: Rect.nullable(),
  /** The size at which this client shows a pane that is alone on screen. */
  home: Size,
  depth: ColorDepth,
  theme: Theme,
});
export type Scene = z.infer<typeof Scene>;

/** A scrollback action. Any action but `leave` freezes the pane for this client. */
export const Browse = z.discriminatedUnion('type', [
  z.object({ type: z.literal('move'), lines: z.int() }),
  z.object({ type: z.literal('search'), text: z.string().min(1), backward: z.boolean() }),
  z.object({ type: z.enum(['mark', 'copy', 'leave']) }),
]);
export type Browse = z.infer<typeof Browse>;

/** JSON lines from a client on the `panes` channel. */
export const PaneRequest = z.discriminatedUnion('type', [
  z.object({ type: z.literal('scene'), epoch: z.int(), scene: Scene }),
  z.object({ type: z.literal('input'), agent: z.string(), inputs: z.array(TerminalInput) }),
  z.object({ type: z.literal('browse'), agent: z.string(), step: Browse }),
  /** The client hands its keyboard to the supervisor, which reads keystrokes for `agent` up to the time `until`. */
  z.object({ type: z.literal('direct'), agent: z.string(), until: z.number() }),
  /** Acknowledges that `length` more characters of frames have reached the terminal. */
  z.object({ type: z.literal('shown'), length: z.int() }),
]);
export type PaneRequest = z.infer<typeof PaneRequest>;

/** A client acknowledges output after this many characters: about one screen, so that acknowledgements are rare. */
export const REPORT_EVERY = 16 * 1024;

/** A frame's size for flow control. At least 1, so that a frame that only hides the cursor counts too. */
export function frameLength(paint: string, cursor: string): number {
  return Math.max(1, paint.length + cursor.length);
}

/** How long the supervisor may read a client's keyboard directly. If it hangs, the client gets the keyboard back. */
export const DIRECT_MS = 3000;

/** Whether input is only whole printable characters, and so cannot be a key binding in a pane. */
export function isPlainText(text: string): boolean {
  return /^[^\x00-\x1f\x7f-\x9f\ufffd]+$/.test(text);
}

export type Position = { line: number; lines: number };

export type PaneReply =
  /** Terminal output for screen layout number `epoch`. `cursor` moves the cursor, or is empty if it is hidden. */
  | { type: 'frame'; epoch: number; paint: string; cursor: string }
  /** The supervisor drew straight to the terminal. `cursor` says where it left the cursor. */
  | { type: 'echoed'; epoch: number; cursor: string }
  /** The supervisor has stopped reading the client's keyboard. `unread` is input that it did not use, in base64. */
  | { type: 'direct-ended'; unread: string }
  | { type: 'panes'; agents: string[] }
  /** This client's position in a pane's scrollback. Null once the pane shows live output again. */
  | { type: 'position'; agent: string; position: Position | null }
  | { type: 'copy'; text: string }
  | { type: 'notice'; text: string };
