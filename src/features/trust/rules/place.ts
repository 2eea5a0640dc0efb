import type { Input } from '../../../protocol/commands.ts';
import { count, headline } from '../../../protocol/text.ts';

/** Matches a line of a quote that is not from the file: a code fence, or an ellipsis for omitted lines. */
const NOT_QUOTED = /^\s*(```\w*|(\/\/|#)?\s*(\.\.\.|…))\s*$/;

/** Matches the line number that a file-reading tool puts before each line. */
const LINE_NUMBER = /^\s*\d+(?:\t|→|: )/;

/** The cited line may be this far from the quoted text, for example elsewhere in the same function. */
const NEAR_LINES = 10;

/**
 * Checks a finding's line and quote against the file's `text`, ignoring whitespace. `fault` says what does not exist.
 * If the quote is elsewhere in the file, the line number is treated as a typo and corrected.
 */
export function checkPlace(
  text: string | null,
  { file, line, quote }: Pick<Input<'finding'>, 'file' | 'line' | 'quote'>,
): { line: number; fault: string | null } {
  if (text === null) return { line, fault: `There is no file ${file}.` };
  const lines = text.replace(/(\r\n?|\n)$/, '').split(/\r\n?|\n/);
  if (quote === undefined)
    return { line, fault: line > lines.length ? `${file} has only ${count(lines.length, 'line')}.` : null };
  // If the file did not decode cleanly, as with Latin-1, compare only its ASCII characters.
  const ignored = text.includes('\ufffd') ? /[^!-~]+/g : /\s+/g;
  const squeeze = (part: string): string => part.normalize().replace(ignored, '');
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
  if (!found) return { line, fault: `${file} does not contain the quoted text, "${headline(quote, 80)}".` };
  const isNear = line <= lines.length && line >= found.first - NEAR_LINES && line <= found.last + NEAR_LINES;
  return { line: isNear ? line : found.first, fault: null };
}

/** Splits a quote into pieces to find in order. Line numbers and ellipses are stripped unless the file has them. */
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
