import { type Change, findTask, openDecision, tell, withdraw } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { BOSS_ROLE } from '../../../protocol/role.ts';
import type { Routing } from '../../../protocol/routing.ts';
import { VALIDATOR_ROLE } from '../../../protocol/routing.ts';
import type { Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { CHALLENGER } from '../../debate/records/challenge.ts';
import { careerOf } from './standings.ts';

const FAILURES_IN_A_ROW = 3;

/** Holds a failed task against its role. One that is revived and fails again is still one task. */
export function countFailure(change: Change, { id, role, agent }: Task): void {
  // The work was another team's.
  if (change.agent(agent).link) return;
  const before = careerOf(change.state, role);
  if (before.quarantined || before.failures.includes(id) || before.failures.length >= FAILURES_IN_A_ROW) return;
  change.emit({ type: 'role.failed', role, task: id });
  const { failures } = careerOf(change.state, role);
  if (failures.length < FAILURES_IN_A_ROW) return;
  const cause = `${role} has failed ${failures.join(', ')} in a row`;
  const detail = failures
    .flatMap((failed) => findTask(change.state, failed) ?? [])
    .map((task) => `${task.id}: ${headline(task.result ?? '', 300)}`)
    .join('\n');
  const loss = lossWithout(change.context.routing, role);
  if (!loss) {
    change.emit({ type: 'role.quarantined', role, quarantined: true });
    const remedy = `It gets no work until \`nexus-tui trust release ${role}\`.`;
    tell(
      change,
      OPERATOR,
      `${role} is in quarantine: it failed ${failures.join(', ')} in a row. ${remedy}\n\n${detail}`,
    );
    return;
  }
  withdrawQuestion(change, role);
  const text = `${cause}. Quarantine it? Until you release it, ${loss}.`;
  openDecision(change, { subject: { type: 'quarantine', role }, agent: null, text, detail });
}

/** Either way its count starts again. */
export function quarantineAnswered(change: Change, role: string, yes: boolean): void {
  change.emit({ type: 'role.quarantined', role, quarantined: yes });
}

export function releaseRole(change: Change, { role }: { role: string }): void {
  if (!careerOf(change.state, role).quarantined)
    throw new Refusal('not-quarantined', `${role} is not in quarantine. \`nexus-tui trust\` shows the roles that are.`);
  change.emit({ type: 'role.quarantined', role, quarantined: false });
}

function withdrawQuestion(change: Change, role: string): void {
  withdraw(change, ({ subject }) => subject.type === 'quarantine' && subject.role === role);
}

/** What the team could not do without a role. A language's reviewer is not among them: the general one stands in. */
function lossWithout({ classes, reviewer, auditor }: Routing, role: string): string | null {
  if (role === BOSS_ROLE) return 'a goal must name another role';
  const named = Object.values(classes).flatMap(({ required, optional }) => [...required.reviews, ...optional.reviews]);
  const gates = [...named, reviewer, auditor, VALIDATOR_ROLE, CHALLENGER];
  return gates.includes(role) ? 'its gate will lack it' : null;
}
