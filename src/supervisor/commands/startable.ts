import { programOf } from '../../engines/choice.ts';
import type { Need } from '../../protocol/engine.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { engineFor } from '../engines.ts';
import type { Team } from '../team.ts';
import { requireValidConfig } from './project.ts';

/** Refuses at once what could only fail later, out of the caller's sight. */
export async function requireStartable(
  team: Team,
  role: string,
  skills: string[] = [],
  { engine, model, needs }: { engine?: string | null; model?: string; needs?: Need[] } = {},
): Promise<void> {
  requireValidConfig(team);
  team.reloadRoles();
  // Gates that a broken file was meant to add must not be skipped.
  const [fault] = team.settings.routingFaults.filter((text) => text.includes('/routing/'));
  if (fault) throw new Refusal('invalid-config', fault);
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
      `That model's name holds the value of ${variable}, which is never recorded. Make it a profile's model.`,
    );
  await programOf(choice, team.environments.current, team.project.root);
}
