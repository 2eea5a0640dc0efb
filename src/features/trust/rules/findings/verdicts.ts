import { type Change, dutyOf } from '../../../../kernel/index.ts';
import { OPERATOR } from '../../../../protocol/agent.ts';
import type { Input } from '../../../../protocol/commands.ts';
import { Refusal } from '../../../../protocol/refusal.ts';
import type { Ruling } from '../../../../protocol/standing.ts';
import type { State } from '../../../../protocol/state.ts';
import { headline } from '../../../../protocol/text.ts';
import { type Finding, VALIDATE } from '../../records/finding.ts';

/** What a verdict is on, with the verdict that stands. Only a filed finding can repeat another. */
export type Judged = Pick<Finding, 'id' | 'role' | 'ruling' | 'repeats'> & { task: string | null };

/** Each verdict takes the place of the last on the same thing, so that it counts once. */
export function rule(
  change: Change,
  { id, task, role, repeats, ruling: earlier }: Judged,
  ruling: Ruling | null,
): void {
  const replaces = earlier?.verdict ?? null;
  change.emit({ type: 'finding.judged', id, task, role, ruling, replaces, counts: repeats === null });
}

/** A validator's verdict. Gives the findings that still lack one. */
export function validate(change: Change, { finding: id, verdict, reason }: Input<'validate'>): string[] {
  const task = dutyOf(change, VALIDATE);
  const given = change.state.findings.filter(({ validator }) => validator === task.id);
  const finding = given.find((each) => each.id === id.toLowerCase());
  if (!finding)
    throw new Refusal(
      'not-validator',
      `"${headline(id, 20)}" is not yours to judge. Yours are ${given.map(({ id }) => id).join(', ')}.`,
    );
  if (finding.ruling?.by === OPERATOR)
    throw new Refusal('left-to-operator', `The operator has ruled on ${finding.id}, and that stands.`);
  rule(change, finding, { verdict, by: task.role, reason });
  return given.filter((other) => other !== finding && !other.ruling).map(({ id }) => id);
}

/** The operator's verdict. `on` is what the journal holds under that id, if anything. */
export function overrule(change: Change, input: Input<'trust verdict'> & { on: Judged | undefined }): void {
  const { role, verdict, finding: id } = input;
  if (!input.on) requireLabel(change.state, id);
  const on = input.on ?? { id, role, task: null, ruling: null, repeats: null };
  if (on.role !== role)
    throw new Refusal('wrong-role', `${on.id} is the work of ${on.role}, not of ${role}. Name that role.`);
  const stands = on.ruling?.by === OPERATOR && on.ruling.verdict === verdict ? on.ruling : null;
  if (stands && (input.reason ?? stands.reason) === stands.reason) return;
  rule(change, on, { verdict, by: OPERATOR, reason: input.reason ?? '' });
}

/** A name of the operator's own must not pass for one of our ids, or a slip of the finger would move the ledger. */
function requireLabel({ counters }: State, id: string): void {
  const remedy = 'For a claim made elsewhere, give a name of your own, such as pr-412-race.';
  if (/^f\d+$/i.test(id))
    throw new Refusal(
      'finding-not-found',
      `No agent filed a finding "${headline(id, 20)}". \`findings\` lists them. ${remedy}`,
    );
  if (/^t\d+$/i.test(id) && Number(id.slice(1)) > counters.task)
    throw new Refusal(
      'task-not-found',
      `There is no task "${headline(id, 20)}". \`status\` lists the tasks. ${remedy}`,
    );
}
