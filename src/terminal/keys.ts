import type { Key } from '../protocol/panes.ts';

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

/** The kitty protocol numbers the keypad from here: its characters, then its keys with Num Lock off. */
const KEYPAD = 57399;
const KEYPAD_CHARACTERS = '0123456789./*-+\r=,';
const KEYPAD_SEQUENCES = ['D', 'C', 'A', 'B', '5~', '6~', 'H', 'F', '2~', '3~'];
const PRIVATE_USE = /\p{Co}/u;

/**
 * With Ctrl, terminals have always sent these keys as the control characters of those others. That is how `ctrl+]` is
 * typed on a layout that has no key for `]`, and a terminal that reports the key itself must not take that away.
 */
const STANDS_FOR: Record<string, string> = { 4: '\\', 5: ']', 6: '^', 7: '_', '|': '\\', '}': ']', '~': '^' };

/** What Ctrl makes of the keys that follow no rule. */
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

/** Whether a binding could ever match: `d`, `D`, `ctrl+]`, `alt+enter`, `f2`. */
export function isKeyName(name: string): boolean {
  const [, ctrl, , shift, base = ''] = /^(ctrl\+)?(alt\+)?(shift\+)?(.+)$/.exec(name) ?? [];
  return NAMED.has(base) || (/^\S$/u.test(base) && !shift && !(ctrl && base !== base.toLowerCase()));
}

/** The name under which a key arrives: `ctrl+]` for `ctrl+5`. */
export function usualKeyName(name: string): string {
  return name.replace(/(?<=^ctrl\+(?:alt\+)?).$/, (key) => STANDS_FOR[key] ?? key);
}

/** A key that came as one character, after an escape if `alt`. */
export function characterKey(character: string, alt: boolean): Key {
  const code = character.codePointAt(0) ?? 0;
  const control = code < 32 && !BY_CODE[code];
  const base = control ? String.fromCharCode(code === 0 ? 32 : code + 64).toLowerCase() : character;
  const name = prefix((control ? CTRL : 0) | (alt ? ALT : 0)) + (BY_CODE[base.charCodeAt(0)] ?? base);
  return { type: 'key', name, bytes: (alt ? '\x1b' : '') + character };
}

/** A key that came as a control sequence, in xterm's, modifyOtherKeys' or kitty's form. Null if it is no key press. */
export function sequenceKey(parameters: string, final: string): Key | null {
  const [first = '', second = '', third = ''] = parameters.split(';');
  const [held = '', event = '1'] = second.split(':');
  const modifiers = (Number(held || 1) - 1) & ~LOCKS;
  if (event === '3' || !/^[\d:;]*$/.test(parameters)) return null;
  if (final === 'Z') return codeKey(9, SHIFT);
  if (final === '~' && first === '27') return codeKey(Number(third), modifiers);
  if (final === 'u') {
    const [code = 0, shifted, latin] = first.split(':').map(Number);
    // On a layout that is not Latin, Ctrl goes with the key's position.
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
  // A line feed is a new line to Claude Code, and still Enter to a program that knows no Shift-Enter.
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
