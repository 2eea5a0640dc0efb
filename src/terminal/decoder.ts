import { type TerminalInput, Theme } from '../protocol/panes.ts';
import { characterKey, sequenceKey } from './keys.ts';

/** A lone escape is the Esc key unless more follows within this time, which is too short to feel. */
const ESCAPE_MS = 8;
/** The rest of a sequence that has clearly begun may be a slow link's next packet. */
const SEQUENCE_MS = 500;
/** A paste whose end never comes must not swallow the keyboard for good. */
const PASTE_MS = 5000;

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';

const MOUSE = /\x1b\[<(\d{1,4});(\d{1,4});(\d{1,4})([Mm])/y;
const SEQUENCE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|O([A-Z]))/y;
const COLOR_REPLY = /\x1b\](1[01]);([^\x07\x1b]*)(?:\x07|\x1b\\)/y;
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|O|\](?:1[01]?(?:;[^\x07\x1b]*\x1b?)?)?)?$/y;
/** An escape before another control is Esc and then that key. Only Enter and Backspace are used with Alt. */
const CHARACTER = /(\x1b(?=[^\x00-\x0c\x0e-\x1f]))?(.)/suy;

/** Turns what a terminal sends, however it is cut up, into keys, pastes and mouse reports. */
export class Decoder {
  readonly #onInputs: (inputs: TerminalInput[]) => void;
  readonly #onTheme: (theme: Theme) => void;
  #pending = '';
  #pasting = false;
  #afterEscape = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(onInputs: (inputs: TerminalInput[]) => void, onTheme: (theme: Theme) => void) {
    this.#onInputs = onInputs;
    this.#onTheme = onTheme;
  }

  /** Nothing is half read. */
  get idle(): boolean {
    return this.#pending === '' && !this.#pasting;
  }

  feed(chunk: string): void {
    // A paste that was cut right after its first byte must still not run as keys.
    const resumed = this.#afterEscape && chunk.startsWith(PASTE_START.slice(1, 3));
    this.#afterEscape = false;
    this.#pending += resumed ? `\x1b${chunk}` : chunk;
    this.#decode(false);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #decode(timedOut: boolean): void {
    this.stop();
    const inputs: TerminalInput[] = [];
    let at = 0;
    while (at < this.#pending.length) {
      const length = this.#pasting ? this.#takePaste(at, timedOut, inputs) : this.#take(at, timedOut, inputs);
      if (length === 0) break;
      at += length;
    }
    this.#afterEscape = timedOut && this.#pending === '\x1b';
    this.#pending = this.#pending.slice(at);
    if (timedOut) this.#pasting = false;
    if (this.#pending || this.#pasting) {
      const wait = this.#pasting ? PASTE_MS : this.#pending === '\x1b' ? ESCAPE_MS : SEQUENCE_MS;
      this.#timer = setTimeout(() => this.#decode(true), wait);
    }
    if (inputs.length > 0) this.#onInputs(inputs);
  }

  /** Returns how many characters it used, or 0 to wait for more. */
  #take(at: number, timedOut: boolean, inputs: TerminalInput[]): number {
    const match = (pattern: RegExp): RegExpExecArray | null => {
      pattern.lastIndex = at;
      return pattern.exec(this.#pending);
    };
    if (this.#pending[at] === '\x1b') {
      if (this.#pending.startsWith(PASTE_START, at)) {
        this.#pasting = true;
        return PASTE_START.length;
      }
      const mouse = match(MOUSE);
      if (mouse) {
        const [all, button, x, y, final] = mouse;
        inputs.push({
          type: 'mouse',
          button: Number(button),
          x: Number(x) - 1,
          y: Number(y) - 1,
          released: final === 'm',
        });
        return all.length;
      }
      const sequence = match(SEQUENCE);
      if (sequence) {
        const key = sequenceKey(sequence[1] ?? '', sequence[2] ?? sequence[3] ?? '');
        if (key) inputs.push(key);
        return sequence[0].length;
      }
      const reply = match(COLOR_REPLY);
      if (reply) {
        this.#onTheme(Theme.safeParse({ [String(reply[1])]: reply[2] }).data ?? {});
        return reply[0].length;
      }
      if (!timedOut && match(UNFINISHED)) return 0;
    }
    const [all = '', alt, character = ''] = match(CHARACTER) ?? [];
    inputs.push(characterKey(character, alt !== undefined));
    return all.length;
  }

  #takePaste(at: number, timedOut: boolean, inputs: TerminalInput[]): number {
    const end = this.#pending.indexOf(PASTE_END, at);
    if (end === -1 && !timedOut) return 0;
    const text = this.#pending.slice(at, end === -1 ? undefined : end);
    inputs.push({ type: 'paste', text });
    this.#pasting = false;
    return text.length + (end === -1 ? 0 : PASTE_END.length);
  }
}
