import type { Mouse } from '../../protocol/panes.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isClick, wheelLines } from '../../terminal/decoder.ts';
import { contains } from '../../terminal/grid.ts';
import { exact } from '../content/documents.ts';
import { clamp, textOf } from '../lines.ts';
import { noteBody } from '../review/overview.ts';
import { areasOf, fileOf, isSplit, OVERVIEW, rowsOf, viewedKey } from '../review/review.ts';
import type { Row } from '../review/rows.ts';
import { fileLine, firstListed, roomForRows, rowsInView } from '../review/screen.ts';
import { currentReview, rearrange, showFile, USUAL_CONTEXT, updateReview } from './review.ts';
import { dismiss, pick, read, tell, type Ui } from './ui.ts';

/** How many unchanged lines one key opens at each end of a gap. */
const OPENED_LINES = 20;
const CONTEXTS = [0, USUAL_CONTEXT, 10, 30, Infinity];

export function reviewRows(ui: Ui): Row[] {
  return rowsOf(ui.store.getState(), currentReview(ui));
}

/** Moves the cursor. With `scrolls`, the page moves with it. One step past the end of a file turns to the next. */
export function moveInReview(ui: Ui, step: number, scrolls = false): Promise<void> | void {
  const { index, cursor, top, anchor, changes } = currentReview(ui);
  const { length } = reviewRows(ui);
  const last = Math.max(0, index === OVERVIEW ? length - roomForRows(ui.store.getState()) : length - 1);
  const from = index === OVERVIEW ? top : Math.min(cursor, last);
  const to = clamp(from + step, 0, last);
  if (to === from && step === 1 && anchor === null && index + 1 < changes.files.length) return showFile(ui, index + 1);
  updateReview(
    ui,
    index === OVERVIEW
      ? { top: to }
      : { cursor: to, top: scrolls ? clamp(top + step, 0, last - roomForRows(ui.store.getState()) + 1) : top },
  );
}

export function pageInReview(ui: Ui, direction: 1 | -1): Promise<void> | void {
  const shown = new Set(rowsInView(ui.store.getState(), currentReview(ui)).map(({ row }) => row));
  return moveInReview(ui, direction * Math.max(2, shown.size - 1), true);
}

export function turnFile(ui: Ui, step: 1 | -1): Promise<void> | void {
  const { index, changes } = currentReview(ui);
  if (index + step >= changes.files.length) return tell(ui, 'This is the last file.', 'plain');
  return showFile(ui, Math.max(OVERVIEW, index + step));
}

export function pickFile(ui: Ui): void {
  const state = ui.store.getState();
  const review = currentReview(ui);
  const width = Math.min(state.size.width - 4, 120);
  const choices = review.changes.files.map((file, index) => ({
    get line() {
      return fileLine(state, review, file, width);
    },
    words: file.path,
    open() {
      dismiss(ui);
      return showFile(ui, index);
    },
  }));
  pick(ui, 'Files', choices, { index: Math.max(0, review.index), empty: 'No file has changed.' });
}

/** Marks the file as viewed and turns to the next that is not, or takes the mark away. */
export function toggleViewed(ui: Ui): Promise<void> | void {
  const review = currentReview(ui);
  const { changes, index } = review;
  const file = fileOf(review);
  const viewed = new Set(ui.store.getState().viewed);
  const wasViewed = file && viewed.delete(viewedKey(changes, file));
  if (file && !wasViewed) viewed.add(viewedKey(changes, file));
  ui.store.setState({ viewed });
  if (wasViewed) return;
  const isLeft = changes.files.map((each) => !viewed.has(viewedKey(changes, each)));
  const next = isLeft.indexOf(true, index + 1);
  if (!isLeft.includes(true)) tell(ui, 'You have viewed every file.');
  return showFile(ui, next === -1 ? isLeft.indexOf(true) : next);
}

type Target = { isAt(row: Row, before: Row | undefined): boolean; files(): Promise<string[]> | string[]; none: string };

/** Goes to the next row of a kind, in this file or in the next that may have one, and on round the end. */
async function goTo(ui: Ui, step: 1 | -1, { isAt, files, none }: Target): Promise<void> {
  const land = (from: number): boolean => {
    const rows = reviewRows(ui);
    const isWanted = (row: Row, at: number): boolean => (at - from) * step > 0 && isAt(row, rows[at - 1]);
    const cursor = step === 1 ? rows.findIndex(isWanted) : rows.findLastIndex(isWanted);
    if (cursor !== -1) updateReview(ui, { cursor, top: Math.max(0, cursor - (roomForRows(ui.store.getState()) >> 2)) });
    return cursor !== -1;
  };
  const { index, cursor, changes } = currentReview(ui);
  if (index !== OVERVIEW && land(cursor)) return;
  const paths = new Set(await files());
  const all = changes.files.flatMap(({ path }, at) => (paths.has(path) ? at : []));
  const next = step === 1 ? (all.find((at) => at > index) ?? all[0]) : (all.findLast((at) => at < index) ?? all.at(-1));
  if (next === undefined && !(index !== OVERVIEW && land(-step * Infinity))) throw new Refusal('no-match', none);
  if (next === undefined) return;
  await showFile(ui, next);
  land(-step * Infinity);
}

export function goToNote(ui: Ui, step: 1 | -1): Promise<void> {
  const files = (): string[] => currentReview(ui).changes.notes.map(({ file }) => file);
  return goTo(ui, step, { isAt: ({ type }) => type === 'note', files, none: 'No line has a note.' });
}

export function goToHunk(ui: Ui, step: 1 | -1): Promise<void> {
  const hunkOf = (row: Row | undefined): unknown => (row?.type === 'code' ? row.hunk : undefined);
  return goTo(ui, step, {
    isAt: (row, before) => hunkOf(row) !== undefined && hunkOf(row) !== hunkOf(before) && before?.type !== 'note',
    files: () => currentReview(ui).changes.files.map(({ path }) => path),
    none: 'No file has changed.',
  });
}

export function findInReview(ui: Ui, step: 1 | -1): Promise<void> {
  const { search } = ui.store.getState();
  const { id, sinceReview } = currentReview(ui).changes;
  const wanted = search.toLowerCase();
  return goTo(ui, step, {
    isAt: (row) => textsOf(ui, row).some((text) => text.toLowerCase().includes(wanted)),
    files: async () =>
      (await ui.supervisor.call('changes', { id, sinceReview, search })).data.files.map(({ path }) => path),
    none: `No match for ${search}`,
  });
}

/** What a row says. A changed line that is side by side has two texts. */
function textsOf(ui: Ui, row: Row): string[] {
  const { text } = currentReview(ui);
  if (row.type === 'note') return [row.note.text];
  if (row.type !== 'code' || !text) return row.type === 'text' ? [textOf(row.line)] : [];
  const old = row.old !== null && row.hunk ? [text.line('old', row.old)] : [];
  return row.now === null ? old : [...old, text.line('now', row.now)];
}

export function selectedRows(ui: Ui): Row[] {
  const { cursor, anchor } = currentReview(ui);
  return reviewRows(ui).slice(Math.min(cursor, anchor ?? cursor), Math.max(cursor, anchor ?? cursor) + 1);
}

export function copyFromReview(ui: Ui): void {
  const rows = currentReview(ui).index === OVERVIEW ? reviewRows(ui) : selectedRows(ui);
  ui.copy(rows.flatMap((row) => textsOf(ui, row).slice(-1)).join('\n'));
  updateReview(ui, { anchor: null });
}

/** Shows more of the row under the cursor: a gap's lines, a folded file, or the whole of a long line or note. */
export function expand(ui: Ui): Promise<void> | void {
  const { index, text, cursor, opened } = currentReview(ui);
  const row = reviewRows(ui)[cursor];
  if (index === OVERVIEW) return turnFile(ui, 1);
  if (row?.type === 'note') return read(ui, 'Note', noteBody(row.note));
  if (!text) return showFile(ui, index, true);
  if (row?.type === 'code')
    return read(
      ui,
      `Line ${(row.now ?? row.old ?? 0) + 1}`,
      textsOf(ui, row).flatMap((line) => exact(line)),
    );
  if (row?.type !== 'gap') return;
  const { start, end } = row;
  const more: typeof opened = [];
  if (start > 0) more.push([start, start + OPENED_LINES]);
  if (start === 0 || end < text.lines.now.length) more.push([end - OPENED_LINES, end]);
  rearrange(ui, { opened: [...opened, ...more] });
}

export function changeContext(ui: Ui, step: 1 | -1): void {
  const context = CONTEXTS[CONTEXTS.indexOf(currentReview(ui).context) + step];
  if (context === undefined) return;
  rearrange(ui, { context, opened: [] });
  tell(ui, context === Infinity ? 'Showing whole files.' : `Showing ${context} lines around each change.`, 'plain');
}

export function toggleSplit(ui: Ui): void {
  rearrange(ui, { split: !isSplit(ui.store.getState(), currentReview(ui)) });
}

export function pointInReview(ui: Ui, mouse: Mouse): Promise<void> | void {
  const state = ui.store.getState();
  const review = currentReview(ui);
  const { list, diff } = areasOf(state);
  if (wheelLines(mouse)) return moveInReview(ui, wheelLines(mouse), true);
  if (!isClick(mouse) || mouse.y <= diff.y) return;
  const index = list && contains(list, mouse) ? firstListed(review, list) + mouse.y - list.y - 1 : null;
  if (index !== null) return index < review.changes.files.length ? showFile(ui, index) : undefined;
  updateReview(ui, { cursor: rowsInView(state, review)[mouse.y - diff.y - 1]?.row ?? review.cursor });
}
