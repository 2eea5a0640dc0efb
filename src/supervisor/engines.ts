import { type Choice, choose, needsOf, type Profiles, readProfiles, requireEnforced } from '../engines/choice.ts';
import type { Need } from '../protocol/engine.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Role } from '../protocol/role.ts';
import type { Environment } from '../system/project.ts';
import { userConfigFile } from '../system/user-config-file.ts';
import type { Team } from './team.ts';

/**
 * Returns the `named` engine (agent CLI), or else the role's. Throws if that engine cannot enforce the role's
 * restrictions or those in `more`. `role` is undefined for a specialist that does not exist yet.
 */
export function engineFor(
  team: Team,
  role: Role | undefined,
  named: string | null | undefined,
  more: Need[] = [],
  env: Environment = team.environments.current,
): Choice {
  const choice = choose(named ?? role?.engine ?? 'claude', profilesOf(team, env), env);
  const needs = role ? needsOf(role, team.settings.config.permissionMode) : [];
  requireEnforced(choice, role?.name ?? 'this agent', [...needs, ...more]);
  return choice;
}

/** Rereads the engine profiles, so that edits apply at once, and registers their secrets. */
function profilesOf({ secrets }: Team, env: Environment): Profiles {
  try {
    const profiles = readProfiles(env);
    const named = Object.entries(profiles).flatMap(([name, { model }]) => [name, model]);
    for (const profile of Object.values(profiles))
      for (const [name, value] of Object.entries(profile.env ?? {}))
        if (value !== null && !named.includes(String(value))) secrets.addWhole(String(value), name);
    return profiles;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Replace the error message, which may quote the file's secrets and end up in the journal.
    throw new Refusal(
      'invalid-config',
      `The engine profiles in ${userConfigFile(env)} are not valid. \`nexus-tui doctor\` shows the error.`,
    );
  }
}
