import type { Input } from '../../../../protocol/commands.ts';
import { count, headline } from '../../../../protocol/text.ts';

/** A line that holds nothing of the file: a code fence, or the mark of a gap. */
const NOT_QUOTED = /^\s*(```\w*|(\/\/|#)?\s*(\.\.\.|…))\s*$/;

/** The number that a reading tool puts before a line. */
const LINE_NUMBER = /^\s*\d+(?:\t|→|: )/;

/** A line may be within what its quote covers, or in the function around it. */
const NEAR_LINES = 10;

/**
 * Why a finding's place does not exist in a file's `text`, or else its line. Spacing does not matter in a quote, and
 * one that is elsewhere in the file moves the line there: that is a slip, and no invention.
 */
export function checkPlace(
  text: string | null,
  { file, line, quote }: Pick<Input<'finding'>, 'file' | 'line' | 'quote'>,
): { line: number; fault: string | null } {
  if (text === null) return { line, fault: `There is no file ${file}.` };
  const lines = text.replace(/(\r\n?|\n)$/, '').split(/\r\n?|\n/);
  if (quote === undefined)
    return { line, fault: line > lines.length ? `${file} has only ${count(lines.length, 'line')}.` : null };
  // In an encoding that cannot be told, such as Latin-1, only the ASCII can be compared.
  const unheeded = text.includes('\ufffd') ? /[^!-~]+/g : /\s+/g;
  const squeeze = (part: string): string => part.normalize().replace(unheeded, '');
  const bare = lines.map(squeeze);
  const whole = bare.join('');
  const lineAt = (offset: number): number => {
    let end = 0;
    for (const [index, { length }] of bare.entries()) {
      end += length;
      if (end > offset) return index + 1;
    }
    return lines.length;
  };
  const pieces = piecesOf(quote, whole, squeeze);
  const find = (from: number): { first: number; last: number } | null => {
    const first = whole.indexOf(pieces[0] ?? '', from);
    let end = first;
    for (const piece of pieces) {
      const at = end === -1 ? -1 : whole.indexOf(piece, end);
      end = at === -1 ? -1 : at + piece.length;
    }
    return end === -1 ? null : { first: lineAt(first), last: lineAt(end - 1) };
  };
  const before = bare.slice(0, Math.max(0, line - 1 - pieces.length - NEAR_LINES)).join('').length;
  const found = find(before) ?? find(0);
  if (!found) return { line, fault: `${file} does not hold the quoted text, "${headline(quote, 80)}".` };
  const isNear = line <= lines.length && line >= found.first - NEAR_LINES && line <= found.last + NEAR_LINES;
  return { line: isNear ? line : found.first, fault: null };
}

/** The parts of a quote that must come in order. What a model adds to code is taken off only if the file lacks it. */
function piecesOf(quote: string, whole: string, squeeze: (part: string) => string): string[] {
  return quote
    .split(/\r\n?|\n/)
    .filter((line) => !NOT_QUOTED.test(line))
    .flatMap((line) =>
      whole.includes(squeeze(line))
        ? line
        : line
            .replace(LINE_NUMBER, '')
            .replace(/^`(.*)`$/, '$1')
            .split(/\.\.\.|…/),
    )
    .map(squeeze)
    .filter(Boolean);
}
