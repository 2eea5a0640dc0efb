import { readRules } from '../../protocol/autonomy.ts';
import type { Decision } from '../../protocol/decision.ts';
import { isOpenQuestion } from '../../protocol/decision.ts';
import type { Message } from '../../protocol/mail.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { count, headline } from '../../protocol/text.ts';
import type { ActionName } from '../bindings.ts';
import { kindOf, needDocument, numberedOptions } from '../content/documents.ts';
import { answersTo, stageScroll } from '../content/stage.ts';
import { type Line, span } from '../lines.ts';
import { authorOf, feedOf, listOf, type Need, needsOf, selectedNeed } from '../selection.ts';
import type { Editor } from '../store.ts';
import { openEditor } from './editing.ts';
import { enterPane } from './opening.ts';
import { promptMail } from './prompts.ts';
import { openReview } from './review.ts';
import { confirm, dismiss, notify, pick, read, tell, type Ui } from './ui.ts';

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
  const to = note && authorOf(ui.store.getState().view, note);
  if (note && to) promptMail(ui, { to, note });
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
  const need = selectedNeed(ui.store.getState());
  if (!need) return;
  const { decision } = need;
  if (!decision) {
    requireSettled(ui);
    await ui.supervisor.call('inbox', { id: need.id });
  } else if (decision.subject.type === 'pane' && decision.agent && !isOthers(decision)) enterPane(ui, decision.agent);
  else if (decision.kind === 'landing' && decision.task) await openReview(ui, decision.task);
  else if (isOpenQuestion(decision)) reply(ui);
  else read(ui, kindOf(decision), needDocument(need).slice(1));
}

export function goToLongestWaiting(ui: Ui): void {
  const { view, selected, filters } = ui.store.getState();
  const name = view.decisions.length > 0 ? 'needs' : 'feed';
  const [need] = name === 'needs' ? needsOf(view) : feedOf(view);
  if (!need) tell(ui, 'Nothing waits for you.', 'plain');
  else
    ui.store.setState({
      focus: name,
      selected: { ...selected, [name]: need.id },
      filters: { ...filters, [name]: '' },
      scroll: 0,
      slidAt: 0,
    });
}

/** Lets the operator write the rule that a permission remembers, and then choose how widely it applies. */
export function editRule(ui: Ui): void {
  const decision = offering(ui, 'edit-rule')?.decision;
  if (decision?.subject.type !== 'permission') return;
  const { patterns, rule } = decision.subject;
  const submit = ({ draft }: Editor): void => {
    const rules = readRules(draft.text);
    const choices = ['goal', 'project']
      .filter((scope) => decision.options.includes(scope))
      .map((scope) => ({
        line: [span(`For this ${scope}`)],
        open() {
          dismiss(ui);
          return send(ui, decision, scope, rules.join('\n'));
        },
      }));
    pick(ui, `Allow ${headline(rules.join(', '), 60)}`, choices);
  };
  const footnotes = (): Line[] => [
    [span(headline(decision.text, 400), 'dim')],
    [span('A Claude Code rule. Bash(make test *) covers make test X=1 | tail, and never make test && rm x.', 'dim')],
  ];
  const usual = rule.tool === 'Bash' ? `Bash(${headline(rule.subject, 200)})` : '';
  openEditor(
    ui,
    { title: 'The rule to allow', placeholder: 'Bash(make test *)', history: 'rule', footnotes, submit },
    patterns?.join('\n') ?? usual,
  );
}

/** The selected flag, if `action` is one of its keys. */
export function flagFor(ui: Ui, action: ActionName): Message | undefined {
  return offering(ui, action)?.note;
}

/** The flag is an agent's text, so it goes with the goal as a quotation, without the operator's authority. */
export async function startFlagged(ui: Ui): Promise<void> {
  const flag = flagFor(ui, 'start-goal');
  if (!flag) return;
  // A second key press must not start a second goal.
  ui.store.setState({ slidAt: Date.now() });
  const { data } = await ui.supervisor.call('dispatch', {
    task: `${flag.from} noticed the fault below while it worked on something else. Confirm it, and fix it if it is real.`,
    title: flagTitle(flag),
    quote: flag.text,
    lead: 'one',
  });
  await ui.supervisor.call('inbox', { id: flag.id });
  notify(ui, `Dispatched ${data.id} to ${data.agent}.`);
}

export function flagTitle({ text }: Message): string {
  return headline(text.replace(/^Flag on t\d+:/, ''), 100);
}

function offering(ui: Ui, action: ActionName): Need | null {
  const state = ui.store.getState();
  const need = selectedNeed(state);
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

const CONFIRMED_CHOICES: Record<string, string> = {
  fallback: 'Follow the fallback of',
  waive: 'Waive the gate of',
  cancel: 'Cancel',
};

async function choose(ui: Ui, decision: Decision, choice: string): Promise<void> {
  // Confirm before waiving a review or cancelling a task. Digit keys also switch between lists, so
  // pressing one twice could pick such an option by accident.
  const action = ['gate', 'stranded'].includes(decision.subject.type) && CONFIRMED_CHOICES[choice];
  if (action) return confirm(ui, `${action} ${decision.task}?`, decision.text, () => send(ui, decision, choice));
  const unseen = stageScroll(ui.store.getState())?.below ?? 0;
  const grants = choice !== 'no' && (decision.kind === 'permission' || decision.kind === 'approval');
  if (!grants || unseen === 0) return send(ui, decision, choice);
  confirm(ui, 'Allow it unread?', `You have not scrolled to the last ${count(unseen, 'line')} of the request.`, () =>
    send(ui, decision, choice),
  );
}

async function send(ui: Ui, decision: Decision, choice: string, rule?: string): Promise<void> {
  if (decision.kind === 'landing' && choice === 'yes') tell(ui, 'Landing…', 'plain');
  const input = { id: decision.id, choice, ...(rule && { rule }) };
  tell(ui, (await (isOthers(decision) ? ui.teams.answer(input) : ui.supervisor.call('answer', input))).text);
}

function isOthers({ id }: Decision): boolean {
  return id.includes('@');
}
