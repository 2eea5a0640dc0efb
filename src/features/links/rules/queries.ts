import { openTaskOf, unknownTeam } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import type { Link } from '../records.ts';

export function findLink(state: State, name: string | null): Link | undefined {
  return state.links.find((link) => link.name === name?.toLowerCase());
}

export function linkNamed(state: State, name: string): Link {
  const link = findLink(state, name);
  if (!link) throw new Refusal('team-not-found', unknownTeam(state, name));
  return link;
}

/** Whether mail or a task of ours cannot go on without the line to that team. */
export function isAwaited(state: State, name: string): boolean {
  const hasTask = state.agents.some((agent) => agent.link === name && openTaskOf(state, agent)?.state === 'running');
  return hasTask || (findLink(state, name)?.outbox.length ?? 0) > 0;
}
