import type { Agent } from '../protocol/agent.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { State } from '../protocol/state.ts';
import { headline } from '../protocol/text.ts';
import { features } from './extensions.ts';

type LinkedTeam = { name: string; takesTasks: boolean };

export function linkedTeams(state: State): LinkedTeam[] {
  return features().flatMap(({ teams }) => teams?.(state) ?? []);
}

export function findTeam(state: State, name: string): LinkedTeam | undefined {
  return linkedTeams(state).find((team) => team.name === name.toLowerCase());
}

export function unknownTeam(state: State, name: string): string {
  const names = linkedTeams(state).map((team) => team.name);
  const known =
    names.length > 0
      ? `The linked teams are ${names.join(', ')}.`
      : 'The operator can connect another team with `link`.';
  return `No team named "${headline(name, 40)}" is linked. ${known}`;
}

export function isCutOff(state: State, { link }: Agent): boolean {
  return link !== null && !findTeam(state, link)?.takesTasks;
}

export function requireTaskTeam(state: State, name: string, shared: boolean): string {
  const team = findTeam(state, name);
  if (!team) throw new Refusal('team-not-found', unknownTeam(state, name));
  if (!team.takesTasks)
    throw new Refusal(
      'team-takes-no-tasks',
      `${team.name} created this link, so that team can send tasks here but cannot be given any. Use \`bridge\` to send it a message.`,
    );
  if (shared)
    throw new Refusal(
      'shared-folder',
      'Tasks are sent to other teams through git, but this task has no commit to start from, or is in a folder that is edited in place.',
    );
  return team.name;
}

export function requireLocal({ name, link }: Agent): void {
  if (link)
    throw new Refusal(
      'remote-agent',
      `${name} represents the team ${link}, and has no process here. Mail to it reaches the remote agent, and \`kill\` cancels its task.`,
    );
}
