/** Matches terminal escape sequences: control strings (OSC, DCS, SOS, PM, APC), CSI sequences and two-byte escapes. */
const ESCAPES = /\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]/g;

/** Control characters except tab and newline, and the bidirectional marks that can disguise a line by reordering it. */
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Controls and zero-width characters, which can make two different commands look the same, or hide words. */
const UNSEEN = new RegExp(
  `${CONTROLS.source}|[\\xad\\u200b\\u200e\\u200f\\u2028\\u2029\\u2060-\\u2064\\ufeff\\u{e0000}-\\u{e007f}]`,
  'gu',
);

/** Removes escape sequences and control characters, so that the text is safe to print. */
export function plain(text: string): string {
  return text.replace(ESCAPES, '').replace(CONTROLS, '');
}

/** Escapes invisible characters instead of removing them, for a command or a diff that the operator must approve. */
export function visible(text: string): string {
  return text.replace(UNSEEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** JSON that is safe to print: it also escapes the control characters that `JSON.stringify` leaves alone. */
export function printableJson(value: unknown): string {
  const spell = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return (JSON.stringify(value) ?? '').replace(CONTROLS, spell);
}

export function headline(text: string, length = 80): string {
  const characters = [
    ...plain(text.slice(0, length * 20))
      .replace(/\s+/g, ' ')
      .trim(),
  ];
  return characters.length <= length ? characters.join('') : `${characters.slice(0, length - 1).join('')}…`;
}

/** A text's first sentence becomes its title. Only this many characters are searched for that sentence. */
const SENTENCE_LENGTH = 1000;
const SENTENCE_END = /(?<!\b(?:e\.g|i\.e|vs|cf|etc)|\.)\.(?=\s|$)|(?<=[!?])(?=\s)|。|(?<=[！？])/i;

/** The first sentence, without markup or full stop. A line break ends it, unless a lower-case letter follows. */
export function firstSentence(text: string): string {
  const start = plain(text.trimStart().slice(0, SENTENCE_LENGTH)).replace(/^(#+|[-*>]|\d+[.)]) +/, '');
  const [line = ''] = start.split(/\n(?! *\p{Ll})/u, 1);
  return headline(line.split(SENTENCE_END, 1)[0] || line, SENTENCE_LENGTH).replace(/:$/, '');
}

/** Shortens a line to its last whole word that fits, and does not leave it hanging on a word such as "and". */
export function endAtWord(line: string, length: number): string {
  const characters = [...line];
  if (characters.length <= length) return line;
  const start = characters.slice(0, length + 1).join('');
  if (start.lastIndexOf(' ') < length / 4) return characters.slice(0, length).join('');
  return start
    .slice(0, start.lastIndexOf(' '))
    .replace(
      /(?:[,;:]| [-–—]| (?:an?|and|as|at|but|by|for|from|in|into|of|on|or|so|that|the|to|when|which|with))+$/i,
      '',
    );
}

export function byteLength(text: string): number {
  return new TextEncoder().encode(text).length;
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 7);
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}
