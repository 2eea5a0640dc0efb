import { MARKDOWN_HEADING, scanMarkdown } from '../../protocol/markdown.ts';
import { plain } from '../../protocol/text.ts';
import { type Line, lineWidth, type Span, span, type Tone } from '../lines.ts';

const ITEM = /^(\s*)(?:[-*+]|(\d{1,9}[.)]))\s+(.*)/;
const QUOTE = /^\s*> ?(.*)/;
const TABLE_ROW = /^\s*\|.*\|\s*$/;
const TABLE_RULE = /^[\s|:-]+$/;

/** Code, bold text, emphasis and links. Underscores are left alone, since in an agent's text they are part of names. */
const INLINE =
  /(`{1,2})([^`].{0,500}?)\1|(?<![\w*/])\*\*([^\s*/.].{0,500}?)\*\*(?![\w/])|(?<![\w*/.])\*(\p{L}[^*\n]{0,200}?[^\s*/.])\*(?![\w*])|\[([^[\]]{1,200})\]\((https?:[^\s()]{1,500})\)/gu;

/** Renders an agent's Markdown. Line breaks are kept, and a link shows its target, so that no text is hidden. */
export function markdown(text: string): Line[] {
  const lines = plain(text).trimEnd().split('\n');
  const rendered = lines.map((): Line[] => [[]]);
  let done = 0;
  for (const { kind, start, end } of scanMarkdown(lines, 'message')) {
    if (start < done) continue;
    const line = lines[start] ?? '';
    done = end;
    if (kind === 'code') {
      const isClosed = end > start + 1 && /^\s*(```|~~~)/.test(lines[end - 1] ?? '');
      rendered.fill([], start, end);
      rendered[start] = lines
        .slice(start + 1, isClosed ? end - 1 : end)
        .map((code) => [gutter('│ '), span(code, 'accent')]);
    } else if (TABLE_ROW.test(line) && TABLE_RULE.test(lines[start + 1] ?? '')) {
      while (TABLE_ROW.test(lines[done] ?? '')) done++;
      rendered.fill([], start, done);
      rendered[start] = table(lines.slice(start, done).toSpliced(1, 1));
    } else rendered[start] = [kind === 'ruler' ? [span('─'.repeat(20), 'dim')] : lineOf(line)];
  }
  return rendered.flat();
}

function lineOf(line: string): Line {
  const heading = MARKDOWN_HEADING.exec(line)?.[2];
  if (heading !== undefined) return inline(heading, 'strong');
  const [, indent, number, item] = ITEM.exec(line) ?? [];
  if (item !== undefined) return [gutter(`${indent}${number ?? '•'} `), ...inline(item)];
  const quoted = QUOTE.exec(line)?.[1];
  return quoted === undefined ? inline(line) : [gutter('▎ '), ...inline(quoted)];
}

function inline(text: string, tone: Tone = 'plain'): Line {
  const line: Line = [];
  let done = 0;
  for (const { 0: whole, 2: code, 3: bold, 4: stressed, 5: label, 6: target, index } of text.matchAll(INLINE)) {
    line.push(span(text.slice(done, index), tone));
    if (code) line.push(span(code, 'accent'));
    else if (label) line.push(...inline(label, tone), span(` (${target})`, 'dim'));
    else line.push(...inline(bold ?? stressed ?? '', 'strong'));
    done = index + whole.length;
  }
  return [...line, span(text.slice(done), tone)].filter((part) => part.text);
}

function table(lines: string[]): Line[] {
  const rows = lines.map((line, index) =>
    line
      .trim()
      .slice(1, -1)
      .split(/(?<!\\)\|/)
      .map((cell) => inline(cell.trim().replaceAll('\\|', '|'), index === 0 ? 'strong' : 'plain')),
  );
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, lineWidth(cell));
  const padded = (cell: Line, column: number): Line => [
    ...cell,
    span(' '.repeat((widths[column] ?? 0) - lineWidth(cell) + 2)),
  ];
  return rows.map((row) => [...row.slice(0, -1).flatMap(padded), ...(row.at(-1) ?? [])]);
}

function gutter(text: string): Span {
  return { text, tone: 'dim', gutter: true };
}
