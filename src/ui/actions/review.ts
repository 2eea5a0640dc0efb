// Opening the review screen, and keeping it up to date.
import { codeOf, Refusal } from '../../protocol/refusal.ts';
import type { Changes } from '../../protocol/review.ts';
import type { View } from '../../protocol/view.ts';
import { fileOf, notesOn, OVERVIEW, type Review, rowsOf } from '../review/review.ts';
import type { Row } from '../review/rows.ts';
import { topOf } from '../review/screen.ts';
import { FileText } from '../review/text.ts';
import { attempt, type Ui } from './ui.ts';

export const USUAL_CONTEXT = 3;

/** Opens the review of a task: on its overview, or on its first file. After a send-back it shows what is new. */
export async function openReview(ui: Ui, id: string, start: 'overview' | 'files' = 'overview'): Promise<void> {
  const sinceReview = ui.store.getState().view.tasks.find((task) => task.id === id)?.wasSentBack ?? false;
  const asked = fetchChanges(ui, id, sinceReview);
  // This loads while the supervisor works.
  if (start === 'files') ui.highlighter();
  const changes = await asked;
  if (ui.store.getState().typing) return;
  const place = { index: OVERVIEW, text: null, cursor: 0, top: 0, anchor: null, opened: [] };
  ui.store.setState({
    review: { changes, landing: null, isLoading: false, context: USUAL_CONTEXT, split: null, ...place },
    search: '',
  });
  if (start === 'files' && changes.files.length > 0) await showFile(ui, 0);
  await completeReview(ui, changes);
}

async function fetchChanges(ui: Ui, id: string, sinceReview: boolean, full?: true): Promise<Changes> {
  try {
    return (await ui.supervisor.call('changes', { id, sinceReview, full })).data;
  } catch (error) {
    if (sinceReview && codeOf(error) === 'not-sent-back') return fetchChanges(ui, id, false, full);
    throw error;
  }
}

/** Adds what is slow to work out for a large change: the counts of lines, and what landing would do. */
async function completeReview(ui: Ui, changes: Changes): Promise<void> {
  const { id, to, isPartial, sinceReview } = changes;
  const isShown = (): boolean => ui.store.getState().review?.changes.to === to;
  const full = isPartial && (await fetchChanges(ui, id, sinceReview, true));
  if (full && ui.store.getState().review?.changes === changes) await takeChanges(ui, full);
  const task = ui.store.getState().view.tasks.find((each) => each.id === id);
  if (!isShown() || !to || (task && (task.parent || task.state !== 'done' || task.landed))) return;
  const { data: landing } = await ui.supervisor.call('landing', { id });
  if (isShown() && landing.commit === to) updateReview(ui, { landing });
}

/** Reads the change again, and keeps the cursor where it is. */
export async function reloadReview(ui: Ui, sinceReview = currentReview(ui).changes.sinceReview): Promise<void> {
  const { id, files, isPartial } = currentReview(ui).changes;
  const changes = await fetchChanges(ui, id, sinceReview, (!isPartial && files.length > 0) || undefined);
  if (ui.store.getState().review?.changes.id !== id) return;
  await takeChanges(ui, changes);
  if (!ui.store.getState().review?.landing) attempt(ui, () => completeReview(ui, changes));
}

async function takeChanges(ui: Ui, changes: Changes): Promise<void> {
  const shown = fileOf(currentReview(ui));
  const file = changes.files.find(({ path }) => path === shown?.path);
  const isSame = file?.before === shown?.before && file?.after === shown?.after;
  const text = !file ? null : isSame ? currentReview(ui).text : currentReview(ui).text && (await readFile(ui, file));
  const { review } = ui.store.getState();
  if (!review) return;
  // The operator has turned to another file meanwhile.
  if (fileOf(review) !== shown) return takeChanges(ui, changes);
  const index = file ? changes.files.indexOf(file) : OVERVIEW;
  const landing = review.landing?.commit === changes.to ? review.landing : null;
  rearrange(ui, { changes, index, text, landing, ...(shown && !file && { top: 0 }) });
}

/** Reloads the review when its task has moved on. It waits while a dialog is open, which may be about its lines. */
export function reviewFollower(ui: Ui): () => void {
  const stampOf = ({ tasks }: View, id: string): string => {
    const task = tasks.find((each) => each.id === id);
    return JSON.stringify([task?.state, task?.commit, task?.landed, task?.proof, task?.gates, task?.pendingComments]);
  };
  let seen: { id: string; stamp: string } | null = null;
  return () => {
    const { review, view, dialogs, connected } = ui.store.getState();
    if (review && (dialogs.length > 0 || review.isLoading || !connected)) return;
    const before = seen;
    seen = review && { id: review.changes.id, stamp: stampOf(view, review.changes.id) };
    if (seen && before?.id === seen.id && before.stamp !== seen.stamp) attempt(ui, () => reloadReview(ui));
  };
}

export function currentReview(ui: Ui): Review {
  const { review } = ui.store.getState();
  if (!review) throw new Refusal('no-review', 'No review is open.');
  return review;
}

export function closeReview(ui: Ui): void {
  ui.store.setState({ review: null });
}

export function updateReview(ui: Ui, change: Partial<Review>): void {
  const state = ui.store.getState();
  if (!state.review) return;
  const review = { ...state.review, ...change };
  ui.store.setState({ review: { ...review, top: topOf(state, review) } });
}

/** Makes a change that adds or removes rows. The cursor stays on its line of code, and at its height. */
export function rearrange(ui: Ui, change: Partial<Review>): void {
  const state = ui.store.getState();
  const review = currentReview(ui);
  if (review.index === OVERVIEW || change.index === OVERVIEW) {
    updateReview(ui, change);
    return;
  }
  const lineOf = (row: Row): number | null => (row.type === 'code' ? row.now : row.type === 'gap' ? row.start : null);
  const before = rowsOf(state, review);
  const from = before.findLastIndex((row, index) => index <= review.cursor && lineOf(row) !== null);
  const line = before[from] ? (lineOf(before[from]) ?? 0) : -1;
  const rows = rowsOf(state, { ...review, ...change });
  const found = rows.findLastIndex((row) => (lineOf(row) ?? Infinity) <= line);
  const cursor = Math.max(0, Math.min(found + review.cursor - from, rows.length - 1));
  updateReview(ui, { top: Math.max(0, review.top + cursor - review.cursor), cursor, anchor: null, ...change });
}

/** Turns to a file's first changed line, or to the overview. A folded file is read only if it has a note, or `unfold` is set. */
export async function showFile(ui: Ui, index: number, unfold = false): Promise<void> {
  const { changes } = currentReview(ui);
  const file = changes.files[index];
  const isText = file && file.folded !== 'binary' && file.folded !== 'submodule';
  const place = { index, text: null, cursor: 0, top: 0, anchor: null, opened: [] };
  if (!isText || (file.folded && !unfold && notesOn(changes, file).length === 0)) return updateReview(ui, place);
  updateReview(ui, { isLoading: true });
  let text: FileText | null = null;
  try {
    text = await readFile(ui, file);
  } finally {
    const state = ui.store.getState();
    const now = state.review?.changes.files.findIndex(({ path }) => path === file.path) ?? index;
    const rows = state.review && text ? rowsOf(state, { ...state.review, ...place, index: now, text }) : [];
    const cursor = Math.max(
      0,
      rows.findIndex((row) => row.type === 'code' && row.hunk),
    );
    updateReview(ui, { ...place, index: now, text, cursor, isLoading: false });
  }
}

async function readFile(ui: Ui, { path, before, after }: Changes['files'][number]): Promise<FileText> {
  const asked = ui.diffFile(before, after);
  const highlighter = ui.highlighter();
  return new FileText(path, await asked, highlighter);
}
