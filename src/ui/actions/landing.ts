import type { Input } from '../../protocol/commands.ts';
import { heldLines } from '../../protocol/held.ts';
import { type Landing, LandMethod } from '../../protocol/landing.ts';
import { landingLines, unacceptedText } from '../../protocol/landing-text.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { count } from '../../protocol/text.ts';
import { dialogRoom } from '../content/dialogs.ts';
import { exact } from '../content/documents.ts';
import { type Draft, draftOf } from '../draft.ts';
import { keyOf } from '../keymap.ts';
import { type Line, span, textOf, wrapAll } from '../lines.ts';
import { selectAgent, selectedGoal } from '../selection.ts';
import type { Prompt, Reader } from '../store.ts';
import { openEditor } from './editing.ts';
import { amend, confirm, dismiss, pick, present, report, tell, type Ui } from './ui.ts';

/** The dialog that previews a finished goal before it is merged, or null if it is not on top. */
export function openLanding(ui: Ui): (Reader & { goal: string }) | null {
  const dialog = ui.store.getState().dialogs.at(-1);
  return dialog?.type === 'reader' && dialog.goal ? { ...dialog, goal: dialog.goal } : null;
}

/** Returns a handler that runs `action` on the goal being previewed or, if no dialog is open, on the selected goal. */
export function onFinishedGoal(action: (ui: Ui, id: string) => Promise<void> | void): (ui: Ui) => Promise<void> | void {
  return (ui) => {
    const state = ui.store.getState();
    const id = state.dialogs.length > 0 ? openLanding(ui)?.goal : selectedGoal(state)?.id;
    if (!id && state.dialogs.length === 0)
      throw new Refusal('no-goal', 'This row belongs to no goal. Select a finished goal.');
    return id ? action(ui, id) : undefined;
  };
}

export async function showLanding(ui: Ui, id: string): Promise<void> {
  const { data } = await ui.supervisor.call('landing', { id });
  const facts = landingLines(data).map((line): Line => {
    const [label, ...rest] = line.map(({ text, tone }) => span(text, tone));
    return label ? [rest.length > 0 ? { ...label, gutter: true } : label, ...rest] : [];
  });
  const document = [...facts, [], ...exact(data.diff.replaceAll('\r\n', '\n'))];
  present(ui, { type: 'reader', title: `Landing of ${id}`, goal: id, shown: data, document, scroll: 0, match: -1 });
}

/** Handles the `land` (merge) key: first previews the goal's changes, then asks for the commit message. */
export function stepToLanding(ui: Ui, id: string): Promise<void> {
  const view = openLanding(ui);
  return view ? promptLanding(ui, { id, plan: view.shown?.plan }) : showLanding(ui, id);
}

export async function promptLanding(ui: Ui, order: Input<'land'>): Promise<void> {
  const planned = async (method?: LandMethod): Promise<Landing> =>
    (await ui.supervisor.call('landing', { id: order.id, method })).data;
  let landing = await planned(order.method);
  const { id, onto } = landing;
  const plan = order.plan ?? landing.plan;
  const prompt: Prompt = {
    title: `Land ${id}: the commit message`,
    placeholder: 'What does this change, and why?',
    history: 'landing',
    footnotes: () => [
      [
        span('Method  ', 'dim'),
        span(`${landing.method}  `, 'accent'),
        span(keyOf(ui.store.getState().keymap, 'land-method'), 'key'),
        span(`  ${count(landing.subjects.length, 'commit')} on ${onto}`, 'dim'),
        span(landing.subjects.length > 1 ? '; this is the last' : '', 'dim'),
      ],
      ...(landing.combined && !order.unchecked
        ? [[span("The project's check will first run again on the merged code.", 'dim')]]
        : []),
    ],
    async nextMethod() {
      const { options } = LandMethod;
      const before = landing.message;
      landing = await planned(options[(options.indexOf(landing.method) + 1) % options.length]);
      const editor = ui.store.getState().dialogs.at(-1);
      if (editor?.type !== 'editor' || editor.prompt !== prompt) return;
      // Replace the commit message only if the operator has not edited it.
      amend(ui, 'editor', { draft: editor.draft.text === before ? atSubject(landing.message) : editor.draft });
    },
    async submit({ draft }) {
      close(ui);
      const call = ui.supervisor.call('land', { ...order, plan, method: landing.method, message: draft.text });
      tell(ui, (await meanwhile(ui, 'Landing…', call)).text);
    },
  };
  const edit = async (): Promise<void> =>
    openEditor(ui, prompt, atSubject(order.message ?? (landing.message || landing.title)));
  const doubt = unacceptedText(landing);
  return doubt ? confirm(ui, `Land ${id} anyway?`, doubt, edit) : edit();
}

/**
 * Asks which file to add to a goal, among those kept out of its commits (such as secrets). A failed
 * goal has no landing preview, so its list comes from the team's state.
 */
export function pickHeldFile(ui: Ui, id: string): void {
  const held =
    openLanding(ui)?.shown?.held ?? ui.store.getState().view.tasks.find((task) => task.id === id)?.held ?? [];
  const letIn = async (file: string): Promise<void> => {
    close(ui);
    await report(ui, 'let-in', { id, file });
  };
  const choices = held.map((file) => {
    const [sentence = ''] = heldLines([file]);
    const text = `${sentence} Once the goal is landed and pushed, the file stays in git history for good.`;
    return { line: [span(sentence)], open: () => confirm(ui, `Let it into ${id}?`, text, () => letIn(file.path)) };
  });
  if (choices.length === 1) choices[0]?.open();
  else pick(ui, `Let a file into ${id}`, choices, { empty: `${id} has no held-back files.` });
}

export function promptSendBack(ui: Ui, id: string): void {
  openEditor(ui, {
    title: `Send ${id} back`,
    placeholder: 'What should be different?',
    history: 'amendment',
    footnotes: () => [[span('The agent resumes work, and the goal is checked and reviewed again.', 'dim')]],
    async submit({ draft: { text } }) {
      close(ui);
      await report(ui, 'amend', { id, text });
    },
  });
}

export async function tryInPane(ui: Ui, order: Input<'try'>): Promise<void> {
  close(ui);
  const { data, text } = await meanwhile(ui, `Preparing a checkout of ${order.id}…`, ui.supervisor.call('try', order));
  const state = ui.store.getState();
  // Select the new shell's pane, but do not focus it. Setup can take minutes, and by then the operator
  // may be typing something that must not reach a shell.
  if (!state.typing) ui.store.setState(selectAgent(state, data.name));
  tell(ui, text, 'good', `Trying ${order.id}`);
}

export function turnToFile(ui: Ui, reader: Reader, step: 1 | -1): void {
  const { width, height } = dialogRoom(ui.store.getState(), reader);
  const lines = wrapAll(reader.document, width);
  const last = Math.max(0, lines.length - height);
  const starts = lines.flatMap((line, index) =>
    textOf(line).startsWith('diff --git ') ? [Math.min(index, last)] : [],
  );
  const now = Math.min(reader.scroll, last);
  const scroll =
    step > 0 ? (starts.find((start) => start > now) ?? now) : (starts.findLast((start) => start < now) ?? 0);
  amend(ui, 'reader', { scroll });
}

function atSubject(message: string): Draft {
  const { text } = draftOf(message);
  return { text, caret: `${text}\n`.indexOf('\n') };
}

export function meanwhile<Value>(ui: Ui, notice: string, work: Promise<Value>): Promise<Value> {
  tell(ui, notice, 'plain');
  return work.finally(() => ui.store.setState({ notice: null }));
}

export function close(ui: Ui): void {
  if (openLanding(ui)) dismiss(ui);
}
