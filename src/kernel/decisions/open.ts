import type { Input } from '../../protocol/commands.ts';
import type { Decision, Subject } from '../../protocol/decision.ts';
import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import type { Change } from '../change.ts';
import { type DecisionKind, decisionKind } from '../extensions.ts';
import { remove, update } from '../lists.ts';
import { markCopies } from '../outside/frame.ts';
import { openTaskOf } from '../tasks/queries.ts';

type DecisionDraft = Pick<Decision, 'subject' | 'text'> &
  Partial<Pick<Decision, 'agent' | 'task' | 'detail' | 'options'>>;

export function openDecision(change: Change, draft: DecisionDraft): string {
  const id = `d${change.state.counters.decision + 1}`;
  const task = draft.agent ? (openTaskOf(change.state, change.agent(draft.agent))?.id ?? null) : null;
  const defaults = { agent: null, task, detail: '', options: ['yes', 'no'] };
  const { kind } = decisionKind(draft.subject);
  change.emit({ type: 'decision.opened', decision: { id, at: change.context.at, kind, ...defaults, ...draft } });
  return id;
}

export function withdraw(change: Change, matches: (decision: Decision) => boolean): void {
  for (const { id } of change.state.decisions.filter(matches)) change.emit({ type: 'decision.withdrawn', id });
}

/** A question for the operator. `matches` recognises its open decision, and `draft` builds one if there is none. */
export type Question = { matches: (decision: Decision) => boolean; draft: () => DecisionDraft };

/** Opens a decision for each question that has none, and withdraws all others of these types. */
export function keepAsking(change: Change, types: Subject['type'][], questions: Question[]): void {
  withdraw(
    change,
    (decision) => types.includes(decision.subject.type) && !questions.some(({ matches }) => matches(decision)),
  );
  for (const { matches, draft } of questions) if (!change.state.decisions.some(matches)) openDecision(change, draft());
}

export function withdrawForAgent(change: Change, name: string, ...types: Subject['type'][]): void {
  withdraw(change, ({ agent, subject }) => agent === name && types.includes(subject.type));
}

export function withdrawPrompts(change: Change, name: string): void {
  withdraw(change, ({ agent, subject }) => agent === name && decisionKind(subject).origin === 'prompt');
}

export function ask(change: Change, input: Input<'ask'>): string {
  return openDecision(change, {
    subject: { type: 'ask' },
    agent: change.context.caller,
    text: markCopies(change.state, input.question),
    options: input.options ?? [],
  });
}

export function dialogOpened(
  change: Change,
  input: { agent: string; text: string; detail: string; options: string[] },
): string {
  return openDecision(change, { subject: { type: 'dialog' }, ...input });
}

/** Withdraws a question that nothing waits for any more, such as a prompt that was answered in the agent's pane. */
export function promptClosed(change: Change, input: { id: string }): void {
  withdraw(change, ({ id }) => id === input.id);
}

export function approvalOf(state: State, text: string): boolean | undefined {
  return state.approvals.find((approval) => approval.text === text)?.approved;
}

export function withOptions<Type extends Subject['type']>(
  kind: Decision['kind'],
  answered: DecisionKind<Type>['answered'] = () => undefined,
): DecisionKind<Type> {
  return { kind, origin: 'supervisor', takesText: () => false, answered };
}

export function applyToDecisions(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'decision.opened':
      state.counters.decision += 1;
      state.decisions.push(entry.decision);
      break;
    case 'decision.posted':
      update(state.decisions, ({ id }) => id === entry.id, { comment: entry.comment });
      break;
    case 'decision.answered':
    case 'decision.withdrawn':
      remove(state.decisions, ({ id }) => id === entry.id);
      break;
    case 'autonomy.chosen':
      state.autonomy = entry.autonomy;
      break;
    case 'grant.added':
      state.counters.grant += 1;
      state.grants.push(entry.grant);
      break;
    case 'grant.revoked':
      remove(state.grants, ({ id }) => id === entry.id);
      break;
    case 'approval.given':
      remove(state.approvals, ({ text }) => text === entry.text);
      state.approvals.push({ text: entry.text, approved: entry.approved });
      break;
    case 'setting.answered':
      remove(state.settingAnswers, ({ key }) => key === entry.key);
      state.settingAnswers.push({ key: entry.key, value: entry.value, approved: entry.approved });
      break;
    case 'setting.reopened':
      remove(state.settingAnswers, ({ key }) => key === entry.key);
      break;
    case 'approval.lapsed':
      remove(state.approvals, ({ text }) => text === entry.text);
      break;
  }
}
