import { followLines, type Hunk, type MarginNote } from '../../protocol/review.ts';
import type { Line } from '../lines.ts';
import type { FileText } from './text.ts';

/**
 * A line of code, or two side by side. Indexes count from 0, and are null where a side has no line. `hunk` is set if
 * the line changed, and `pair` if the other side has a version of it.
 */
export type CodeRow = {
  type: 'code';
  old: number | null;
  now: number | null;
  hunk?: Hunk;
  pair?: [old: number, now: number];
};

/** What the cursor can be on. A `gap` stands for the new lines from `start` up to `end`, which are unchanged. */
export type Row =
  | CodeRow
  | { type: 'gap'; start: number; end: number }
  | { type: 'note'; note: MarginNote }
  | { type: 'text'; line: Line };

export type Shown = {
  context: number;
  /** Ranges of unchanged lines that the operator has opened. */
  opened: [start: number, end: number][];
  isSplit: boolean;
  notes: MarginNote[];
};

/** A hunk with more pairs of lines than this is matched up in order, without comparing them. */
const MAX_COMPARED = 900;

export function fileRows(text: FileText, { context, opened, isSplit, notes }: Shown): Row[] {
  const { hunks, lines } = text;
  const isShown = new Uint8Array(lines.now.length);
  const show = (start: number, end: number): unknown => isShown.fill(1, Math.max(0, start), end);
  for (const [, , start, count] of hunks) show(start - context, start + count + context);
  if (context === Infinity) show(0, Infinity);
  for (const [start, end] of opened) show(start, end);
  const rows: Row[] = [];
  const waiting = { old: new Map<number | null, Row[]>(), now: new Map<number | null, Row[]>() };
  for (const note of notes) {
    const side = note.old ? 'old' : 'now';
    const at = Math.min(note.endLine, lines[side].length) - 1;
    const { line, endLine } = note.old
      ? followLines(hunks, note.line, at + 1)
      : { line: Math.min(note.line, at + 1), endLine: at + 1 };
    if (at < 0) rows.push({ type: 'note', note });
    else {
      show(line - 1 - context, endLine + context);
      waiting[side].set(at, [...(waiting[side].get(at) ?? []), { type: 'note', note }]);
    }
  }
  const add = (row: CodeRow): void => {
    rows.push(row);
    if (notes.length > 0) rows.push(...(waiting.old.get(row.old) ?? []), ...(waiting.now.get(row.now) ?? []));
  };
  let [old, now] = [0, 0];
  const addUnchanged = (end: number): void => {
    while (now < end) {
      const next = isShown.indexOf(1, now);
      const hidden = Math.min(next === -1 ? end : next, end) - now;
      if (hidden > 1) rows.push({ type: 'gap', start: now, end: now + hidden });
      else add({ type: 'code', old, now });
      old += Math.max(1, hidden);
      now += Math.max(1, hidden);
    }
  };
  for (const hunk of hunks) {
    addUnchanged(hunk[2]);
    const pairs = pairsIn(text, hunk);
    const [oldEnd, nowEnd] = [old + hunk[1], now + hunk[3]];
    if (isSplit) {
      for (const [oldAt, nowAt] of [...pairs, [oldEnd, nowEnd] as const]) {
        while (old < oldAt || now < nowAt)
          add({ type: 'code', old: old < oldAt ? old++ : null, now: now < nowAt ? now++ : null, hunk });
        if (oldAt < oldEnd) add({ type: 'code', old: old++, now: now++, hunk, pair: [oldAt, nowAt] });
      }
    } else {
      for (let at = 0; old < oldEnd; old++)
        add({ type: 'code', old, now: null, hunk, pair: pairs[at]?.[0] === old ? pairs[at++] : undefined });
      for (let at = 0; now < nowEnd; now++)
        add({ type: 'code', old: null, now, hunk, pair: pairs[at]?.[1] === now ? pairs[at++] : undefined });
    }
  }
  addUnchanged(lines.now.length);
  return rows;
}

/** Matches each removed line with the added line that is most like it, keeping their order. */
function pairsIn({ lines }: FileText, [oldStart, oldCount, start, count]: Hunk): [number, number][] {
  if (oldCount === count || oldCount * count > MAX_COMPARED)
    return Array.from({ length: Math.min(oldCount, count) }, (_, index) => [oldStart + index, start + index]);
  const wordsOf = (line: string): Set<string> => new Set(line.slice(0, 400).match(/\w+|\S/g));
  const added = oldCount > 0 ? lines.now.slice(start, start + count).map(wordsOf) : [];
  const pairs: [number, number][] = [];
  let next = 0;
  for (const [index, line] of count > 0 ? lines.old.slice(oldStart, oldStart + oldCount).entries() : []) {
    const own = [...wordsOf(line)];
    const likeness = added
      .slice(next)
      .map((words) => (2 * own.filter((word) => words.has(word)).length) / (own.length + words.size || 1));
    const best = Math.max(0, ...likeness);
    if (best < 0.5) continue;
    next += likeness.indexOf(best) + 1;
    pairs.push([oldStart + index, start + next - 1]);
  }
  return pairs;
}
