import { type Change, dutyOf, findRole, markCopies, withSendersCaveats } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { redact } from '../../../protocol/redact.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { headline, plain, visible } from '../../../protocol/text.ts';
import { stampOf } from '../../../protocol/when.ts';
import { CONSOLIDATE, type MemoryKind } from '../records.ts';
import { PLAYBOOK_SECTIONS } from './drain-text.ts';
import { cited } from './signals.ts';

/** What is to be written. `name` is the role's, or the playbook's. */
export type Learned = { kind: MemoryKind; name: string | null; text: string; source: string };

export function remember(change: Change, input: { text: string; as?: MemoryKind }): Learned {
  const { caller } = change.context;
  const text = keepable(change, withSendersCaveats(change.state, caller, input.text));
  change.emit({ type: 'memory.remembered', agent: caller, text });
  if (caller === OPERATOR) return { kind: input.as ?? 'correction', name: null, text, source: dated(change, caller) };
  const { role, task } = change.agent(caller);
  return { kind: 'error', name: null, text, source: dated(change, `${role}${task ? ` in ${task}` : ''}, unverified`) };
}

/** Only what rests on work that passed its check counts among the lessons. The rest joins the error log. */
export function lesson(change: Change, input: Input<'lesson'>): Learned {
  const signals = cited(change.state, dutyOf(change, CONSOLIDATE), input.signals);
  const { role, playbook } = input;
  if (role && playbook)
    throw new Refusal('conflicting-options', 'Give role or playbook, not both. A playbook is for any role.');
  if (role && !findRole(change.context, role))
    throw new Refusal(
      'role-not-found',
      `There is no role named "${headline(role, 40)}". Leave role out for a lesson that any may need.`,
    );
  const text = keepable(change, input.text);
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

/** Nothing in it may be hidden from the operator who reads it, and what it copies from outside stays marked. */
export function keepable({ state, context }: Pick<Change, 'state' | 'context'>, text: string): string {
  const shown = visible(redact(plain(text))).replaceAll('<!--', '<! --');
  if (!shown.trim())
    throw new Refusal('empty-text', 'That holds nothing but control characters. Give it as plain text.');
  return (context.caller === OPERATOR ? shown : markCopies(state, shown)).trim();
}

function dated({ context }: Change, who: string): string {
  return `${who}, ${stampOf(context.at)}`;
}
