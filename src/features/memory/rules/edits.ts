import { type Change, dutyOf, hasOutside, markCopies, openDecision } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { count, headline } from '../../../protocol/text.ts';
import { careerOf, firstStage, standings } from '../../trust/rules/standings.ts';
import { type EditTrust, EVOLVE, MAX_EDITS, MIN_SIGHTINGS, type PromptEdit } from '../records.ts';
import { quoteSignal } from './drain-text.ts';
import { cited, sightings } from './signals.ts';

/** Puts an edit that has passed the contracts to the operator. Gives its id. */
export function editProposed(change: Change, { diff, ...draft }: Omit<PromptEdit, 'id'> & { diff: string }): string {
  const { state } = change;
  const task = dutyOf(change, EVOLVE);
  if ((state.memory.lastDrain?.edits ?? 0) >= MAX_EDITS)
    throw new Refusal('edit-limit', `A drain makes ${MAX_EDITS} edits at most, and this one has. Close your task.`);
  const signals = cited(state, task, draft.signals).filter(({ role }) => role === draft.role);
  const seen = sightings(signals);
  if (seen < MIN_SIGHTINGS) {
    throw new Refusal(
      'too-few-signals',
      `An edit needs a pattern seen in ${MIN_SIGHTINGS} tasks of ${draft.role}, and those signals come from ${count(seen, 'task')} of it. Cite more, or leave it for a later drain.`,
    );
  }
  if (hasOutside(markCopies(state, draft.new)))
    throw new Refusal(
      'outside-text',
      'That repeats text from outside, which may not enter a prompt. Say it in your own words.',
    );
  const edit = { ...draft, id: `pe${state.memory.counters.edit + 1}`, signals: signals.map(({ id }) => id) };
  change.emit({ type: 'edit.proposed', edit, diff });
  change.emit({ type: 'signals.released', signals: edit.signals, stage: 'spent' });
  keepStage(change, edit.role);
  openDecision(change, {
    subject: { type: 'edit', edit },
    agent: null,
    text: `Edit the prompt of ${edit.role}, whose trust is ${trustOf(state, edit.role).weight.toFixed(2)}? ${edit.id} rests on ${seen} tasks, and passes the contracts. meta-agent says: ${headline(edit.reason, 400)}`,
    detail: [diff.trimEnd(), ...signals.map(quoteSignal)].join('\n\n'),
  });
  return edit.id;
}

export function editAnswered(change: Change, { id, role }: PromptEdit, yes: boolean): void {
  change.emit(yes ? { type: 'edit.applied', id, trust: trustOf(change.state, role) } : { type: 'edit.declined', id });
}

export function editReverted(change: Change, { id, role }: Pick<PromptEdit, 'id' | 'role'>): void {
  change.emit({ type: 'edit.reverted', id, trust: trustOf(change.state, role) });
}

export function trustOf(state: State, name: string): EditTrust {
  const standing = standings(state, [{ name }]).find(({ role }) => role === name);
  const { weight = 0, confirmed = 0, partial = 0, refuted = 0 } = standing ?? {};
  return { weight, confirmed, partial, refuted };
}

/** An edit makes a built-in role a file of the project's, which would otherwise start over on probation. */
function keepStage(change: Change, role: string): void {
  if (careerOf(change.state, role).stage !== null || firstStage(change.context.roles, role) !== 'active') return;
  change.emit({ type: 'role.staged', role, stage: 'active', pinned: false, reason: 'It is built in.' });
}
