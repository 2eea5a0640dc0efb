import type { Agent } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { headline } from '../../protocol/text.ts';
import type { Change, Context } from '../change.ts';
import { news } from '../mail/notices.ts';
import { findRole } from '../roles.ts';
import { archiveAgent } from '../tasks/archive.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { createAgent, hasRoom } from './create.ts';
import { findAgent } from './names.ts';
import { stopAgent } from './restart.ts';

/** Creates and stops members (permanent agents) to match the config. A member finishes its open task first. */
export function reconcileMembers(change: Change): void {
  const { members } = change.context.config;
  for (const agent of change.state.agents.filter(({ member }) => member)) {
    const wanted = members[agent.name];
    const isSame = wanted?.role === agent.role && (wanted.folder ?? null) === agent.member?.folder;
    if (isSame || openTaskOf(change.state, agent)) continue;
    change.emit({ type: 'agent.dismissed', agent: agent.name });
    stopAgent(change, agent.name, 'its entry in the config was changed or removed');
  }
  for (const [name, { role, folder = null }] of Object.entries(members)) {
    const holder = findAgent(change.state, name);
    const access = findRole(change.context, role)?.access;
    if (!access || !hasRoom(change.state) || (holder && !isReplaceable(change.state, holder))) continue;
    if (holder) archiveAgent(change, holder);
    createAgent(change, { name, role, access, standing: true, parent: null, member: { folder } });
  }
}

function isReplaceable(state: State, agent: Agent): boolean {
  return !agent.member && agent.stopped !== null && !agent.process && !openTaskOf(state, agent);
}

/** Whether a member (a permanent agent) has no process, because it has no mail or work yet. */
export function isDormant(state: State, agent: Agent): boolean {
  return agent.member !== null && !agent.process && !openTaskOf(state, agent) && news(state, agent.name).length === 0;
}

export function memberFaults(state: State, { config, roles }: Pick<Context, 'config' | 'roles'>): string[] {
  return Object.entries(config.members).flatMap(([name, { role }]) => {
    if (findAgent(state, name)?.member) return [];
    if (!roles.some((candidate) => candidate.name === role))
      return `The member ${name} needs the role ${role}, which is missing or unavailable.`;
    return findAgent(state, name)
      ? `The member ${name} in the config cannot start until another agent of that name has stopped.`
      : [];
  });
}

export function membersText(state: State, { members }: Context['config'], reader: string): string[] {
  const others = state.agents.filter(({ member, name }) => member && name !== reader && members[name]);
  const lines = others.map(({ name, role, member }) => {
    const where = member?.folder ? `, in ${headline(member.folder, 80)}` : '';
    return `- ${name} (${role}${where}): ${headline(members[name]?.charter ?? '', 120)}`;
  });
  return lines.length > 0 ? ['Members, which take mail, or a task by `dispatch` with `to`:', ...lines] : [];
}
