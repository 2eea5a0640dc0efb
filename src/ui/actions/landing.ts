import type { Input } from '../../protocol/commands.ts';
import { heldLines } from '../../protocol/held.ts';
import { type Landing, LandMethod } from '../../protocol/landing.ts';
import { unacceptedText } from '../../protocol/landing-text.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { count } from '../../protocol/text.ts';
import { type Draft, draftOf } from '../draft.ts';
import { keyOf } from '../keymap.ts';
import { span } from '../lines.ts';
import { selectAgent, selectedGoal } from '../selection.ts';
import type { Prompt } from '../store.ts';
import { openEditor } from './editing.ts';
import { closeReview, openReview, reloadReview } from './review.ts';
import { amend, confirm, notify, pick, report, tell, type Ui } from './ui.ts';

/** Returns a handler that runs `action` on the goal under review, or else on the selected goal. */
export function onFinishedGoal(action: (ui: Ui, id: string) => Promise<void> | void): (ui: Ui) => Promise<void> | void {
  return (ui) => {
    const state = ui.store.getState();
    const id = state.review?.changes.goal ?? selectedGoal(state)?.id;
    if (!id) throw new Refusal('no-goal', 'This row belongs to no goal. Select an agent that has a task.');
    return action(ui, id);
  };
}

/** Handles the `land` key: first opens the goal's review, and from there asks for the commit message. */
export async function stepToLanding(ui: Ui, id: string): Promise<void> {
  const { review } = ui.store.getState();
  await (review?.changes.id === id ? promptLanding(ui, { id, plan: await shownPlan(ui, id) }) : openReview(ui, id));
}

/** The plan of the change that the review shows, so that nothing else is landed or pushed. */
export async function shownPlan(ui: Ui, id: string): Promise<string | undefined> {
  const { review } = ui.store.getState();
  if (review?.changes.id !== id) return undefined;
  const { plan, commit } = review.landing ?? (await ui.supervisor.call('landing', { id })).data;
  if (commit === review.changes.to) return plan;
  await reloadReview(ui);
  throw new Refusal('plan-changed', `${id} has changed since it was shown. This is the new version.`);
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
      closeReview(ui);
      const call = ui.supervisor.call('land', { ...order, plan, method: landing.method, message: draft.text });
      tell(ui, (await meanwhile(ui, 'Landing…', call)).text);
    },
  };
  const edit = async (): Promise<void> =>
    openEditor(ui, prompt, atSubject(order.message ?? (landing.message || landing.title)));
  const unsent = ui.store.getState().view.tasks.find((task) => task.id === id)?.pendingComments;
  const doubt = [unacceptedText(landing), unsent && `You have ${count(unsent, 'comment')} that you have not sent.`]
    .filter(Boolean)
    .join(' ');
  return doubt ? confirm(ui, `Land ${id} anyway?`, doubt, edit) : edit();
}

/**
 * Asks which file to add to a goal, among those kept out of its commits (such as secrets). A failed
 * goal has no landing preview, so its list comes from the team's state.
 */
export function pickHeldFile(ui: Ui, id: string): void {
  const held =
    ui.store.getState().review?.landing?.held ??
    ui.store.getState().view.tasks.find((task) => task.id === id)?.held ??
    [];
  const letIn = async (file: string): Promise<void> => {
    closeReview(ui);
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

export async function tryInPane(ui: Ui, order: Input<'try'>): Promise<void> {
  closeReview(ui);
  let isAwaited = false;
  const call = ui.supervisor.call('try', order).finally(() => {
    // Any key clears the notice.
    isAwaited = ui.store.getState().notice !== null;
  });
  const { id, name, port } = (await meanwhile(ui, `Preparing a checkout of ${order.id}…`, call)).data;
  const state = ui.store.getState();
  // Setup can take minutes. If the operator has gone on to something else, their keys must not reach a shell.
  const takesKeys = isAwaited && !state.typing && state.dialogs.length === 0 && !state.review;
  if (!state.typing) ui.store.setState({ ...selectAgent(state, name), typing: takesKeys });
  const next = takesKeys ? `${keyOf(state.keymap, 'leave-pane')} leaves ${name}.` : `${name} is ready.`;
  notify(ui, `${next} When it exits, your edits join ${id}. PORT=${port}`);
}

function atSubject(message: string): Draft {
  const { text } = draftOf(message);
  return { text, caret: `${text}\n`.indexOf('\n') };
}

export function meanwhile<Value>(ui: Ui, notice: string, work: Promise<Value>): Promise<Value> {
  notify(ui, notice, 'plain');
  return work.finally(() => ui.store.setState({ notice: null }));
}
