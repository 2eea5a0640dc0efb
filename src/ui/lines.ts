import { plain } from '../protocol/text.ts';
import { clusters, glyph, widthOf } from '../terminal/glyphs.ts';

/** What a piece of text means. components/row.tsx gives each its look. */
export type Tone =
  'plain' | 'strong' | 'dim' | 'accent' | 'key' | 'good' | 'warn' | 'bad' | 'focus' | 'alert' | 'alarm' | 'banner';

/** A line that begins with a `gutter` wraps clear of it. */
export type Span = { text: string; tone: Tone; gutter?: true };
export type Line = Span[];

export function span(text: string, tone: Tone = 'plain'): Span {
  return { text: plain(text).replaceAll('\n', ' '), tone };
}

/** A line for each line of the text. */
export function paragraphs(text: string, tone: Tone = 'plain'): Line[] {
  return plain(text)
    .split('\n')
    .map((line) => [{ text: line, tone }]);
}

/** Like `paragraphs`, for what a command printed: a row of a table wraps clear of its first columns. */
export function printed(text: string): Line[] {
  return paragraphs(text).map((line) => {
    // Two spaces part columns. A wider gutter would take more than half of a reader on 80 columns.
    const [, first, rest = ''] = /^(.{0,35} {2})(\S.*)$/.exec(textOf(line)) ?? [];
    return first ? [{ ...span(first), gutter: true }, span(rest)] : line;
  });
}

export function textOf(line: Line): string {
  return line.map(({ text }) => text).join('');
}

export function lineWidth(line: Line): number {
  return line.reduce((width, { text }) => width + widthOf(text), 0);
}

/** The parts that are there, with a dot between each two. */
export function dotted(...parts: (Span | null | undefined | false | '')[]): Line {
  return parts.flatMap((part) => (part ? [span(' · ', 'dim'), part] : [])).slice(1);
}

/** At most `width` columns of glyphs, ending in an ellipsis where something is cut. */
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

/** Exactly `width` columns: `left`, a gap, then `right`, which is the last to be cut. */
export function spread(left: Line, right: Line, width: number, gap: Span = span(' ')): Line {
  const end = clip(right, width);
  const room = width - lineWidth(end);
  const start = clip(left, end.length > 0 ? room - 1 : room);
  return [...start, { ...gap, text: gap.text.repeat(Math.max(0, room - lineWidth(start))) }, ...end];
}

export function column(text: string, width: number, tone: Tone = 'plain'): Line {
  return spread([span(text, tone)], [], width);
}

/** Breaks a text after spaces where it can. Joined again, the pieces are the text: nothing is dropped. */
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

/** Remembered for each document, since a long diff is scrolled far more often than it changes. */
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
