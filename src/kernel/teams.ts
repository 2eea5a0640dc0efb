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
  const known = names.length > 0 ? `The linked teams are ${names.join(', ')}.` : 'The operator links one with `link`.';
  return `No team named "${headline(name, 40)}" is linked. ${known}`;
}

/** The agent stands for a team that no longer takes our tasks. */
export function isCutOff(state: State, { link }: Agent): boolean {
  return link !== null && !findTeam(state, link)?.takesTasks;
}

/** Gives the team's exact name, if it can be given a task. */
export function requireTaker(state: State, name: string, shared: boolean): string {
  const team = findTeam(state, name);
  if (!team) throw new Refusal('team-not-found', unknownTeam(state, name));
  if (!team.takesTasks)
    throw new Refusal(
      'team-takes-no-tasks',
      `${team.name} linked to this team, and tasks go only the other way. Mail it with \`bridge\`.`,
    );
  if (shared)
    throw new Refusal(
      'shared-folder',
      "A task goes to another team by git, and this one has no commit to start from, or is in a member's folder.",
    );
  return team.name;
}

/** For what only an agent with a process can do. */
export function requireHere({ name, link }: Agent): void {
  if (link)
    throw new Refusal(
      'remote-agent',
      `${name} stands for the team ${link}, and has no process here. Mail reaches whoever has its task, and \`kill\` calls that off.`,
    );
}
