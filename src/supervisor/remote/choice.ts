import { listFiles, textAt } from '../../git/history.ts';
import { autonomyOf } from '../../kernel/index.ts';
import { placeNamed, readPlaces } from '../../places/transport.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Autonomy } from '../../protocol/autonomy.ts';
import { type GoalPlace, HERE } from '../../protocol/place.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Origin } from '../../protocol/task.ts';
import { engineFor } from '../engines.ts';
import type { Team } from '../team.ts';

type Wanted = { on: string | undefined; origin: Origin | null; autonomy: Autonomy | undefined; engine: string };

/** The places that a new goal can be given, with the default first. */
export function placeNames({ settings, environments }: Team): string[] {
  const { places, defaultPlace = HERE } = readPlaces(environments.current);
  return [...new Set([settings.config.place ?? defaultPlace, HERE, ...Object.keys(places)])];
}

/** The default place, if a scheduled run is a member's first goal. Other work that the team starts gets none. */
export async function placeForRun(team: Team, agent: Agent, origin: Origin): Promise<GoalPlace | undefined> {
  const isFollowUp = team.state.tasks.some((task) => task.agent === agent.name && task.base !== null);
  if (!agent.member || isFollowUp) return undefined;
  const { kind: engine } = engineFor(team, team.settings.roleOf(agent), agent.engine).engine;
  return choosePlace(team, { on: undefined, origin, autonomy: autonomyOf(team.state, agent), engine });
}

/** The place for a new goal: the one named, or the project's, or the operator's. Refuses one that cannot do the goal. */
export async function choosePlace(
  team: Team,
  { on, origin, autonomy, engine }: Wanted,
): Promise<GoalPlace | undefined> {
  const env = team.environments.current;
  const [name = HERE] = on ? [on] : placeNames(team);
  if (name === HERE) return undefined;
  const place = placeNamed(name, env);
  const refuse = (why: string): Refusal =>
    new Refusal('place-unfit', `This goal cannot run on ${name}: ${why}. \`--on ${HERE}\` runs it on this machine.`);
  if (!origin) throw refuse('it has no git commit to send');
  if (engine !== 'claude') throw refuse('only Claude Code runs in a place');
  if (autonomy === 'sandbox' && 'ssh' in place) throw refuse('a machine behind ssh is no sandbox');
  const files = await listFiles(team.checkout(), origin.commit);
  if (files.includes('.gitmodules')) throw refuse('submodules are not sent');
  for (const file of files.filter((path) => /(^|\/)\.gitattributes$/.test(path)))
    if (/^[^#\n]*\sfilter=/m.test(await textAt(team.checkout(), origin.commit, file)))
      throw refuse('files that need a git filter, such as Git LFS, are not sent');
  return { name, maxAgents: place.maxAgents };
}
