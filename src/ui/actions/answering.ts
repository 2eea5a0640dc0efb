import type { Decision } from '../../protocol/decision.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { count, headline } from '../../protocol/text.ts';
import type { ActionName } from '../bindings.ts';
import { isOpenQuestion, kindOf, needDocument, numberedOptions } from '../content/documents.ts';
import { answersTo, stageScroll } from '../content/stage.ts';
import { span } from '../lines.ts';
import { listOf, type Need, needsOf } from '../selection.ts';
import { openEditor } from './editing.ts';
import { showLanding } from './landing.ts';
import { enterPane } from './opening.ts';
import { promptMail } from './prompts.ts';
import { confirm, read, report, tell, type Ui } from './ui.ts';

/**
 * Answer keys are ignored for this long after the selection jumps to another request, so that a late or repeating key
 * cannot answer an unread request. The time must exceed both human reaction time and the key-repeat delay.
 */
export const SETTLE_MS = 700;

export async function answerWith(ui: Ui, action: ActionName, choice: string): Promise<void> {
  const decision = offering(ui, action)?.decision;
  if (decision) await choose(ui, decision, choice);
}

/** Returns a function that answers with the option numbered `key`, or null if there is none. */
export function optionFor(ui: Ui, key: string): (() => Promise<void>) | null {
  const { decision } = listOf(ui.store.getState(), 'needs').item ?? {};
  const option = decision && /^[1-9]$/.test(key) && numberedOptions(decision)[Number(key) - 1];
  if (!option) return null;
  return () => {
    requireSettled(ui);
    return choose(ui, decision, option);
  };
}

export function reply(ui: Ui): void {
  const { decision, note } = offering(ui, 'reply') ?? {};
  if (note) promptMail(ui, { to: note.from, replyTo: note.id });
  if (!decision) return;
  const refusing = decision.kind === 'permission';
  const [title, placeholder] = refusing
    ? [`No to ${decision.agent}, because`, 'What should it do instead?']
    : decision.subject.type === 'hold'
      ? [`Comment on the plan for ${decision.task}`, 'What should change in the plan? You will see the new version.']
      : [`Answer ${decision.agent}`, 'Your answer'];
  openEditor(ui, {
    title,
    placeholder,
    history: 'answer',
    footnotes: () => [[span(headline(decision.text, 400), 'dim')]],
    // Prefix a one-word reason for refusing with "No:". Alone, "project" would mean "allow for the whole project".
    submit: ({ draft: { text } }) => send(ui, decision, refusing && !/\s/.test(text.trim()) ? `No: ${text}` : text),
  });
}

/** Handles Enter in the "Needs you" list of pending requests. Enter never approves a request. */
export async function openNeed(ui: Ui): Promise<void> {
  const state = ui.store.getState();
  const need = listOf(state, 'needs').item;
  if (!need) return;
  const { decision } = need;
  if (!decision) {
    requireSettled(ui);
    await ui.supervisor.call('inbox', { id: need.id });
  } else if (decision.subject.type === 'pane' && decision.agent) enterPane(ui, decision.agent);
  else if (decision.kind === 'landing' && decision.task) await showLanding(ui, decision.task);
  else if (isOpenQuestion(decision)) reply(ui);
  else read(ui, kindOf(decision), needDocument(need).slice(1));
}

export function goToLongestWaiting(ui: Ui): void {
  const { view, selected, filters } = ui.store.getState();
  const [need] = needsOf(view);
  if (!need) tell(ui, 'Nothing waits for you.', 'plain');
  else
    ui.store.setState({
      focus: 'needs',
      selected: { ...selected, needs: need.id },
      filters: { ...filters, needs: '' },
      scroll: 0,
      slidAt: 0,
    });
}

function offering(ui: Ui, action: ActionName): Need | null {
  const state = ui.store.getState();
  const need = listOf(state, 'needs').item;
  if (!need || !answersTo(need, state).some(([offered]) => offered === action)) return null;
  requireSettled(ui);
  return need;
}

/** Refuses an answer just after the selection moved. Each refusal restarts the delay, so a held key answers once. */
function requireSettled(ui: Ui): void {
  if (Date.now() - ui.store.getState().slidAt >= SETTLE_MS) return;
  ui.store.setState({ slidAt: Date.now() });
  throw new Refusal('too-soon', 'This item just appeared, so your key was ignored. Read it, then press again.');
}

async function choose(ui: Ui, decision: Decision, choice: string): Promise<void> {
  // Confirm before waiving a review or cancelling a task. Digit keys also switch between lists, so
  // pressing one twice could pick such an option by accident.
  if (['gate', 'stranded'].includes(decision.subject.type) && choice !== 'retry')
    return confirm(ui, `${choice === 'waive' ? 'Waive the gate of' : 'Cancel'} ${decision.task}?`, decision.text, () =>
      send(ui, decision, choice),
    );
  const unseen = stageScroll(ui.store.getState())?.below ?? 0;
  const grants = choice !== 'no' && (decision.kind === 'permission' || decision.kind === 'approval');
  if (!grants || unseen === 0) return send(ui, decision, choice);
  confirm(ui, 'Allow it unread?', `You have not scrolled to the last ${count(unseen, 'line')} of the request.`, () =>
    send(ui, decision, choice),
  );
}

async function send(ui: Ui, { id, kind }: Decision, choice: string): Promise<void> {
  if (kind === 'landing' && choice === 'yes') tell(ui, 'Landing…', 'plain');
  await report(ui, 'answer', { id, choice });
}
