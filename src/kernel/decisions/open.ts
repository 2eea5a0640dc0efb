import type { Input } from '../../protocol/commands.ts';
import type { Decision, Subject } from '../../protocol/decision.ts';
import type { State } from '../../protocol/state.ts';
import type { Change } from '../change.ts';
import type { DecisionKind } from '../extensions.ts';
import { decisionKind } from '../extensions.ts';
import { markCopies } from '../outside/recognise.ts';
import { openTaskOf } from '../tasks/queries.ts';

type Draft = Pick<Decision, 'subject' | 'agent' | 'text'> & Partial<Pick<Decision, 'task' | 'detail' | 'options'>>;

/** Gives the decision's id. By default it belongs to its agent's open task, and takes yes or no. */
export function openDecision(change: Change, draft: Draft): string {
  const id = `d${change.state.counters.decision + 1}`;
  const task = draft.agent ? (openTaskOf(change.state, change.agent(draft.agent))?.id ?? null) : null;
  const decision = {
    id,
    at: change.context.at,
    kind: decisionKind(draft.subject).kind,
    task,
    detail: '',
    options: ['yes', 'no'],
    ...draft,
  };
  change.emit({ type: 'decision.opened', decision });
  return id;
}

export function withdraw(change: Change, matches: (decision: Decision) => boolean): void {
  for (const { id } of change.state.decisions.filter(matches)) change.emit({ type: 'decision.withdrawn', id });
}

/** Something that the state calls for the operator to decide. Its draft is made only when it is put to them. */
export type Question = { isPutBy: (decision: Decision) => boolean; draft: () => Draft };

/** Keeps one decision open for each question, and no other of these types. */
export function keepAsking(change: Change, types: Subject['type'][], questions: Question[]): void {
  withdraw(
    change,
    (decision) => types.includes(decision.subject.type) && !questions.some(({ isPutBy }) => isPutBy(decision)),
  );
  for (const { isPutBy, draft } of questions) if (!change.state.decisions.some(isPutBy)) openDecision(change, draft());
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

/** An engine's own question dialog. */
export function dialogOpened(
  change: Change,
  input: { agent: string; text: string; detail: string; options: string[] },
): string {
  return openDecision(change, { subject: { type: 'dialog' }, ...input });
}

/** It was answered in the pane, or the engine stopped waiting. */
export function promptClosed(change: Change, input: { id: string }): void {
  withdraw(change, ({ id }) => id === input.id);
}

/** Undefined until the operator has said. */
export function approvalOf(state: State, text: string): boolean | undefined {
  return state.approvals.find((approval) => approval.text === text)?.approved;
}

/** The usual kind of decision: the supervisor asks, and the operator picks an option. */
export function withOptions<Type extends Subject['type']>(
  kind: Decision['kind'],
  answered: DecisionKind<Type>['answered'] = () => undefined,
): DecisionKind<Type> {
  return { kind, origin: 'supervisor', takesText: () => false, answered };
}
