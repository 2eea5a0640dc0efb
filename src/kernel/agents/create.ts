import { closest } from 'fastest-levenshtein';
import { type Agent, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { MAX_AGENTS, MAX_DEPTH, MAX_REMOTE_AGENTS } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import type { Change, RoleSummary } from '../change.ts';
import { dutyKind } from '../extensions.ts';
import { requireAvailable } from '../roles.ts';
import { archiveAgent } from '../tasks/archive.ts';
import { openTaskOf, placeOfAgent } from '../tasks/queries.ts';
import { findAgent, freeName, requireValidName } from './names.ts';

type NewAgent = Pick<Agent, 'name' | 'role' | 'access' | 'standing'> &
  Partial<
    Pick<Agent, 'argv' | 'engine' | 'environment' | 'folder' | 'link' | 'member' | 'model' | 'specialty' | 'parent'>
  >;

/** A role for a new agent. `runsOn` overrides the role's default engine and model. */
export type Recruit = RoleSummary & { runsOn?: Pick<Agent, 'engine' | 'model'> };

export function spawn(change: Change, input: Input<'spawn'> & { folder?: string }): string {
  const role = roleFor(change, input.role);
  const task = callersTask(change);
  if (task && change.task(task.goal).course?.planning === true)
    throw new Refusal(
      'plan-not-approved',
      'The operator must approve your plan first. Dispatch its tasks, which wait for that approval, and call `wait`.',
    );
  const name = exactName(change, input.name, role.name);
  createAgent(change, {
    name,
    role: role.name,
    access: role.access,
    standing: true,
    folder: task?.origin?.folder ?? input.folder,
  });
  return name;
}

export function run(change: Change, input: Input<'run'>): string {
  const name = exactName(change, input.name, input.cmd[0]?.split('/').at(-1) ?? 'command');
  createAgent(change, { name, role: 'command', access: 'read', argv: input.cmd, standing: true });
  return name;
}

export function recruit(change: Change, role: Recruit, parent: string | null, wanted = role.name): Agent {
  const name = freeName(change.state, wanted);
  createAgent(change, { name, role: role.name, access: role.access, standing: false, parent, ...role.runsOn });
  return change.agent(name);
}

export function createAgent(change: Change, fields: NewAgent): void {
  requireRoom(change.state);
  const { caller, environments } = change.context;
  const { parent = caller === OPERATOR ? null : caller } = fields;
  // Inherit the parent's engine, so that work given to a local model never reaches another model.
  const { engine = (parent !== null && findAgent(change.state, parent)?.engine) || null } = fields;
  const callers = caller === SUPERVISOR ? undefined : environments?.caller;
  const environment =
    fields.environment ?? findAgent(change.state, parent ?? '')?.environment ?? callers ?? environments?.own;
  change.emit({
    type: 'agent.created',
    record: {
      parent,
      argv: null,
      link: null,
      member: null,
      model: null,
      specialty: null,
      ...fields,
      engine,
      ...(environment && { environment }),
      servers: [],
      restart: null,
      key: `a${change.state.counters.agent + 1}`,
      task: null,
      duty: null,
      stopped: null,
      paused: false,
      process: null,
      activity: 'starting',
      addressed: false,
      background: false,
      session: null,
      workspace: null,
      costUsd: 0,
      contextPercent: null,
    },
  });
}

export function hasRoom(state: State, agents = 1): boolean {
  const live = state.agents.filter((agent) => agent.stopped === null);
  if (live.length + agents <= MAX_AGENTS) return true;
  const remote = live.filter((agent) => placeOfAgent(state, agent)).length;
  return live.length - remote + agents <= MAX_AGENTS && remote + agents <= MAX_REMOTE_AGENTS;
}

export function requireRoom(state: State): void {
  if (hasRoom(state)) return;
  throw new Refusal(
    'team-full',
    `The team is at its limit of ${MAX_AGENTS} agents here, or ${MAX_REMOTE_AGENTS} in other places. Wait for one to finish, or kill one.`,
  );
}

export function roleFor(change: Change, name: string): RoleSummary {
  requireAvailable(change, name);
  const { roles, caller } = change.context;
  const role = roles.find((candidate) => candidate.name === name);
  if (role) return requireMayStart(change, role);
  const names = rolesFor(change.state, caller, roles).map((candidate) => candidate.name);
  const hint = names.length > 0 ? ` Did you mean "${closest(name, names)}"? \`capabilities\` lists the roles.` : '';
  throw new Refusal(
    'role-not-found',
    `There is no role named "${headline(name, 40)}".${hint} To define a new role with that name, give \`dispatch\` a description.`,
  );
}

/** Refuses a role that the caller may not start, so that no agent gains access by starting another. */
export function requireMayStart(change: Change, role: RoleSummary): RoleSummary {
  requireAvailable(change, role.name);
  if (rolesFor(change.state, change.context.caller, [role]).length > 0) return role;
  throw new Refusal(
    'planners-only',
    `Only a planner may start ${role.name}. You may start read-only roles, such as deep-reviewer: \`capabilities\` lists them. For work outside your task, \`propose\` it.`,
  );
}

export function rolesFor<Role extends RoleSummary>(state: State, caller: string, roles: Role[]): Role[] {
  const agent = findAgent(state, caller);
  // Reviewers may start only read-only roles, so that they never review edits that they ordered.
  const anyone = caller === OPERATOR || (agent?.access === 'plan' && !openTaskOf(state, agent)?.review);
  return roles.filter((role) => anyone || role.access === 'read');
}

export function callersTask(change: Change): Task | null {
  const { caller } = change.context;
  if (caller === OPERATOR) return null;
  const task = openTaskOf(change.state, change.agent(caller));
  if (task?.state !== 'running') {
    throw new Refusal(
      'no-open-task',
      'You have no open task, so you cannot start agents. If you see work that needs doing, `propose` it.',
    );
  }
  if (dutyKind(task)?.delegates === false)
    throw new Refusal(
      'duty-forbids',
      'Your kind of task does not allow starting agents. Do only what your task asks, and say in your result what is left.',
    );
  if (task.depth >= MAX_DEPTH) {
    throw new Refusal(
      'depth-limit',
      `Tasks nest ${MAX_DEPTH} levels deep at most, and yours is at the last level. Do this part yourself.`,
    );
  }
  return task;
}

/** Refuses a requested name that is taken. Making it unique with a suffix would break scripts that use the name. */
function exactName(change: Change, wanted: string | undefined, fallback: string): string {
  if (wanted === undefined) return freeName(change.state, fallback);
  requireValidName(wanted);
  const holder = findAgent(change.state, wanted);
  if (holder?.argv && holder.stopped !== null && !holder.process) archiveAgent(change, holder);
  else if (holder) {
    const revive = holder.stopped === null ? '' : `, or bring it back with \`revive ${holder.name}\``;
    throw new Refusal('name-taken', `An agent named "${holder.name}" already exists. Choose another name${revive}.`);
  }
  return wanted;
}

/** Spawns an agent whose conversation starts as a copy of one of the operator's Claude Code conversations. */
export function adopt(change: Change, { transcript, ...input }: Input<'spawn'> & { transcript: string }): string {
  const agent = spawn(change, input);
  change.emit({ type: 'agent.adopted', agent, transcript });
  return agent;
}
