import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { BOSS_ROLE, RoleName, WORKER_ROLE } from '../../protocol/role.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { requireNotKilledByOperator } from '../agents/control.ts';
import { createAgent, requireMayStart, roleFor } from '../agents/create.ts';
import { findAgent, freeName, isAncestor, requireValidName } from '../agents/names.ts';
import { restart, wake } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { hasOutside, markCopies } from '../outside/frame.ts';
import { findRole, specialists } from '../roles.ts';
import { requireTaskTeam } from '../teams.ts';
import { findTask, openTaskOf } from './queries.ts';

/** A request to dispatch a task. If `to` names an archived agent, `archived` is its record. */
export type Assignment = Input<'dispatch'> & { task: string; archived?: Agent };

export function assignee(change: Change, input: Assignment, parent: Task | null, shared: boolean): Agent {
  if (input.team !== undefined) return remoteAgent(change, input, requireTaskTeam(change.state, input.team, shared));
  if (input.to !== undefined) return continued(change, input.to, input, shared, parent?.site);
  const role = roleOf(change, input, input.role ?? (parent ? WORKER_ROLE : BOSS_ROLE));
  if (input.name !== undefined) requireValidName(input.name);
  const name = freeName(change.state, input.name ?? (!parent && role.role === BOSS_ROLE ? 'boss' : role.role));
  createAgent(change, { name, ...role, engine: input.engine, model: input.model ?? null, standing: false });
  return change.agent(name);
}

/** Picks the agent for a reassigned task that must stay with its remote team or folder. Null for any other task. */
export function sameAssignee(change: Change, task: Task, parent: Task | null, role: string | undefined): Agent | null {
  const { name, link, member } = change.agent(task.agent);
  if (!link && task.site === parent?.site) return null;
  if (!link && member?.folder !== task.site)
    throw new Refusal(
      'wrong-folder',
      `${task.id} was in ${task.site}, which is no longer ${name}'s folder. Dispatch it as a new task.`,
    );
  const order = link ? { team: link, role: role ?? task.role } : { to: name, role };
  const agent = assignee(change, { task: task.text, ...order }, parent, task.origin === null);
  if (agent.access !== task.access)
    throw new Refusal(
      'wrong-access',
      `${task.id} is for a role with ${task.access} access, and ${agent.role} has ${agent.access} access.`,
    );
  change.emit({ type: 'agent.reassigned', agent: agent.name, parent: parent?.agent ?? null, model: null });
  return change.agent(agent.name);
}

/** Creates a single local agent that represents a remote team, whatever the number of agents in that team. */
function remoteAgent(change: Change, input: Assignment, link: string): Agent {
  const local = (['to', 'description', 'engine', 'model', 'skills', 'pattern'] as const).find(
    (key) => input[key] !== undefined,
  );
  if (local)
    throw new Refusal('conflicting-options', `A task for another team takes no ${local} option. Leave it out.`);
  const role = roleFor(change, input.role ?? WORKER_ROLE);
  if (input.name !== undefined) requireValidName(input.name);
  const name = freeName(change.state, input.name ?? link);
  createAgent(change, {
    name,
    role: role.name,
    access: role.access === 'read' ? 'read' : 'write',
    standing: false,
    link,
  });
  return change.agent(name);
}

function roleOf(change: Change, input: Assignment, name: string): Pick<Agent, 'role' | 'access' | 'specialty'> {
  const { description } = input;
  // The description becomes part of a system prompt, so it must not contain untrusted text.
  if (description && hasOutside(markCopies(change.state, description)))
    throw new Refusal(
      'outside-text',
      "A specialist's description cannot contain untrusted outside text, such as text from an issue. Describe the role in your own words.",
    );
  const isKnown = findRole(change.context, name) !== undefined;
  const earlier = isKnown ? undefined : specialists(change.state).findLast(({ role }) => role === name);
  if (description === undefined && !earlier) {
    const { access } = roleFor(change, name);
    if ((input.access ?? access) !== access)
      throw new Refusal(
        'wrong-access',
        `${name} has ${access} access, which a dispatch cannot change. Omit \`access\`.`,
      );
    return { role: name, access, specialty: null };
  }
  if (isKnown)
    throw new Refusal(
      'name-taken',
      `${name} is a role already. Omit \`description\` to use it, or choose an unused name to define a new role.`,
    );
  if (!RoleName.safeParse(name).success)
    throw new Refusal(
      'invalid-name',
      `"${headline(name, 40)}" cannot be a role's name. Use lower-case letters, digits and -, such as rust-expert.`,
    );
  const { caller } = change.context;
  const access =
    input.access ??
    earlier?.access ??
    (caller === OPERATOR || change.agent(caller).access === 'plan' ? 'write' : 'read');
  requireMayStart(change, { name, access });
  return {
    role: name,
    access,
    specialty: { description: description ?? earlier?.specialty.description ?? '', writeUp: null, judged: false },
  };
}

function continued(change: Change, name: string, input: Assignment, shared: boolean, site?: string): Agent {
  const { caller } = change.context;
  if (!findAgent(change.state, name) && input.archived)
    change.emit({ type: 'agent.restored', record: { ...input.archived, parent: null } });
  const agent = change.agent(name);
  const clash =
    (['name', 'description', 'access'] as const).find((key) => input[key] !== undefined) ??
    ((input.role ?? agent.role) !== agent.role && 'role');
  if (clash)
    throw new Refusal(
      'conflicting-options',
      `${agent.name} already exists, so its name and role (${agent.role}) cannot change. Leave ${clash} out.`,
    );
  if ((input.engine ?? agent.engine) !== agent.engine)
    throw new Refusal(
      'engine-fixed',
      `${agent.name} cannot change engine, because its conversation is stored by the current engine. Omit \`engine\`.`,
    );
  requireFree(change, agent);
  requireMayStart(change, { name: agent.role, access: agent.access });
  const isAtHome = Boolean(agent.member?.folder);
  if (!isAtHome && (agent.workspace || agent.member) && agent.workspace?.site !== site)
    throw new Refusal(
      'wrong-folder',
      `${agent.name} works in another folder, so it cannot take this task. Dispatch a new agent.`,
    );
  if (!isAtHome && agent.workspace && agent.workspace.shared !== shared)
    throw new Refusal(
      'wrong-folder',
      `${agent.name} worked ${shared ? 'in a worktree' : 'before the project had a commit'}, so it cannot take this task. Dispatch a new agent.`,
    );
  wake(change, agent);
  const parent = caller === OPERATOR ? null : caller;
  const model = input.model ?? agent.model;
  change.emit({ type: 'agent.reassigned', agent: agent.name, parent, model });
  // Restart the agent if its model, skills or parent change, because those are fixed at launch.
  const hasSkills = input.skills?.length || findTask(change.state, agent.task)?.skills.length;
  if (agent.process && (agent.stopped !== null || parent !== agent.parent || model !== agent.model || hasSkills))
    restart(change, change.agent(name));
  return change.agent(name);
}

function requireFree(change: Change, agent: Agent): void {
  const { state, context } = change;
  if (agent.argv) throw new Refusal('plain-program', `${agent.name} is a plain program, and takes no tasks.`);
  const busy = openTaskOf(state, agent) ?? state.tasks.find((task) => isOpen(task) && task.dispatcher === agent.name);
  if (busy)
    throw new Refusal(
      'agent-busy',
      `${agent.name} is not finished: ${busy.id} is ${busy.state}. Mail it, wait, or dispatch a new agent.`,
    );
  if (context.caller === OPERATOR) return;
  requireNotKilledByOperator(agent);
  if (agent.stopped === null && agent.parent !== context.caller && !agent.member)
    throw new Refusal(
      'agent-not-yours',
      `${agent.name} is working for someone else. Mail it, or dispatch a new agent.`,
    );
  if (isAncestor(state, agent.name, change.agent(context.caller)))
    throw new Refusal('agent-above-caller', `${agent.name} is above you in the team, so it cannot work for you.`);
}
