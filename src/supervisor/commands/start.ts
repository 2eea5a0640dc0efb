import { programOf } from '../../engines/choice.ts';
import { approvalOf } from '../../kernel/index.ts';
import { COMMANDS } from '../../protocol/commands.ts';
import type { Need } from '../../protocol/engine.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { lookUpTask } from '../archive.ts';
import { engineFor } from '../engines.ts';
import type { Team } from '../team.ts';
import { requireValidConfig } from './project.ts';

/** Refuses if an agent with this role could not start, so that the caller gets the error now, not at launch. */
export async function requireStartable(
  team: Team,
  role: string,
  skills: string[] = [],
  { engine, model, needs }: { engine?: string | null; model?: string; needs?: Need[] } = {},
): Promise<void> {
  requireValidConfig(team);
  team.reloadRoles();
  // Refuse if a routing file is broken, or the reviews that it requires would be skipped.
  if (team.settings.routingFault) throw new Refusal('invalid-config', team.settings.routingFault);
  team.settings.requireUsable(role);
  team.settings.skills(skills);
  const choice = engineFor(
    team,
    team.settings.roster.roles.find(({ name }) => name === role),
    engine,
    needs,
  );
  const variable = model && team.secrets.nameIn(model);
  if (variable)
    throw new Refusal(
      'holds-secret',
      `The model name contains the secret value of ${variable}, which cannot be recorded. Set the model in an engine profile instead.`,
    );
  await programOf(choice, team.environments.current, team.project.root);
}

export function startTeam(team: Team): void {
  if (team.state.down) team.decide('setDown', { down: false });
}

/**
 * Starts a stopped team before a valid `wait`, `run` or `try`, since those need a running team.
 * Other commands start the team only after they succeed, so a refused command spends nothing.
 */
export async function startEarly(team: Team, name: string, input: unknown, caller: string): Promise<void> {
  if (name === 'wait') await lookUpTask(team, COMMANDS.wait.input.parse(input).id);
  else if (name === 'run') team.rehearse('run', COMMANDS.run.input.parse(input), caller);
  else if (name !== 'try' || !(await isTriable(team, input))) return;
  startTeam(team);
}

async function isTriable(team: Team, input: unknown): Promise<boolean> {
  const { id, dev, approve } = COMMANDS.try.input.parse(input);
  const { parent, state, landed, origin, commit } = await lookUpTask(team, id);
  const command = team.settings.config.dev;
  const mayRun = !dev || (command && (approve || approvalOf(team.state, command)));
  return Boolean(!parent && state === 'done' && !landed && origin && commit && mayRun);
}
