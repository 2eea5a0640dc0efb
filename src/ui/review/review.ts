// The state of the review screen, and what follows from it.
import type { Landing } from '../../protocol/landing.ts';
import type { Rect } from '../../protocol/panes.ts';
import type { ChangedFile, Changes, MarginNote } from '../../protocol/review.ts';
import { keyOf } from '../keymap.ts';
import { layoutOf } from '../layout.ts';
import { clamp, span, wrapAll } from '../lines.ts';
import type { UiState } from '../store.ts';
import { overview } from './overview.ts';
import { fileRows, type Row, type Shown } from './rows.ts';
import type { FileText } from './text.ts';

export type Review = Pick<Shown, 'context' | 'opened'> & {
  changes: Changes;
  landing: Landing | null;
  /** The file that is shown, or `OVERVIEW`. */
  index: number;
  /** Null while the file is folded. */
  text: FileText | null;
  /** Keys wait while a file is read, since they are meant for that file. */
  isLoading: boolean;
  /** The rows under the cursor, at the top of the screen, and at the other end of a selection. */
  cursor: number;
  top: number;
  anchor: number | null;
  /** Whether to show the two versions side by side. Null leaves it to the room that there is. */
  split: boolean | null;
};

export const OVERVIEW = -1;

/** The narrowest screen that has a file list, and the narrowest diff that is side by side unasked. */
const WIDTHS = { list: 110, split: 150, prose: 110 };

export function areasOf(state: UiState): { list: Rect | null; diff: Rect } {
  const { body } = layoutOf(state);
  const side = body.width >= WIDTHS.list ? clamp(Math.round(body.width * 0.21), 28, 44) : 0;
  return { list: side ? { ...body, width: side } : null, diff: { ...body, x: side, width: body.width - side } };
}

export function isSplit(state: UiState, { split, text }: Review): boolean {
  const hasBoth = text !== null && text.lines.old.length > 0 && text.lines.now.length > 0;
  return hasBoth && (split ?? areasOf(state).diff.width >= WIDTHS.split);
}

export function fileOf({ changes, index }: Review): ChangedFile | undefined {
  return changes.files[index];
}

/** What a viewed mark is saved as. A file that has changed again is no longer viewed. */
export function viewedKey({ goal }: Changes, { path, after }: ChangedFile): string {
  return `${goal} ${after?.slice(0, 12)} ${path}`;
}

export function notesOn({ notes }: Changes, { path }: ChangedFile): MarginNote[] {
  return notes.filter(({ file }) => file === path);
}

let cached: { inputs: unknown[]; rows: Row[] } | undefined;

export function rowsOf(state: UiState, review: Review): Row[] {
  const { changes, landing, index, text, context, opened } = review;
  const pull = state.view.tasks.find(({ id }) => id === changes.id)?.pull ?? null;
  const width = Math.min(WIDTHS.prose, areasOf(state).diff.width - 3);
  const inputs =
    index === OVERVIEW
      ? [changes, landing, pull, width]
      : [changes, index, text, context, opened, isSplit(state, review)];
  if (cached?.inputs.length === inputs.length && cached.inputs.every((input, at) => input === inputs[at]))
    return cached.rows;
  const file = fileOf(review);
  const rows = file
    ? rowsOfFile(state, review, file)
    : wrapAll(overview(changes, landing, pull), width).map((line): Row => ({ type: 'text', line }));
  cached = { inputs, rows };
  return rows;
}

function rowsOfFile(state: UiState, review: Review, file: ChangedFile): Row[] {
  const { text, changes } = review;
  const notes = notesOn(changes, file);
  const remark = (words: string | null | undefined): Row[] =>
    words ? [{ type: 'text', line: [span(words, 'dim')] }] : [];
  const mode = remark(file.remark && `The file is ${file.remark}.`);
  if (text && !text.isBinary) {
    const rows = fileRows(text, { ...review, isSplit: isSplit(state, review), notes });
    return [...mode, ...rows, ...remark(text.remark ?? (rows.length === 0 ? 'The file is empty.' : null))];
  }
  const why =
    file.folded === 'submodule'
      ? `The submodule goes from ${file.before ?? 'nothing'} to ${file.after ?? 'nothing'}.`
      : text || file.folded === 'binary'
        ? 'The file is binary.'
        : `${file.folded ? `A ${file.folded} file.` : 'Not read.'} Press ${keyOf(state.keymap, 'expand')} to show it.`;
  return [...remark(why), ...mode, ...notes.map((note): Row => ({ type: 'note', note }))];
}
