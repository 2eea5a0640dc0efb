import { MAX_TEXT_BYTES } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { byteLength } from '../../protocol/text.ts';
import { dialogRoom } from '../content/dialogs.ts';
import { type Draft, draftOf, edit, insert, moveRow } from '../draft.ts';
import type { Editor, Prompt } from '../store.ts';
import { amend, dismiss, present, type Ui } from './ui.ts';

const HISTORY_LENGTH = 50;

export function openEditor(ui: Ui, prompt: Prompt, text: string | Draft = ''): void {
  present(ui, {
    type: 'editor',
    prompt,
    draft: typeof text === 'string' ? draftOf(text) : text,
    refusal: null,
    snapshot: null,
    completing: null,
    recalled: null,
  });
}

/** Handles an editing key. Up on the first row, or Down on the last, recalls earlier texts. */
export function typeKey(ui: Ui, editor: Editor, key: string): void {
  if (key !== 'up' && key !== 'down') {
    rewrite(ui, editor, edit(editor.draft, key));
    return;
  }
  const step = key === 'up' ? -1 : 1;
  const state = ui.store.getState();
  const moved = moveRow(editor.draft, dialogRoom(state, editor).width, step);
  const history = state.history[editor.prompt.history ?? ''] ?? [];
  const { steps, unsent } = editor.recalled ?? { steps: 0, unsent: editor.draft.text };
  const text = [unsent, ...history.toReversed()][steps - step];
  if (editor.completing) complete(ui, editor, step);
  else if (moved) amend(ui, 'editor', { draft: moved });
  else if (text !== undefined) amend(ui, 'editor', { draft: draftOf(text), recalled: { steps: steps - step, unsent } });
  else if (step === 1) complete(ui, editor, step, false);
}

export function typeText(ui: Ui, editor: Editor, text: string): void {
  rewrite(ui, editor, insert(editor.draft, editor.prompt.history ? text : text.replace(/[\r\n]+/g, ' ')));
}

export function complete(ui: Ui, editor: Editor, step = 1, asked = true): void {
  const suggestions = editor.completing?.suggestions ?? editor.prompt.suggest?.(editor.draft.text, asked) ?? [];
  const index = ((editor.completing?.index ?? -1) + step + suggestions.length) % suggestions.length;
  const text = suggestions[index]?.text;
  if (text !== undefined)
    amend(ui, 'editor', { draft: draftOf(text), completing: suggestions.length > 1 ? { suggestions, index } : null });
}

/** Closes the editor at once, so that it cannot swallow the next key, and reopens it if the text is refused. */
export async function submit(ui: Ui, editor: Editor): Promise<void> {
  if (editor.prompt.history && !editor.prompt.mayBeEmpty && editor.draft.text.trim() === '') return;
  dismiss(ui);
  remember(ui, editor);
  try {
    await editor.prompt.submit(editor);
  } catch (error) {
    if (!(error instanceof Refusal) || ui.store.getState().typing) throw error;
    present(ui, { ...editor, refusal: error.message, completing: null, recalled: null });
  }
}

/** Closes the editor. Its text is saved in the history, where the Up key finds it. */
export function cancel(ui: Ui, editor: Editor): void {
  dismiss(ui);
  remember(ui, editor);
  editor.prompt.onChange?.('');
}

export async function writeElsewhere(ui: Ui, editor: Editor): Promise<void> {
  try {
    // Skip the length limit here: the temporary file is gone, so rejecting the text would lose it.
    const draft = draftOf((await ui.editElsewhere(editor.draft.text)).trimEnd());
    amend(ui, 'editor', { draft, completing: null, recalled: null });
    editor.prompt.onChange?.(draft.text);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    amend(ui, 'editor', { refusal: error.message });
  }
}

export function remember(ui: Pick<Ui, 'store'>, { prompt, draft }: Editor): void {
  const name = prompt.history;
  if (!name || draft.text.trim() === '') return;
  ui.store.setState(({ history }) => {
    const earlier = (history[name] ?? []).filter((text) => text !== draft.text);
    return { history: { ...history, [name]: [...earlier, draft.text].slice(-HISTORY_LENGTH) } };
  });
}

function rewrite(ui: Ui, editor: Editor, draft: Draft): void {
  if (draft.text.length > editor.draft.text.length && byteLength(draft.text) > MAX_TEXT_BYTES) {
    amend(ui, 'editor', {
      refusal: 'The text would exceed 256 KB. Put it in a file and give the path.',
    });
    return;
  }
  const changed = draft.text !== editor.draft.text;
  amend(ui, 'editor', { draft, completing: null, ...(changed && { recalled: null }) });
  if (changed) editor.prompt.onChange?.(draft.text);
}
