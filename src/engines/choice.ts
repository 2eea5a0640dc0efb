import { EnginesConfig, NEEDS, type Need, type Profile } from '../protocol/engine.ts';
import { Refusal } from '../protocol/refusal.ts';
import { Engine as EngineKind, type Role } from '../protocol/role.ts';
import { headline } from '../protocol/text.ts';
import { ifPresent, readText } from '../system/files.ts';
import { expandHome } from '../system/home.ts';
import { readJsonFile } from '../system/json-file.ts';
import type { Environment } from '../system/project.ts';
import { userConfigFile } from '../system/user-config-file.ts';
import { ENGINES } from './all.ts';
import type { Engine } from './engine.ts';
import { findProgram } from './install.ts';

export type Profiles = Record<string, Profile>;
export type Choice = { engine: Engine; profile: Profile };

/** A slip in the rest of the file stops no work, unless the file has profiles, which may keep that work off the network. */
export function readProfiles(env: Environment): Profiles {
  const file = userConfigFile(env);
  const text = ifPresent(() => readText(file)) ?? '';
  if (!/engines?\W{0,3}:/i.test(text)) return {};
  const { engines, ...rest } = readJsonFile(file, EnginesConfig.loose());
  const slip = Object.keys(rest).find((key) => /engine/i.test(key));
  if (slip) throw new Refusal('invalid-config', `${file} has "${headline(slip, 40)}". Write it as "engines".`);
  return engines;
}

/** `name` is an engine's or a profile's. */
export function choose(name: string, profiles: Profiles, env: Environment): Choice {
  const profile = (Object.hasOwn(profiles, name) && profiles[name]) || {};
  const kind = profile.engine ?? EngineKind.safeParse(name).data;
  if (kind) return { engine: ENGINES[kind], profile };
  const known = [...new Set([...EngineKind.options, ...Object.keys(profiles)])].join(', ');
  throw new Refusal(
    'engine-not-found',
    `There is no engine or profile named "${headline(name, 40)}". Choose one of ${known}, or add it to "engines" in ${userConfigFile(env)}.`,
  );
}

export function environmentOf({ profile }: Choice, env: Environment): Record<string, string> {
  const variables = Object.entries({ ...env, ...profile.env });
  return Object.fromEntries(
    variables.flatMap(([name, value]) => (value === null || value === undefined ? [] : [[name, String(value)]])),
  );
}

/** Refuses if it is missing, is too old, or may not run an agent in the project at `root`. */
export async function programOf(choice: Choice, env: Environment, root: string): Promise<string> {
  choice.engine.requireAllowed?.(root, environmentOf(choice, env));
  const { program } = choice.profile;
  return await findProgram(choice.engine, environmentOf(choice, env), program && expandHome(program, env));
}

/** A role's `opus` means nothing to Codex, which then uses the user's default there. */
export function modelOf({ engine, profile }: Choice, role: Pick<Role, 'model'>): string | null {
  const { model } = role;
  const isForeign = Object.values(ENGINES).some((other) => other !== engine && other.models.test(model ?? ''));
  return profile.model ?? (isForeign ? null : model);
}

/** Of the project's own modes, only `plan` forbids what an engine's defaults allow. */
export function needsOf(role: Role, projectsMode: string | undefined): Need[] {
  const { hooks = {}, mcpServers = {}, permissionMode } = role.powers;
  const needs: [Need, boolean][] = [
    ['tools', role.tools !== null || role.disallowedTools.length > 0],
    ['hooks', Object.keys(hooks).length > 0],
    ['servers', Object.keys(mcpServers).length > 0],
    ['permissionMode', permissionMode !== undefined || projectsMode === 'plan'],
  ];
  return needs.flatMap(([need, has]) => (has ? need : []));
}

/** Running it anyway would drop a limit that someone has set. */
export function requireEnforced({ engine }: Choice, who: string, needs: Need[]): void {
  const unmet = [...new Set(needs)].filter((need) => !engine.enforces.includes(need));
  if (unmet.length === 0) return;
  const able = Object.values(ENGINES).filter(({ enforces }) => unmet.every((need) => enforces.includes(need)));
  throw new Refusal(
    'engine-cannot-enforce',
    `${engine.title} cannot ${unmet.map((need) => NEEDS[need]).join(', nor ')}, as ${who} needs. Use the engine ${able.map(({ kind }) => kind).join(' or ')} for it.`,
  );
}
