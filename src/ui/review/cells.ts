// Turns a row of the review into lines of the screen.
import { type MarginNote, noteHeading } from '../../protocol/review.ts';
import { count, visible } from '../../protocol/text.ts';
import { clusters, glyph, widthOf } from '../../terminal/glyphs.ts';
import { INVERSE, type Style } from '../../terminal/style.ts';
import { clip, type Line, span, styleOf, type Tone, wrapAll } from '../lines.ts';
import { type Colors, SEARCH_MATCH, type Side } from './colors.ts';
import type { Stretch } from './highlighter.ts';
import { noteBody } from './overview.ts';
import type { CodeRow, Row } from './rows.ts';
import type { FileText } from './text.ts';

export type Run = Style & { text: string };

/** `more` says how to see the whole of a row that has been cut. */
export type Drawing = {
  text: FileText | null;
  width: number;
  isSplit: boolean;
  colors: Colors;
  search: string;
  more: string;
};

/** The most lines of the screen that a line of code and a note take. */
const TALLEST = { code: 6, note: 12 };
const TAB_WIDTH = 4;
const NOTE_TONES: Record<MarginNote['kind'], Tone> = {
  comment: 'accent',
  review: 'banner',
  finding: 'banner',
  flag: 'warn',
  fault: 'warn',
  test: 'bad',
};

export function linesOfRow(row: Row, drawing: Drawing): Run[][] {
  const { text, width } = drawing;
  if (row.type === 'text') return wrapAll([row.line], width - 1).map((line) => runsOf([span(' '), ...line]));
  if (row.type === 'note') return noteLines(row.note, drawing).map(runsOf);
  if (!text) return [];
  if (row.type === 'gap') {
    const heading = row.end < text.lines.now.length ? visible(text.heading(row.end).trim()) : '';
    const label = [
      span(`${'┄'.repeat(digitsOf(text))} ${count(row.end - row.start, 'unchanged line')}  `, 'dim'),
      span(heading, 'accent'),
    ];
    return [runsOf(clip(label, width))];
  }
  if (!drawing.isSplit) return codeLines(row, row.now === null ? 'old' : 'now', text, drawing);
  const half = (width - 1) >> 1;
  const left = codeLines(row, 'old', text, { ...drawing, width: half });
  const right = codeLines(row, 'now', text, { ...drawing, width: width - half - 1 });
  return Array.from({ length: Math.max(left.length, right.length) }, (_, y) => [
    ...(left[y] ?? runsOf([span(' '.repeat(half))])),
    ...runsOf([span('│', 'dim')]),
    ...(right[y] ?? []),
  ]);
}

export function runsOf(line: Line): Run[] {
  return line.map(({ text, tone }) => ({ text: clusters(text).map(glyph).join(''), ...styleOf(tone) }));
}

function digitsOf({ lines }: FileText): number {
  return Math.max(3, String(Math.max(lines.old.length, lines.now.length)).length);
}

function noteLines(note: MarginNote, { width, isSplit, more }: Drawing): Line[] {
  const tone = NOTE_TONES[note.kind];
  const range = note.endLine > note.line ? ` · lines ${note.line}-${note.endLine}` : '';
  const indent = (isSplit && !note.old ? (width - 1) >> 1 : 0) + (width > 60 ? 6 : 1);
  const room = Math.min(100, width - indent - 2);
  const all = wrapAll([[span(noteHeading(note) + range, tone)], ...noteBody(note)], room);
  const lines = all.length > TALLEST.note ? [...all.slice(0, TALLEST.note - 1), [span(more, 'dim')]] : all;
  return lines.map((line) => [span(' '.repeat(indent)), span('┃ ', tone), ...line]);
}

function codeLines(row: CodeRow, side: Side, text: FileText, drawing: Drawing): Run[][] {
  const index = row[side];
  if (index === null) return [];
  const { width, isSplit, colors, more } = drawing;
  const digits = digitsOf(text);
  const numbers = (isSplit || width < 60 ? [index] : [row.old, row.now]).map((at) =>
    String(at === null ? '' : at + 1).padStart(digits),
  );
  const gutter = `${numbers.join(' ')} ${row.hunk ? (side === 'old' ? '-' : '+') : ' '} `;
  const bg = (row.hunk && colors.tints?.[side].line) || 0;
  const marked = row.hunk
    ? { fg: styleOf(side === 'old' ? 'bad' : 'good').fg | (bg ? 0 : INVERSE), bg }
    : styleOf('dim');
  const room = Math.max(2, width - gutter.length);
  const lines: Run[][] = [[{ text: gutter, ...marked }]];
  let used = 0;
  const fill = (): unknown => lines.at(-1)?.push({ text: ' '.repeat(Math.max(0, room - used)), fg: 0, bg });
  for (const cell of cellsOf(row, side, text, drawing, room * TALLEST.code)) {
    const needed = widthOf(cell.text);
    if (used + needed > room) {
      fill();
      lines.push([{ text: '↪ '.padStart(gutter.length), ...marked }]);
      used = 0;
      if (lines.length === TALLEST.code) {
        lines.at(-1)?.push(...runsOf(clip([span(more.padEnd(room), 'warn')], room)));
        return lines;
      }
    }
    lines.at(-1)?.push(cell);
    used += needed;
  }
  fill();
  return lines;
}

/** The first `most` characters of a line, each with its style. Those that would not be seen are spelt out. */
function* cellsOf(row: CodeRow, side: Side, text: FileText, { colors, search }: Drawing, most: number): Generator<Run> {
  const index = row[side] ?? 0;
  const line = text.line(side, index).slice(0, 2 * most);
  const tint = row.hunk && colors.tints?.[side];
  const own = styleOf(side === 'old' ? 'bad' : 'good').fg;
  // With no tint to tell them apart, removed lines are all red, and only the rest get the syntax's colours.
  const tokens = row.hunk && !tint && side === 'old' ? null : text.tokens(side, index);
  const words = row.pair ? text.changedWords(side, ...row.pair) : [];
  const matches = search
    ? [...line.matchAll(searchPattern(search))].map(({ index: start, 0: { length } }) => ({
        start,
        end: start + length,
      }))
    : [];
  let [offset, column] = [0, 0];
  const isHere = ({ start, end }: Stretch): boolean => start <= offset && offset < end;
  for (const cluster of clusters(line)) {
    const isWord = words.some(isHere);
    const usual = tokens ? (colors.syntax[tokens.find(isHere)?.scope ?? ''] ?? 0) : own;
    const fg = isWord && !tint ? own | INVERSE : usual;
    const style = matches.some(isHere) ? SEARCH_MATCH : { fg, bg: tint ? tint[isWord ? 'word' : 'line'] : 0 };
    const drawn = cluster === '\t' ? ' '.repeat(TAB_WIDTH - (column % TAB_WIDTH)) : glyph(cluster);
    const isHidden = drawn === '' || visible(cluster) !== cluster;
    const shown = isHidden
      ? [...cluster].map((each) => (/^[!-~]$/.test(each) ? each : `\\u{${each.codePointAt(0)?.toString(16)}}`)).join('')
      : drawn;
    for (const part of isHidden || cluster === '\t' ? shown : [shown])
      yield { text: part, ...(isHidden ? styleOf('alarm') : style) };
    offset += cluster.length;
    column += widthOf(shown);
  }
}

export function searchPattern(search: string): RegExp {
  return new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi');
}
