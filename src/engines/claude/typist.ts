import type { Pane } from '../../terminal/pane.ts';
import { boxWith, PASTE_AGAIN_MS } from '../prompt-box.ts';
import { draftIn } from './screen.ts';

/** A space changes no prompt. It is pasted, since Claude Code takes an Enter with text right behind it for a newline. */
const PROBE = '\x1b[200~ \x1b[201~';
const BACKSPACE = '\x7f';

/** Probes can be dropped too, so they are repeated, at intervals that double up to this one. */
const LAST_PROBE_MS = 60_000;

/** How long a prompt that Claude Code has read gets to reach its hook. */
const HOOK_MS = 2000;

/** A prompt that we submitted, and for which no turn has started. */
type Unanswered = {
  probeAt: number;
  probes: number;
  /** The prompt box when the last probe was sent. */
  before: { draft: string; x: number; at: number } | null;
  echoedAt: number | null;
};

/**
 * Submits our prompts to Claude Code, each only once. No timeout can tell a dropped prompt from one that a slow process
 * has yet to read. But keys are read in order, so we send a probe behind the prompt, and retry only once that is drawn.
 */
export class ClaudeTypist {
  readonly #pane: Pane;
  #unanswered: Unanswered | null = null;

  constructor(pane: Pane) {
    this.#pane = pane;
  }

  /** Submits `keys`, unless an earlier prompt may still be on its way. False if a dialog or a draft is in the way. */
  submit(keys: () => string): boolean {
    const draft = draftIn(this.#pane);
    const box = boxWith(draft, this.#pane);
    if (draft === null || box === 'taken') return false;
    if (this.#unanswered && !this.#wasDropped(this.#unanswered, draft)) return true;
    if (box === 'empty') this.#eraseProbes();
    // If the box holds our prompt, then its Enter was dropped, or Esc put it back.
    this.#pane.write(`${box === 'empty' ? keys() : ''}\r`);
    this.#unanswered = { probeAt: Date.now() + PASTE_AGAIN_MS, probes: 0, before: null, echoedAt: null };
    return true;
  }

  turnStarted(): void {
    this.#eraseProbes();
    this.#unanswered = null;
  }

  #wasDropped(prompt: Unanswered, draft: string): boolean {
    const [now, { x }] = [Date.now(), this.#pane.cursor()];
    if (prompt.before?.draft === draft && prompt.before.x !== x) {
      prompt.echoedAt ??= now;
      return now - prompt.echoedAt >= HOOK_MS;
    }
    prompt.echoedAt = null;
    if (now < prompt.probeAt) return false;
    this.#pane.write(PROBE);
    prompt.before = { draft, x, at: now };
    prompt.probeAt = now + Math.min(PASTE_AGAIN_MS * 2 ** prompt.probes++, LAST_PROBE_MS);
    return false;
  }

  /** Leaves the probes if the operator has typed since, as a backspace would delete their text. */
  #eraseProbes(): void {
    const prompt = this.#unanswered;
    if (prompt?.before && this.#pane.lastInputAt < prompt.before.at) this.#pane.write(BACKSPACE.repeat(prompt.probes));
  }
}
