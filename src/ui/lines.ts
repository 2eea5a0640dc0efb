import { plain } from '../protocol/text.ts';
import { clusters, glyph, widthOf } from '../terminal/glyphs.ts';
import { applyCodes, type Style } from '../terminal/style.ts';

/** The ANSI codes of each named text style. They use theme colours, which suit any background. */
const TONES = {
  plain: [],
  strong: [1],
  dim: [2],
  accent: [36],
  key: [36, 1],
  good: [32],
  warn: [33],
  bad: [31],
  focus: [36, 7],
  alert: [33, 7],
  alarm: [31, 7],
  banner: [35, 1],
};
export type Tone = keyof typeof TONES;

/** A piece of styled text. If a line's first span is a `gutter`, wrapped lines are indented by its width. */
export type Span = { text: string; tone: Tone; gutter?: true };
export type Line = Span[];

export function span(text: string, tone: Tone = 'plain'): Span {
  return { text: plain(text).replaceAll('\n', ' '), tone };
}

export function paragraphs(text: string, tone: Tone = 'plain'): Line[] {
  return plain(text)
    .split('\n')
    .map((line) => [{ text: line, tone }]);
}

/** Splits a command's output into lines. A wrapped table row is indented past its first columns. */
export function printed(text: string): Line[] {
  return paragraphs(text).map((line) => {
    // Two spaces end a column. Limit the indent to about half of a dialog on an 80-column screen.
    const [, first, rest = ''] = /^(.{0,35} {2})(\S.*)$/.exec(textOf(line)) ?? [];
    return first ? [{ ...span(first), gutter: true }, span(rest)] : line;
  });
}

export function textOf(line: Line): string {
  return line.map(({ text }) => text).join('');
}

export function ansiOf(line: Line): string {
  const styled = ({ text, tone }: Span): string =>
    `${TONES[tone].map((code) => `\x1b[${code}m`).join('')}${text}\x1b[0m`;
  return line.map((part) => (part.tone === 'plain' ? part.text : styled(part))).join('');
}

export function styleOf(tone: Tone): Style {
  return applyCodes({ fg: 0, bg: 0 }, TONES[tone].join(';'));
}

export function lineWidth(line: Line): number {
  return line.reduce((width, { text }) => width + widthOf(text), 0);
}

export function dotted(...parts: (Span | null | undefined | false | '')[]): Line {
  return parts.flatMap((part) => (part ? [span(' · ', 'dim'), part] : [])).slice(1);
}

export function clip(line: Line, width: number): Line {
  const cut = lineWidth(line) > width;
  const clipped: Line = [];
  let room = cut ? width - 1 : width;
  for (const { text, tone } of width > 0 ? line : []) {
    let kept = '';
    for (const cluster of clusters(text)) {
      room -= widthOf(cluster);
      if (room < 0) return [...clipped, { text: `${kept}…`, tone }];
      kept += glyph(cluster);
    }
    clipped.push({ text: kept, tone });
  }
  return clipped;
}

/** Cuts the middle out of a name, since agents of one role differ only at the end, and keeps it unlike the `others`. */
export function shortName(name: string, width: number, others: string[] = []): string {
  if (name.length <= width || width < 3) return name;
  const cut = (text: string, tail: number): string =>
    text.length <= width ? text : `${text.slice(0, width - 1 - tail)}…${text.slice(text.length - tail)}`;
  const least = Math.min(width - 2, /-\d+$/.exec(name)?.[0].length ?? 0);
  const tails = Array.from({ length: width - least }, (_, index) => least + index);
  const isDistinct = (tail: number): boolean =>
    others.every((other) => other === name || cut(other, tail) !== cut(name, tail));
  return cut(name, tails.find(isDistinct) ?? width >> 1);
}

/** Lays out `left` and `right` at the two ends of exactly `width` columns. `left` is cut first. */
export function spread(left: Line, right: Line, width: number, gap: Span = span(' ')): Line {
  const end = clip(right, width);
  const room = width - lineWidth(end);
  const start = clip(left, end.length > 0 ? room - 1 : room);
  return [...start, { ...gap, text: gap.text.repeat(Math.max(0, room - lineWidth(start))) }, ...end];
}

export function column(text: string, width: number, tone: Tone = 'plain'): Line {
  return spread([span(text, tone)], [], width);
}

/** Wraps a text, after spaces if possible. No character is dropped, so the pieces add up to the text. */
export function wrapText(text: string, width: number): string[] {
  if (widthOf(text) <= width) return [text];
  const pieces: string[] = [];
  let piece = '';
  let used = 0;
  for (const cluster of clusters(text)) {
    const needed = widthOf(cluster);
    while (used + needed > width && piece) {
      const end = piece.trimStart().includes(' ') ? piece.lastIndexOf(' ') + 1 : piece.length;
      pieces.push(piece.slice(0, end));
      piece = piece.slice(end);
      used = widthOf(piece);
    }
    piece += cluster;
    used += needed;
  }
  return [...pieces, piece];
}

export function wrap(line: Line, width: number): Line[] {
  const [first, ...rest] = line;
  const indent = first?.gutter ? widthOf(first.text) : 0;
  if (first && indent > 0 && indent * 2 < width) {
    return wrap(rest, width - indent).map((part, index) => [index === 0 ? first : span(' '.repeat(indent)), ...part]);
  }
  const pieces = wrapText(textOf(line), width);
  if (pieces.length === 1) return [line];
  let start = 0;
  return pieces.map((piece) => {
    let offset = -start;
    start += piece.length;
    return line.flatMap(({ text, tone }) => {
      const part = text.slice(Math.max(0, -offset), Math.max(0, piece.length - offset));
      offset += text.length;
      return part ? [{ text: part, tone }] : [];
    });
  });
}

const wrapped = new WeakMap<Line[], { width: number; lines: Line[] }>();

/** Wraps a document, and caches the result, since a long diff is scrolled far more often than it changes. */
export function wrapAll(document: Line[], width: number): Line[] {
  const known = wrapped.get(document);
  if (known?.width === width) return known.lines;
  const lines = document.flatMap((line) => wrap(line, width));
  wrapped.set(document, { width, lines });
  return lines;
}

export function clamp(value: number, lowest: number, highest: number): number {
  return Math.max(lowest, Math.min(value, highest));
}
