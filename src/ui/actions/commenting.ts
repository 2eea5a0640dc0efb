// What the operator does to a change in a review: comments, drops, edits and sending it back.
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { type ChangedFile, type MarginNote, placeText } from '../../protocol/review.ts';
import { count, headline } from '../../protocol/text.ts';
import { keyOf } from '../keymap.ts';
import { type Line, span } from '../lines.ts';
import { fileOf } from '../review/review.ts';
import type { CodeRow } from '../review/rows.ts';
import { openEditor } from './editing.ts';
import { closeReview, currentReview, reloadReview, updateReview } from './review.ts';
import { reviewRows, selectedRows } from './review-moving.ts';
import { confirm, report, tell, type Ui } from './ui.ts';

type Place = Pick<MarginNote, 'file' | 'line' | 'endLine' | 'old'>;

/** Comments on the selected lines, or on those of a note. On a comment that has not been sent, edits it. */
export function promptComment(ui: Ui): void {
  const file = shownFile(ui);
  const { changes, anchor } = currentReview(ui);
  const rows = selectedRows(ui);
  const note = anchor === null && rows[0]?.type === 'note' && rows[0].note.line > 0 ? rows[0].note : null;
  const code = rows.filter((row): row is CodeRow => row.type === 'code');
  const old = code.every(({ now }) => now === null);
  const lines = code.flatMap((row) => (old ? row.old : row.now) ?? []);
  if (!note && lines.length === 0) throw new Refusal('line-not-found', 'Move to a line of code to comment on it.');
  const place: Place = note ?? { file: file.path, line: (lines[0] ?? 0) + 1, endLine: (lines.at(-1) ?? 0) + 1, old };
  const replace = note?.comment && !note.comment.round ? note.comment.id : undefined;
  const input = { id: changes.id, lines: `${file.path}:${place.line}-${place.endLine}`, old: place.old, replace };
  const prompt = {
    title: `Comment on ${placeText(place)}`,
    placeholder: `What should change here? ${keyOf(ui.store.getState().keymap, 'amend')} sends all your comments later.`,
    history: 'comment',
    async submit({ draft: { text } }: { draft: { text: string } }) {
      await untilShown(
        ui,
        ui.supervisor.call('comment', { ...input, text, blob: (place.old ? file.before : file.after) ?? undefined }),
      );
    },
  };
  openEditor(ui, prompt, replace && note?.text);
}

/** Holds back the next keys until the screen shows the result of `work`, since they are meant for that screen. */
async function untilShown<Value>(ui: Ui, work: Promise<Value>): Promise<Value> {
  updateReview(ui, { isLoading: true });
  try {
    const value = await work;
    await reloadReview(ui);
    return value;
  } finally {
    updateReview(ui, { isLoading: false });
  }
}

/** Drops the hunk under the cursor from the goal, or deletes the comment there. */
export function dropHere(ui: Ui): void {
  const { changes, cursor } = currentReview(ui);
  const { path } = shownFile(ui);
  const row = reviewRows(ui)[cursor];
  const { id, round } = (row?.type === 'note' && row.note.comment) || {};
  if (id && !round) {
    const remove = async (): Promise<void> =>
      void (await untilShown(ui, ui.supervisor.call('uncomment', { id: changes.id, comment: id })));
    confirm(ui, `Delete ${id}?`, row?.type === 'note' ? headline(row.note.text, 300) : '', remove);
  } else if (row?.type === 'code' && row.hunk) {
    const [, removed, start, added] = row.hunk;
    confirmDrop(
      ui,
      'this hunk',
      `It adds ${count(added, 'line')} and removes ${removed}.`,
      `${path}:${added > 0 ? start + 1 : start}`,
    );
  } else throw new Refusal('line-not-found', 'Move to a changed line, or to a comment that you have not sent.');
}

export function dropFile(ui: Ui): void {
  const { path } = shownFile(ui);
  confirmDrop(ui, 'this file', `${headline(path, 200)} goes back to what it was.`, path);
}

function confirmDrop(ui: Ui, what: string, text: string, lines: string): void {
  const { id, sinceReview } = currentReview(ui).changes;
  const { before, after } = shownFile(ui);
  confirm(ui, `Drop ${what}?`, `${text} The goal is then checked again.`, async () => {
    const dropped = ui.supervisor.call('drop', { id, lines, sinceReview, blob: after ?? before ?? undefined });
    tell(ui, (await untilShown(ui, dropped)).text);
  });
}

export async function editFile(ui: Ui): Promise<void> {
  const { changes, cursor } = currentReview(ui);
  const input: Input<'edit'> = { id: changes.id, file: shownFile(ui).path };
  const row = reviewRows(ui).findLast(
    (each, at): each is CodeRow => at <= cursor && each.type === 'code' && each.now !== null,
  );
  const copy = await ui.supervisor.call('edit', input);
  try {
    await ui.editFile(copy.data.path, (row?.now ?? 0) + 1);
  } catch (error) {
    await ui.supervisor.call('edit', { ...input, discard: true });
    throw error;
  }
  tell(ui, (await untilShown(ui, ui.supervisor.call('edit', { ...input, save: true }))).text);
}

/** The one dialog for changing a goal's instructions, whether it is running or finished. */
export function promptSendBack(ui: Ui, id: string): void {
  const goal = ui.store.getState().view.tasks.find((task) => task.id === id);
  const { review } = ui.store.getState();
  const pending =
    review?.changes.notes.filter(({ comment }) => comment?.round === null).length ?? goal?.pendingComments ?? 0;
  const then =
    goal?.state === 'done'
      ? 'Work resumes, and the goal is checked and reviewed again.'
      : "The goal's agents are told now.";
  openEditor(ui, {
    title: `Send ${id} back${pending > 0 ? ` with ${count(pending, 'comment')}` : ''}`,
    placeholder: pending > 0 ? 'Anything to add? This can stay empty.' : 'What should be different?',
    history: 'amendment',
    mayBeEmpty: pending > 0,
    footnotes: (): Line[] => [[span(headline(goal?.title ?? '', 60), 'accent'), span(`  ${then}`, 'dim')]],
    async submit({ draft: { text } }) {
      await report(ui, 'amend', { id, ...(text.trim() && { text }) });
      closeReview(ui);
    },
  });
}

function shownFile(ui: Ui): ChangedFile {
  const file = fileOf(currentReview(ui));
  if (!file)
    throw new Refusal('no-file', `Turn to a file first, with ${keyOf(ui.store.getState().keymap, 'next-file')}.`);
  return file;
}
