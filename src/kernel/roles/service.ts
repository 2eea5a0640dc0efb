import { OPERATOR } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Role } from '../../protocol/role.ts';
import type { Standing } from '../../protocol/standing.ts';
import type { State } from '../../protocol/state.ts';
import type { Change, Context } from '../change.ts';
import type { UnavailableRole } from '../extensions.ts';
import { features } from '../extensions.ts';

type Roles = Pick<Context, 'roles' | 'benched'>;

export function inService<Role extends { name: string }>(state: State, roles: Role[]): Role[] {
  const benched = unavailableRoles(state);
  return benched.length === 0 ? roles : roles.filter(({ name }) => !benched.some(({ role }) => role === name));
}

/** Takes the roles that may be given no work out of `roles`, so that no gate, pattern or duty can come upon one. */
export function withBench<Rules extends Roles>(state: State, rules: Rules): Rules {
  const all = everyRole(rules);
  const roles = inService(state, all);
  return roles === rules.roles ? rules : { ...rules, roles, benched: all.filter((role) => !roles.includes(role)) };
}

/** The role of that name, if it is in service. */
export function findRole({ roles }: Pick<Context, 'roles'>, name: string): Context['roles'][number] | undefined {
  return roles.find((role) => role.name === name);
}

export function everyRole({ roles, benched }: Roles): Context['roles'] {
  return benched ? [...roles, ...benched] : roles;
}

/** Why a role is not among those in service, to follow its name. */
export function absenceOf(state: State, role: string): string {
  return unavailableRoles(state).find((each) => each.role === role)?.status ?? 'is missing or disabled';
}

/** The same, where a role may be in service and yet not do for the job. */
export function unfitnessOf(state: State, rules: Roles, role: string): string {
  const access = findRole(rules, role)?.access;
  return access ? `has ${access} access` : absenceOf(state, role);
}

export function requireInService({ state, context }: Change, role: string): void {
  const unavailable = unavailableRoles(state).find((each) => each.role === role);
  if (!unavailable) return;
  const remedy = context.caller === OPERATOR ? unavailable.remedy : 'Choose another role, or `ask` the operator';
  throw new Refusal('role-unavailable', `${role} ${unavailable.cause}. ${remedy}.`);
}

/** The roles in `shown`, and every one that has a record. Best first. */
export function standingsOf(state: State, roles: Pick<Role, 'name'>[], shown?: string[]): Standing[] {
  return features().flatMap((feature) => feature.roles?.standings(state, roles, shown) ?? []);
}

function unavailableRoles(state: State): UnavailableRole[] {
  return features().flatMap(({ roles }) => roles?.unavailable(state) ?? []);
}
