import { type Agent, OPERATOR } from '../protocol/agent.ts';
import type { Input } from '../protocol/commands.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Role } from '../protocol/role.ts';
import type { RoleStanding } from '../protocol/standing.ts';
import type { State } from '../protocol/state.ts';
import type { Task } from '../protocol/task.ts';
import type { Change, Context, RoleSummary } from './change.ts';
import { openDecision } from './decisions/open.ts';
import { features, type UnavailableRole } from './extensions.ts';
import { tell } from './mail/post.ts';
import { findTask } from './tasks/queries.ts';

type Roles = Pick<Context, 'roles' | 'unavailable'>;

export function availableRoles<Role extends { name: string }>(state: State, roles: Role[]): Role[] {
  const out = unavailableRoles(state);
  return out.length === 0 ? roles : roles.filter(({ name }) => !out.some(({ role }) => role === name));
}

/** Moves unavailable roles out of `roles`, so that the supervisor never gives them work. */
export function withoutUnavailable<Rules extends Roles>(state: State, rules: Rules): Rules {
  const all = everyRole(rules);
  const roles = availableRoles(state, all);
  return roles === rules.roles ? rules : { ...rules, roles, unavailable: all.filter((role) => !roles.includes(role)) };
}

export function findRole({ roles }: Pick<Context, 'roles'>, name: string): RoleSummary | undefined {
  return roles.find((role) => role.name === name);
}

export function everyRole({ roles, unavailable }: Roles): Context['roles'] {
  return unavailable ? [...roles, ...unavailable] : roles;
}

/** Why a role is unavailable, as a phrase to follow its name. */
export function whyUnavailable(state: State, role: string): string {
  return unavailableRoles(state).find((each) => each.role === role)?.status ?? 'is missing or disabled';
}

export function whyUnfit(state: State, rules: Roles, role: string): string {
  const access = findRole(rules, role)?.access;
  return access ? `has ${access} access` : whyUnavailable(state, role);
}

export function requireAvailable({ state, context }: Change, role: string): void {
  const unavailable = unavailableRoles(state).find((each) => each.role === role);
  if (!unavailable) return;
  const remedy = context.caller === OPERATOR ? unavailable.remedy : 'Choose another role, or `ask` the operator';
  throw new Refusal('role-unavailable', `${role} ${unavailable.cause}. ${remedy}.`);
}

export function standingsOf(state: State, roles: Pick<Role, 'name'>[], shown?: string[]): RoleStanding[] {
  return features().flatMap((feature) => feature.roles?.standings(state, roles, shown) ?? []);
}

function unavailableRoles(state: State): UnavailableRole[] {
  return features().flatMap(({ roles }) => roles?.unavailable(state) ?? []);
}

type Specialist = Agent & { specialty: NonNullable<Agent['specialty']> };

/** The agents whose role was defined in a dispatch. Such a role has no file, and lasts as long as its agent. */
export function specialists(state: State): Specialist[] {
  return state.agents.filter((agent): agent is Specialist => agent.specialty !== null);
}

export function writeUp(change: Change, { prompt, domains }: Input<'write-up'>): void {
  const { name, role, specialty } = change.agent(change.context.caller);
  if (!specialty || findRole(change.context, role))
    throw new Refusal(
      'role-has-file',
      'Your role already has a file. Suggest changes under the EVOLUTION SIGNAL heading of your final report.',
    );
  change.emit({
    type: 'agent.specialty',
    agent: name,
    specialty: { ...specialty, writeUp: { prompt, domains }, judged: false },
  });
}

/** Agents with an ad hoc role whose work passed a check, and whose role has not yet been considered for saving. */
export function provenSpecialists(state: State): Specialist[] {
  return specialists(state).filter(
    ({ name, specialty }) =>
      !specialty.judged && state.tasks.some((task) => task.agent === name && isVerified(state, task)),
  );
}

/** Offers to save an ad hoc role's prompt as a role file, or reports why the prompt is invalid. */
export function writeUpJudged(
  change: Change,
  input: { agent: string } & ({ text: string } | { refusal: string }),
): void {
  const { name, role, specialty } = change.agent(input.agent);
  if (!specialty) return;
  change.emit({ type: 'agent.specialty', agent: name, specialty: { ...specialty, writeUp: null, judged: true } });
  if (change.state.decisions.some(({ subject }) => subject.type === 'role' && subject.name === role)) return;
  if ('refusal' in input) return void tell(change, OPERATOR, input.refusal);
  openDecision(change, {
    subject: { type: 'role', name: role },
    text: `Keep the specialist ${role} as a project role? Its work was verified, and ${name} wrote this prompt. "yes" saves it in .nexus/agents/${role}.md.`,
    detail: input.text,
  });
}

/** A read-only task has no check of its own, so its goal's check counts. */
function isVerified(state: State, task: Task): boolean {
  const checked = task.access === 'write' ? task : findTask(state, task.goal);
  return task.state === 'done' && checked?.verification === 'passed';
}
