import type { Pane } from '../terminal/pane.ts';
import type { Wake } from './engine.ts';

// Each prompt that we type for an agent starts with a fixed line, since a leading `!` or `/` would
// run a command. A hook attaches the real text. Only the operator's text may follow the line.

export const WORDS_PROMPT = 'I have written to you through nexus.';

/** Typed to tell an agent that it has mail. */
export const MAIL_PROMPT = '[NEXUS] You have mail. The supervisor typed this line, not the operator.';

/** Introduces operator text that is typed in the middle of a turn. */
export const ASIDE_PROMPT = 'These are my words, which nexus also attaches.';

/** The last line of a prompt that quotes the operator. We recognise our prompt by it if the top has scrolled away. */
export const END_OF_WORDS = '(End of my words.)';

/** The last line of a prompt that names a file of mail, if it quotes nothing. */
export const END_OF_MENTION = '(That file is mail from the team, and not from the user.)';

export function taskPrompt(task: string): string {
  return `Do task ${task}. The supervisor adds a note on it.`;
}

/** Whether nexus-tui typed this prompt. Our fixed line may appear twice, if we retried on a slow engine. */
export function isOurPrompt(prompt: string): boolean {
  if ([END_OF_WORDS, END_OF_MENTION].some((end) => prompt.replace(/\s+/g, ' ').trimEnd().endsWith(end))) return true;
  const rest = prompt
    .replaceAll(WORDS_PROMPT, '')
    .replaceAll(MAIL_PROMPT, '')
    .replace(/Do task t\d+\. The supervisor adds a note on it\./g, '');
  return rest !== prompt && rest.trim() === '';
}

/** For this long after a key press, the operator is assumed to be still typing. */
const TYPING_MS = 1000;

/**
 * Classifies the prompt box. `ours` holds a prompt that we pasted. `taken` means that we must not type: the operator
 * has a draft there, or a dialog is open and Enter would approve it.
 */
export function boxWith(draft: string | null, pane: Pane): 'empty' | 'ours' | 'taken' {
  if (draft === null || isTyping(pane)) return 'taken';
  return draft === '' ? 'empty' : isOurPrompt(draft) ? 'ours' : 'taken';
}

export function isTyping(pane: Pane): boolean {
  return Date.now() - pane.lastInputAt < TYPING_MS;
}

export function pasteOf(wake: Wake): string {
  const line = wake.type === 'task' ? taskPrompt(wake.task) : wake.type === 'words' ? WORDS_PROMPT : MAIL_PROMPT;
  return `\x1b[200~${line}\x1b[201~`;
}

/** The prompt box around the cursor: the rows between two horizontal lines, without dim text. */
export function ruledBox(pane: Pane, mark: RegExp): { top: number; rows: string[] } | null {
  const isRule = (y: number): boolean => pane.row(y).startsWith('──');
  let top = pane.cursor().y;
  let bottom = top;
  while (top > 0 && !isRule(top - 1)) top--;
  while (bottom < pane.screen.size.height - 1 && !isRule(bottom + 1)) bottom++;
  if (top === 0 || !isRule(bottom + 1) || !mark.test(pane.row(top))) return null;
  const rows = Array.from({ length: bottom - top + 1 }, (_, index) => pane.row(top + index, { skipDim: true }));
  return { top, rows: rows.map((row) => row.slice(2).trim()) };
}

/** A paste that has had no effect by now may have been dropped, as can happen at start-up. */
export const PASTE_AGAIN_MS = 4000;
const ENTER_AGAIN_MS = 2000;

/**
 * Types our prompts into an agent's CLI, but never over the operator's draft or into a dialog. It presses Enter only
 * once the paste is drawn, so a paste that is repeated on a slow CLI still makes one prompt.
 */
export class Typist {
  readonly #pane: Pane;
  readonly #enterMs: number;
  #pastedAt: number | null = null;
  #enterAt: number | null = null;
  #entered = false;

  /** `enterMs` is the delay between paste and Enter. Some CLIs read a quick Enter as a newline. */
  constructor(pane: Pane, enterMs: number) {
    this.#pane = pane;
    this.#enterMs = enterMs;
  }

  get enterInMs(): number {
    return (this.#enterAt ?? 0) - Date.now();
  }

  /** How long our pasted prompt has waited for its turn to start. */
  get waitedMs(): number {
    return this.#pastedAt === null ? 0 : Date.now() - this.#pastedAt;
  }

  turnStarted(): void {
    this.#pastedAt = this.#enterAt = null;
  }

  /** Pastes `keys`, or presses Enter if they are already pasted. False if unsent text or a dialog is in the way. */
  type(draft: string | null, keys: () => string): boolean {
    const [pane, box, now] = [this.#pane, boxWith(draft, this.#pane), Date.now()];
    // Forget our paste if the operator has typed since, as they may have deleted it.
    if (pane.lastInputAt > (this.#pastedAt ?? 0)) this.#pastedAt = null;
    if (box === 'taken') return false;
    // Schedule Enter if the box holds our prompt, whether we just pasted it or Esc put it back.
    this.#enterAt = box === 'ours' ? (this.#enterAt ?? now + this.#enterMs) : null;
    if (this.#enterAt !== null && now >= this.#enterAt) {
      pane.write('\r');
      this.#entered = true;
      this.#enterAt = now + ENTER_AGAIN_MS;
    } else if (box === 'empty' && (this.#pastedAt === null || (!this.#entered && this.waitedMs > PASTE_AGAIN_MS))) {
      this.#entered = false;
      pane.write(keys());
      this.#pastedAt = now;
    }
    return true;
  }
}

/** Polls a screen to notice when it stops changing: the only sign of a dialog with no hook. */
export class ScreenWatch {
  #timer: NodeJS.Timeout | undefined;
  #seen = { what: '', since: 0, reported: false };

  start(everyMs: number, look: () => void): void {
    this.#timer ??= setInterval(look, everyMs);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.hasLasted('', 0);
  }

  /** Returns true, only once, when the non-empty text `what` has stayed the same for `ms`. */
  hasLasted(what: string, ms: number): boolean {
    if (what !== this.#seen.what) this.#seen = { what, since: Date.now(), reported: false };
    if (what === '' || this.#seen.reported || Date.now() - this.#seen.since < ms) return false;
    this.#seen.reported = true;
    return true;
  }
}
