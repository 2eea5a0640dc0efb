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
import { confirm, read, tell, type Ui } from './ui.ts';

/** Longer than it takes to notice a change and hold back a finger, and than the pause before a held key repeats. */
export const SETTLE_MS = 700;

export async function answerWith(ui: Ui, action: ActionName, choice: string): Promise<void> {
  const decision = offering(ui, action)?.decision;
  if (decision) await choose(ui, decision, choice);
}

/** The option that a digit stands for now, if any. */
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
      ? [`Comment on the plan for ${decision.task}`, 'What should be different? You will see the plan again.']
      : [`Answer ${decision.agent}`, 'Your answer'];
  openEditor(ui, {
    title,
    placeholder,
    history: 'answer',
    footnotes: () => [[span(headline(decision.text, 400), 'dim')]],
    // A reason of one word could be read as an option, and grant the permission.
    submit: ({ draft: { text } }) => send(ui, decision, refusing && !/\s/.test(text.trim()) ? `No: ${text}` : text),
  });
}

/** Enter never grants anything. */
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

/** Each refused key starts the wait again, so a key that is held down answers once. */
function requireSettled(ui: Ui): void {
  if (Date.now() - ui.store.getState().slidAt >= SETTLE_MS) return;
  ui.store.setState({ slidAt: Date.now() });
  throw new Refusal('too-soon', 'This one has only just come up. Read it, then press again.');
}

async function choose(ui: Ui, decision: Decision, choice: string): Promise<void> {
  // Their digits also focus lists, so a key pressed twice could do it.
  if (['gate', 'stranded'].includes(decision.subject.type) && choice !== 'retry')
    return confirm(ui, `${choice === 'waive' ? 'Waive the gate of' : 'Cancel'} ${decision.task}?`, decision.text, () =>
      send(ui, decision, choice),
    );
  const unseen = stageScroll(ui.store.getState())?.below ?? 0;
  const grants = choice !== 'no' && (decision.kind === 'permission' || decision.kind === 'approval');
  if (!grants || unseen === 0) return send(ui, decision, choice);
  confirm(ui, 'Allow it unread?', `It goes on for ${count(unseen, 'line')} below the screen.`, () =>
    send(ui, decision, choice),
  );
}

async function send(ui: Ui, { id, kind }: Decision, choice: string): Promise<void> {
  if (kind === 'landing' && choice === 'yes') tell(ui, 'Landing…', 'plain');
  tell(ui, (await ui.supervisor.call('answer', { id, choice })).text);
}
