import {
  type Change,
  dutyOf,
  findRole,
  hasOutside,
  markCopies,
  openDecision,
  withSendersCaveats,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { redact } from '../../../protocol/redact.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { count, headline, plain, visible } from '../../../protocol/text.ts';
import { stampOf } from '../../../protocol/when.ts';
import { careerOf, firstStage, standings } from '../../trust/rules/standings.ts';
import {
  CONSOLIDATE,
  type EditTrust,
  EVOLVE,
  MAX_EDITS,
  type MemoryKind,
  MIN_TASKS,
  type PromptEdit,
  type Signal,
} from '../records.ts';
import { cited, distinctTasks, PLAYBOOK_SECTIONS, quoteSignal } from './drain.ts';

/** A memory entry to be written. `name` is the role's or the playbook's name. */
type Learned = { kind: MemoryKind; name: string | null; text: string; source: string };

export function remember(change: Change, input: { text: string; as?: MemoryKind }): Learned {
  const { caller } = change.context;
  const text = sanitize(change, withSendersCaveats(change.state, caller, input.text));
  change.emit({ type: 'memory.remembered', agent: caller, text });
  if (caller === OPERATOR) return { kind: input.as ?? 'correction', name: null, text, source: dated(change, caller) };
  const { role, task } = change.agent(caller);
  return { kind: 'error', name: null, text, source: dated(change, `${role}${task ? ` in ${task}` : ''}, unverified`) };
}

/** Builds a lesson's memory entry. A general lesson from unverified work goes to the error log. */
export function lesson(change: Change, input: Input<'lesson'>): Learned {
  const signals = cited(change.state, dutyOf(change, CONSOLIDATE), input.signals);
  const { role, playbook } = input;
  if (role && playbook)
    throw new Refusal('conflicting-options', 'Give role or playbook, not both. All roles share playbooks.');
  if (role && !findRole(change.context, role))
    throw new Refusal(
      'role-not-found',
      `There is no role named "${headline(role, 40)}". Omit \`role\` if the lesson is for all roles.`,
    );
  const text = sanitize(change, input.text);
  const missing = PLAYBOOK_SECTIONS.filter((title) => !new RegExp(`^[#* ]*${title}\\b`, 'im').test(text));
  if (playbook && missing.length > 0)
    throw new Refusal('incomplete-playbook', `A playbook needs the headings ${missing.join(', ')} too.`);
  change.emit({ type: 'memory.learned', text, signals: signals.map(({ id }) => id) });
  const checked = signals.every((signal) => signal.checked);
  const tasks = [...new Set(signals.map(({ task }) => task))].slice(0, 5).join(' ');
  return {
    kind: playbook ? 'playbook' : role ? 'role' : checked ? 'lesson' : 'error',
    name: playbook ?? role ?? null,
    text,
    source: dated(change, `drained from ${tasks}, ${checked ? 'whose check passed' : 'unverified'}`),
  };
}

/** Builds the memory entry for a short hand-off, which then needs no drain. */
export function storeHandOff(change: Change, { id, task, role, text, checked }: Signal): Learned {
  change.emit({ type: 'signals.released', signals: [id], stage: 'spent' });
  const source = dated(change, `${role} in ${task}, ${checked ? 'whose check passed' : 'unverified'}`);
  const stored = sanitize(change, text);
  change.emit({ type: 'memory.stored', text: stored });
  return { kind: checked ? 'lesson' : 'error', name: null, text: stored, source };
}

/** Redacts secrets, reveals hidden characters and HTML comments, and marks untrusted text. */
export function sanitize({ state, context }: Pick<Change, 'state' | 'context'>, text: string): string {
  const shown = visible(redact(plain(text))).replaceAll('<!--', '<! --');
  if (!shown.trim()) throw new Refusal('empty-text', 'The text contains only control characters. Give plain text.');
  return (context.caller === OPERATOR ? shown : markCopies(state, shown)).trim();
}

function dated({ context }: Change, who: string): string {
  return `${who}, ${stampOf(context.at)}`;
}

export function editProposed(change: Change, { diff, ...draft }: Omit<PromptEdit, 'id'> & { diff: string }): string {
  const { state } = change;
  const task = dutyOf(change, EVOLVE);
  if ((state.memory.lastDrain?.edits ?? 0) >= MAX_EDITS)
    throw new Refusal('edit-limit', `You have reached the limit of ${MAX_EDITS} edits to prompts. Close your task.`);
  const signals = cited(state, task, draft.signals).filter(({ role }) => role === draft.role);
  const seen = distinctTasks(signals);
  if (seen < MIN_TASKS) {
    throw new Refusal(
      'too-few-signals',
      `An edit needs a pattern seen in ${MIN_TASKS} tasks of ${draft.role}, and the signals that you cite come from ${count(seen, 'task')} of that role. Cite more, or skip this edit.`,
    );
  }
  if (hasOutside(markCopies(state, draft.new)))
    throw new Refusal(
      'outside-text',
      'The edit repeats text from outside the team, which is not allowed in a prompt. Use your own words.',
    );
  const edit = { ...draft, id: `pe${state.memory.counters.edit + 1}`, signals: signals.map(({ id }) => id) };
  change.emit({ type: 'edit.proposed', edit, diff });
  change.emit({ type: 'signals.released', signals: edit.signals, stage: 'spent' });
  keepStage(change, edit.role);
  openDecision(change, {
    subject: { type: 'edit', edit },
    agent: null,
    text: `Edit the prompt of ${edit.role}, whose trust is ${trustOf(state, edit.role).weight.toFixed(2)}? ${edit.id} is based on ${seen} tasks, and passes the contracts. meta-agent says: ${headline(edit.reason, 400)}`,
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

/** Keeps a built-in role active. Editing it creates a project role file, which would otherwise start on probation. */
function keepStage(change: Change, role: string): void {
  if (careerOf(change.state, role).stage !== null || firstStage(change.context.roles, role) !== 'active') return;
  change.emit({ type: 'role.staged', role, stage: 'active', pinned: false, reason: 'It is built in.' });
}
