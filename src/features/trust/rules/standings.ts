import jStat from 'jstat';
import { derived, type UnavailableRole } from '../../../kernel/index.ts';
import type { Role } from '../../../protocol/role.ts';
import type { Stage, Standing, Tally } from '../../../protocol/standing.ts';
import type { State } from '../../../protocol/state.ts';
import type { Career } from '../records/trust.ts';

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

/** A smaller move than this would not show in the two decimals of the trust pane. */
const STEADY = 0.01;

type Listed = Pick<Role, 'name'> & Partial<Pick<Role, 'source'>>;

/** The stages are looked over after every command, and a tally keeps its identity until it changes. */
export const lowerBound = derived((tally: Tally) => quantile(tally, 0.05));

/** A new role starts as if it had five verdicts at 90%, so that one result moves it without deciding it. */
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

/** The operator wrote or chose any other role, so it is no candidate; but nothing is known of it yet. */
export function firstStage(roles: Listed[], role: string): Stage {
  return roles.some(({ name, source }) => name === role && source === 'built-in') ? 'active' : 'probationary';
}

export function standingOf(state: State, roles: Listed[], role: string): Standing {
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

/** The roles in `shown`, and every one that has a verdict, a stage of its own or a quarantine. Best first. */
export function standings(state: State, roles: Listed[], shown = roles.map(({ name }) => name)): Standing[] {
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
    const remedy = `\`nexus-tui trust trial ${role} TASK\` gives it one`;
    return { role, status: 'is only a candidate', cause: 'is a candidate, and takes only trial tasks', remedy };
  }),
);
