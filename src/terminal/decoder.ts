import { type Key, type Mouse, type TerminalInput, Theme } from '../protocol/panes.ts';

/** How long to wait after an escape byte before treating it as the Esc key. Too short to notice. */
const ESCAPE_MS = 8;
/** How long to wait for the rest of an incomplete escape sequence, which may be in a slow connection's next packet. */
const SEQUENCE_MS = 500;
/** How long to wait for a paste's end marker, so that a lost marker cannot block the keyboard forever. */
const PASTE_MS = 5000;

const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';

const MOUSE = /\x1b\[<(\d{1,4});(\d{1,4});(\d{1,4})([Mm])/y;
const SEQUENCE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|O([A-Z]))/y;
const COLOR_REPLY = /\x1b\](1[01]);([^\x07\x1b]*)(?:\x07|\x1b\\)/y;
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|O|\](?:1[01]?(?:;[^\x07\x1b]*\x1b?)?)?)?$/y;
/** Matches a character. A leading escape byte means Alt, except before control keys other than Enter and Backspace. */
const CHARACTER = /(\x1b(?=[^\x00-\x0c\x0e-\x1f]))?(.)/suy;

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

  get idle(): boolean {
    return this.#pending === '' && !this.#pasting;
  }

  feed(chunk: string): void {
    // A paste starts with an escape byte. If that byte arrived alone and was read as the Esc key, put it back.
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

  /** Decodes one input. Returns the number of characters used, or 0 to wait for more. */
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

const SHIFT = 1;
const ALT = 2;
const CTRL = 4;
/** The kitty protocol reports Caps Lock and Num Lock as modifiers. They change no key's meaning. */
const LOCKS = 64 | 128;

const BY_CODE: Record<number, string> = { 9: 'tab', 13: 'enter', 27: 'esc', 32: 'space', 127: 'backspace' };
const BY_LETTER: Record<string, string> = {
  A: 'up',
  B: 'down',
  C: 'right',
  D: 'left',
  F: 'end',
  H: 'home',
  P: 'f1',
  Q: 'f2',
  R: 'f3',
  S: 'f4',
};
const BY_NUMBER: Record<string, string> = {
  1: 'home',
  2: 'insert',
  3: 'delete',
  4: 'end',
  5: 'pageup',
  6: 'pagedown',
  7: 'home',
  8: 'end',
  11: 'f1',
  12: 'f2',
  13: 'f3',
  14: 'f4',
  15: 'f5',
  17: 'f6',
  18: 'f7',
  19: 'f8',
  20: 'f9',
  21: 'f10',
  23: 'f11',
  24: 'f12',
};

/** The kitty protocol's first keypad code. The keypad's characters come first, then its keys with Num Lock off. */
const KEYPAD = 57399;
const KEYPAD_CHARACTERS = '0123456789./*-+\r=,';
const KEYPAD_SEQUENCES = ['D', 'C', 'A', 'B', '5~', '6~', 'H', 'F', '2~', '3~'];
const PRIVATE_USE = /\p{Co}/u;

/**
 * Terminals traditionally read some Ctrl keys as others, such as `ctrl+5` as `ctrl+]`. We do the
 * same even if the terminal reports the real key, because some layouts have no `]` key.
 */
const STANDS_FOR: Record<string, string> = { 4: '\\', 5: ']', 6: '^', 7: '_', '|': '\\', '}': ']', '~': '^' };

/** What Ctrl plus each of these keys sends. They are exceptions to the usual rule, which is in `controlOf`. */
const CONTROLS: Record<string, string> = {
  2: '\0',
  3: '\x1b',
  8: '\x7f',
  '?': '\x7f',
  '/': '\x1f',
  '-': '\x1f',
  '\x7f': '\b',
};

const NAMED = new Set([...Object.values(BY_CODE), ...Object.values(BY_LETTER), ...Object.values(BY_NUMBER)]);

export function isKeyName(name: string): boolean {
  const [, ctrl, , shift, base = ''] = /^(ctrl\+)?(alt\+)?(shift\+)?(.+)$/.exec(name) ?? [];
  return NAMED.has(base) || (/^\S$/u.test(base) && !shift && !(ctrl && base !== base.toLowerCase()));
}

/** Normalizes a key's name to the one that the decoder reports: `ctrl+5` becomes `ctrl+]`. */
export function usualKeyName(name: string): string {
  return name.replace(/(?<=^ctrl\+(?:alt\+)?).$/, (key) => STANDS_FOR[key] ?? key);
}

export function characterKey(character: string, alt: boolean): Key {
  const code = character.codePointAt(0) ?? 0;
  const control = code < 32 && !BY_CODE[code];
  const base = control ? String.fromCharCode(code === 0 ? 32 : code + 64).toLowerCase() : character;
  const name = prefix((control ? CTRL : 0) | (alt ? ALT : 0)) + (BY_CODE[base.charCodeAt(0)] ?? base);
  return { type: 'key', name, bytes: (alt ? '\x1b' : '') + character };
}

/** Decodes a key from an xterm, modifyOtherKeys or kitty sequence. Returns null if it is not a key press. */
function sequenceKey(parameters: string, final: string): Key | null {
  const [first = '', second = '', third = ''] = parameters.split(';');
  const [held = '', event = '1'] = second.split(':');
  const modifiers = (Number(held || 1) - 1) & ~LOCKS;
  if (event === '3' || !/^[\d:;]*$/.test(parameters)) return null;
  if (final === 'Z') return codeKey(9, SHIFT);
  if (final === '~' && first === '27') return codeKey(Number(third), modifiers);
  if (final === 'u') {
    const [code = 0, shifted, latin] = first.split(':').map(Number);
    // On a non-Latin layout, Ctrl combines with the Latin key in the same position.
    return codeKey((modifiers & CTRL && code > 127 && latin) || (modifiers & SHIFT && shifted) || code, modifiers);
  }
  const name = final === '~' ? BY_NUMBER[first] : BY_LETTER[final];
  if (!name) return null;
  const number = final === '~' ? first : '';
  const unmodified = final >= 'P' && final <= 'S' ? `\x1bO${final}` : `\x1b[${number}${final}`;
  const bytes = modifiers ? `\x1b[${number || 1};${modifiers + 1}${final}` : unmodified;
  return { type: 'key', name: prefix(modifiers) + name, bytes };
}

function codeKey(code: number, modifiers: number): Key | null {
  const keypad = KEYPAD_SEQUENCES[code - KEYPAD - KEYPAD_CHARACTERS.length];
  if (keypad) return sequenceKey(`${keypad.slice(0, -1)};${modifiers + 1}`, keypad.slice(-1));
  if (!(code > 0 && code <= 0x10ffff) || modifiers > (SHIFT | ALT | CTRL)) return null;
  const typed = KEYPAD_CHARACTERS[code - KEYPAD] ?? String.fromCodePoint(code);
  if (PRIVATE_USE.test(typed)) return null;
  const named = BY_CODE[typed.charCodeAt(0)];
  const character =
    modifiers & CTRL ? (STANDS_FOR[typed] ?? typed.toLowerCase()) : modifiers & SHIFT ? typed.toUpperCase() : typed;
  const shown = named && named !== 'space' ? modifiers : modifiers & ~SHIFT;
  const name = prefix(shown) + (named ?? character);
  // Send a line feed: Claude Code reads it as a new line, and other programs read it as Enter.
  if (name === 'shift+enter') return { type: 'key', name, bytes: '\n' };
  if (name === 'shift+tab') return { type: 'key', name, bytes: '\x1b[Z' };
  return {
    type: 'key',
    name,
    bytes: (modifiers & ALT ? '\x1b' : '') + (modifiers & CTRL ? controlOf(character) : character),
  };
}

function controlOf(character: string): string {
  return (
    CONTROLS[character] ?? (/^[ @-~]$/.test(character) ? String.fromCharCode(character.charCodeAt(0) & 31) : character)
  );
}

function prefix(modifiers: number): string {
  return (modifiers & CTRL ? 'ctrl+' : '') + (modifiers & ALT ? 'alt+' : '') + (modifiers & SHIFT ? 'shift+' : '');
}

const MODIFIERS = 4 | 8 | 16;
const MOTION = 32;
const WHEEL_UP = 64;
const WHEEL_DOWN = 65;

/** Most terminals scroll this many lines for one notch of the mouse wheel. */
const LINES_PER_NOTCH = 3;

/** The lines that a mouse event scrolls: negative for up, and 0 if it is not a wheel event. */
export function wheelLines(mouse: Mouse): number {
  const button = mouse.button & ~MODIFIERS;
  return button === WHEEL_UP ? -LINES_PER_NOTCH : button === WHEEL_DOWN ? LINES_PER_NOTCH : 0;
}

export function isDrag(mouse: Mouse): boolean {
  return (mouse.button & MOTION) !== 0;
}

export function isClick(mouse: Mouse): boolean {
  return (mouse.button & ~MODIFIERS) === 0 && !mouse.released;
}
