import type { Point } from '../protocol/panes.ts';
import { plain } from '../protocol/text.ts';
import { clusters, widthOf } from '../terminal/glyphs.ts';
import { wrapText } from './lines.ts';

export type Draft = { text: string; caret: number };

/** The maximum number of code units to scan for the next grapheme cluster when the caret moves. */
const LONGEST_CLUSTER = 64;

type Motion = (draft: Draft) => number;

const left: Motion = ({ text, caret }) =>
  caret - (clusters(text.slice(Math.max(0, caret - LONGEST_CLUSTER), caret)).at(-1)?.length ?? 0);
const right: Motion = ({ text, caret }) =>
  caret + (clusters(text.slice(caret, caret + LONGEST_CLUSTER))[0]?.length ?? 0);
const lineStart: Motion = ({ text, caret }) => text.slice(0, caret).lastIndexOf('\n') + 1;
const lineEnd: Motion = ({ text, caret }) => `${text}\n`.indexOf('\n', caret);
const wordRight: Motion = ({ text, caret }) => caret + (/^\s*\S*/.exec(text.slice(caret))?.[0].length ?? 0);
const wordLeft: Motion = ({ text, caret }) => {
  const before = text.slice(0, caret).trimEnd();
  return Math.max(before.lastIndexOf(' '), before.lastIndexOf('\n')) + 1;
};

/** The cursor keys of readline and of macOS text fields. */
const MOVES: Record<string, Motion> = {
  left,
  'ctrl+b': left,
  right,
  'ctrl+f': right,
  home: lineStart,
  'ctrl+a': lineStart,
  end: lineEnd,
  'ctrl+e': lineEnd,
  'alt+b': wordLeft,
  'alt+left': wordLeft,
  'ctrl+left': wordLeft,
  'alt+f': wordRight,
  'alt+right': wordRight,
  'ctrl+right': wordRight,
};
const DELETIONS: Record<string, Motion> = {
  backspace: left,
  'shift+backspace': left,
  'ctrl+h': left,
  delete: right,
  'ctrl+d': right,
  'ctrl+w': wordLeft,
  'alt+backspace': wordLeft,
  'ctrl+backspace': wordLeft,
  'alt+d': wordRight,
  'ctrl+u': lineStart,
  'ctrl+k': lineEnd,
};

export function draftOf(text: string): Draft {
  return insert({ text: '', caret: 0 }, text);
}

export function insert({ text, caret }: Draft, addition: string): Draft {
  const added = plain(addition.replace(/\r\n?/g, '\n'));
  return { text: text.slice(0, caret) + added + text.slice(caret), caret: caret + added.length };
}

export function edit(draft: Draft, key: string): Draft {
  if (key === 'space' || [...key].length === 1) return insert(draft, key === 'space' ? ' ' : key);
  const target = DELETIONS[key]?.(draft);
  if (target === undefined) return { ...draft, caret: MOVES[key]?.(draft) ?? draft.caret };
  const start = Math.min(target, draft.caret);
  return { text: draft.text.slice(0, start) + draft.text.slice(Math.max(target, draft.caret)), caret: start };
}

type Row = { text: string; start: number };
type Laid = { width: number; rows: Row[]; caret: Point };

const laidOut = new WeakMap<Draft, Laid>();

/** Wraps a draft to a width, and locates its caret. The last column is kept free for the caret. */
export function layOut(draft: Draft, width: number): Laid {
  const known = laidOut.get(draft);
  if (known?.width === width) return known;
  const { text, caret } = draft;
  const rows: Row[] = [];
  let start = 0;
  for (const line of text.split('\n')) {
    for (const piece of wrapText(line, width - 1)) {
      rows.push({ text: piece, start });
      start += piece.length;
    }
    start++;
  }
  const y = rows.findLastIndex((row) => row.start <= caret);
  const laid = { width, rows, caret: { x: widthOf(text.slice(rows[y]?.start, caret)), y } };
  laidOut.set(draft, laid);
  return laid;
}

export function moveRow(draft: Draft, width: number, step: 1 | -1): Draft | null {
  const { rows, caret } = layOut(draft, width);
  const row = rows[caret.y + step];
  if (!row) return null;
  const continues = rows[caret.y + step + 1]?.start === row.start + row.text.length;
  let before = '';
  for (const cluster of clusters(row.text).slice(0, continues ? -1 : undefined)) {
    if (widthOf(before + cluster) > caret.x) break;
    before += cluster;
  }
  return { ...draft, caret: row.start + before.length };
}
