import { type Change, endTask, openDecision, paragraphs, withdraw } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { headline } from '../../../protocol/text.ts';
import { enrol } from '../../trust/rules/candidates.ts';
import type { Hire } from '../records.ts';
import { move } from './hires.ts';
import { filesText } from './texts.ts';

/** Puts a draft to the operator, with every byte that a yes would write. */
export function offer(change: Change, hire: Hire, remark: string): void {
  const { id, domain, draft, grounds, objections } = hire;
  if (!draft) return;
  move(change, hire, { phase: 'registration', accepted: false });
  openDecision(change, {
    subject: { type: 'hire', id },
    agent: null,
    text: `Hire ${draft.role} for ${domain}? ${remark} "yes" writes the files below and starts its trial.`,
    detail: paragraphs(
      filesText(draft),
      `## Its trial\n${draft.trial}`,
      `## Why\n${grounds}`,
      `## Its challenge\n${objections}`,
    ),
  });
}

/**
 * The yes and the ledger's row are one entry in the journal, which makes the role a candidate before any file names it.
 * From then on the files are owed, across any crash, until `registered` or `unregistered`.
 */
export function hireAnswered(change: Change, id: string, yes: boolean): void {
  const hire = change.state.hiring.hires.find((each) => each.id === id);
  if (!hire?.draft) return;
  if (!yes) {
    move(change, hire, { note: 'You declined it.', endedAt: change.context.at });
    return;
  }
  move(change, hire, { accepted: true, asked: true, note: '' });
  enrol(change, { role: hire.draft.role, reason: `The operator accepted ${id}.` });
}

/** At any point before the yes. Gives the hire's id. */
export function stopHire(change: Change, input: { id: string }): string {
  const hire = change.state.hiring.hires.findLast(
    ({ id, domain, endedAt }) => endedAt === null && [id, domain].includes(input.id),
  );
  if (!hire)
    throw new Refusal('hire-not-found', `No hire "${headline(input.id, 40)}" is under way. \`hiring\` lists them.`);
  const { id, task, accepted, draft } = hire;
  if (accepted)
    throw new Refusal(
      'hire-registered',
      `${id} is registered. \`trust stage ${draft?.role} retired\` takes its role out.`,
    );
  move(change, hire, { task: null, note: 'You stopped it.', endedAt: change.context.at });
  withdraw(change, ({ subject }) => subject.type === 'hire' && subject.id === id);
  if (task) endTask(change, task, { state: 'cancelled', result: `${id} was stopped.` });
  return id;
}

export function toRegister({ hiring }: State): Hire[] {
  return hiring.hires.filter(({ phase, accepted }) => phase === 'registration' && accepted);
}

/** Every file is in place and loads; or, with a `fault`, none is, and the operator is asked again. */
export function registered(change: Change, { id, fault }: { id: string; fault: string | null }): void {
  const hire = toRegister(change.state).find((each) => each.id === id);
  if (!hire?.draft) return;
  if (fault === null) {
    move(change, hire, { phase: 'verification' });
    return;
  }
  change.emit({ type: 'role.struck', role: hire.draft.role });
  offer(change, hire, `Registration failed, and nothing of it is left. ${fault}`);
}
