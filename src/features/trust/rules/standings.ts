import jStat from 'jstat';
import {
  type Change,
  derived,
  everyRole,
  findTask,
  openDecision,
  tell,
  type UnavailableRole,
  withdraw,
  withoutUnavailable,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { BOSS_ROLE, type Role } from '../../../protocol/role.ts';
import { type Routing, VALIDATOR_ROLE } from '../../../protocol/routing.ts';
import type { RoleStage, RoleStanding, Tally } from '../../../protocol/standing.ts';
import type { State } from '../../../protocol/state.ts';
import type { Task } from '../../../protocol/task.ts';
import { count, headline } from '../../../protocol/text.ts';
import { CHALLENGER } from '../../debate/records.ts';
import type { Career } from '../records.ts';

export const NO_VERDICTS: Tally = { confirmed: 0, partial: 0, refuted: 0 };

export const NEW_CAREER: Omit<Career, 'role'> = {
  stage: null,
  pinned: false,
  proposed: false,
  failures: [],
  quarantined: false,
  latest: [],
  unsampled: 0,
  routed: 0,
};

/** A trust score that moves by less than this counts as steady. The UI shows only two decimals. */
const STEADY = 0.01;

type Listed = Pick<Role, 'name'> & Partial<Pick<Role, 'source'>>;

/** The 5th percentile of a role's trust score. It is cached, since every command evaluates it. */
export const lowerBound = derived((tally: Tally) => quantile(tally, 0.05));

/** Models trust as a Beta distribution. Each role starts as if it had 5 verdicts, 90% good, to steady early scores. */
function shape({ confirmed, partial, refuted }: Tally): [number, number] {
  return [4.5 + confirmed + partial / 2, 0.5 + refuted + partial / 2];
}

export function weight(tally: Tally): number {
  const [right, wrong] = shape(tally);
  return right / (right + wrong);
}

export function quantile(tally: Tally, probability: number): number {
  return jStat.beta.inv(probability, ...shape(tally));
}

export function countOf({ confirmed, partial, refuted }: Tally): number {
  return confirmed + partial + refuted;
}

export function tallyOf(state: State, role: string): Tally {
  return state.trust.find((row) => row.role === role) ?? NO_VERDICTS;
}

export function careerOf(state: State, role: string): Omit<Career, 'role'> {
  return state.careers.find((row) => row.role === role) ?? NEW_CAREER;
}

/** A built-in role starts active. Any other starts on probation: the operator chose it, but it has no record yet. */
export function firstStage(roles: Listed[], role: string): RoleStage {
  return roles.some(({ name, source }) => name === role && source === 'built-in') ? 'active' : 'probationary';
}

export function standingOf(state: State, roles: Listed[], role: string): RoleStanding {
  const tally = tallyOf(state, role);
  const { stage, pinned, quarantined, latest } = careerOf(state, role);
  const before = { ...tally };
  for (const { verdict } of latest) before[verdict] -= 1;
  const moved = weight(tally) - weight(before);
  return {
    role,
    stage: stage ?? firstStage(roles, role),
    weight: weight(tally),
    lowerBound: lowerBound(tally),
    ...tally,
    count: countOf(tally),
    trend: moved >= STEADY ? 'rising' : moved <= -STEADY ? 'falling' : 'steady',
    pinned,
    quarantined,
  };
}

/** Trust figures, best first, for the roles in `shown` and every role that has a trust record. */
export function standings(state: State, roles: Listed[], shown = roles.map(({ name }) => name)): RoleStanding[] {
  const known = [...state.trust, ...state.careers.filter(({ stage, quarantined }) => stage || quarantined)];
  return [...new Set([...shown, ...known.map(({ role }) => role)])]
    .map((role) => standingOf(state, roles, role))
    .sort((a, b) => b.lowerBound - a.lowerBound || a.role.localeCompare(b.role));
}

export const unavailableRoles = derived((careers: Career[]): UnavailableRole[] =>
  careers.flatMap(({ role, stage, quarantined }) => {
    const because = (status: string, more: string, remedy: string): UnavailableRole => ({
      role,
      status,
      cause: status + more,
      remedy,
    });
    if (stage === 'retired') return because('is retired', '', `\`nexus-tui trust stage ${role} auto\` brings it back`);
    if (quarantined)
      return because(
        'is in quarantine',
        ', having failed three tasks in a row',
        `\`nexus-tui trust release ${role}\` releases it`,
      );
    if (stage !== 'candidate') return [];
    const remedy = `\`nexus-tui trust trial ${role} TASK\` gives it a trial task`;
    return { role, status: 'is only a candidate', cause: 'is a candidate, and takes only trial tasks', remedy };
  }),
);

/** A role with fewer verdicts than this stays on probation, and some tasks are reserved for it. */
export const NEWCOMER_VERDICTS = 5;

const ACTIVE = { refutedShare: 0.25, weight: 0.8 };
const TRUSTED_BOUND = 0.8;
const DEPRECATED = { verdicts: 10, weight: 0.5 };

/** Computes a role's stage from its verdicts. A `candidate`, `deprecated` or `retired` role keeps its stage. */
export function earnedStage(stage: RoleStage, tally: Tally): RoleStage {
  if (stage === 'active' || stage === 'trusted') return lowerBound(tally) >= TRUSTED_BOUND ? 'trusted' : 'active';
  const verdicts = countOf(tally);
  const isProven =
    verdicts >= NEWCOMER_VERDICTS && tally.refuted / verdicts < ACTIVE.refutedShare && weight(tally) >= ACTIVE.weight;
  return stage === 'probationary' && isProven ? earnedStage('active', tally) : stage;
}

export function moveStages(change: Change): void {
  const roles = everyRole(change.context);
  for (const tally of change.state.trust) {
    const { role } = tally;
    const career = careerOf(change.state, role);
    const stage = career.stage ?? firstStage(roles, role);
    const earned = career.pinned ? stage : earnedStage(stage, tally);
    if (earned !== stage)
      change.emit({ type: 'role.staged', role, stage: earned, pinned: false, reason: `It has ${recordOf(tally)}.` });
    const isPoor = countOf(tally) >= DEPRECATED.verdicts && weight(tally) < DEPRECATED.weight;
    if (isPoor === career.proposed) continue;
    change.emit({ type: 'role.proposed', role, proposed: isPoor });
    if (!isPoor) withdrawAbout(change, 'deprecation', role);
    else if (['probationary', 'active', 'trusted'].includes(earned))
      openDecision(change, {
        subject: { type: 'deprecation', role },
        agent: null,
        text: `Deprecate ${role}? It has ${recordOf(tally)}. It would then get only tasks that name it.`,
        detail: `\`nexus-tui trust --role ${role}\` lists the verdicts.`,
      });
  }
  change.context = withoutUnavailable(change.state, change.context);
}

/** Sets a role's stage. Later verdicts cannot change it, unless the operator chose `auto` or `candidate`. */
export function setStage(change: Change, { role, stage }: Input<'trust stage'>): void {
  withdrawAbout(change, 'deprecation', role);
  change.emit({
    type: 'role.staged',
    role,
    stage: stage === 'auto' ? firstStage(everyRole(change.context), role) : stage,
    pinned: stage !== 'auto' && stage !== 'candidate',
    reason:
      stage === 'auto'
        ? "The operator unlocked this role's stage, so verdicts can change it again."
        : 'The operator chose it.',
  });
}

function recordOf(tally: Tally): string {
  return `a weight of ${weight(tally).toFixed(2)} and a lower bound of ${lowerBound(tally).toFixed(2)} after ${count(countOf(tally), 'verdict')}`;
}

const FAILURES_IN_A_ROW = 3;

/** Counts a failed task against its role. A task that is revived and fails again counts only once. */
export function countFailure(change: Change, { id, role, agent }: Task): void {
  // If a remote team ran the task, do not count the failure against the local role.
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
    const remedy = `The role gets no work until you run \`nexus-tui trust release ${role}\`.`;
    tell(
      change,
      OPERATOR,
      `${role} is in quarantine: it failed ${failures.join(', ')} in a row. ${remedy}\n\n${detail}`,
    );
    return;
  }
  withdrawAbout(change, 'quarantine', role);
  const text = `${cause}. Quarantine it? Until you release it, ${loss}.`;
  openDecision(change, { subject: { type: 'quarantine', role }, agent: null, text, detail });
}

export function quarantineAnswered(change: Change, role: string, yes: boolean): void {
  change.emit({ type: 'role.quarantined', role, quarantined: yes });
}

export function releaseRole(change: Change, { role }: { role: string }): void {
  if (!careerOf(change.state, role).quarantined)
    throw new Refusal('not-quarantined', `${role} is not in quarantine. \`nexus-tui trust\` shows the roles that are.`);
  change.emit({ type: 'role.quarantined', role, quarantined: false });
}

/**
 * What would stop working without this role, or null. A language's reviewer is not essential,
 * because the general reviewer can stand in.
 */
function lossWithout({ classes, reviewer, auditor }: Routing, role: string): string | null {
  if (role === BOSS_ROLE) return 'a goal must name another role';
  const named = Object.values(classes).flatMap(({ required, optional }) => [...required.reviews, ...optional.reviews]);
  const gates = [...named, reviewer, auditor, VALIDATOR_ROLE, CHALLENGER];
  return gates.includes(role) ? 'the gate that needs its review will have no reviewer' : null;
}

function withdrawAbout(change: Change, type: 'deprecation' | 'quarantine', role: string): void {
  withdraw(change, ({ subject }) => subject.type === type && subject.role === role);
}
