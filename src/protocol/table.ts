import stringWidth from 'string-width';
import { plain } from './text.ts';

export function table(headings: string[], rows: string[][], empty: string): string {
  if (rows.length === 0) return empty;
  const lines = [headings, ...rows].map((row) => row.map((cell) => plain(cell).replace(/\s+/g, ' ')));
  // The last column needs no padding. It is often free text, which is slow to measure.
  const widths = headings
    .slice(0, -1)
    .map((_, column) => lines.reduce((most, row) => Math.max(most, stringWidth(row[column] ?? '')), 0));
  const pad = (cell: string, column: number): string =>
    column < widths.length ? cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell)) : cell;
  return lines.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

export function clock(at: number): string {
  return new Date(at).toTimeString().slice(0, 8);
}
