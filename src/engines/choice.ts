import { accessSync, constants, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { EnginesConfig, NEEDS, type Need, type Profile } from '../protocol/engine.ts';
import { Refusal } from '../protocol/refusal.ts';
import { Engine as EngineKind, type Role } from '../protocol/role.ts';
import { headline } from '../protocol/text.ts';
import { maskedDescriptors } from '../system/descriptors.ts';
import { ifPresent, readText } from '../system/files.ts';
import { readJsonFile } from '../system/json-file.ts';
import type { Environment } from '../system/project.ts';
import { expandHome } from '../system/project.ts';
import { userConfigFile } from '../system/user-config-file.ts';
import { ENGINES } from './all.ts';
import type { Engine } from './engine.ts';
import { programKey } from './environment.ts';

export type Profiles = Record<string, Profile>;
export type Choice = { engine: Engine; profile: Profile };

/**
 * Reads the operator's profiles (named settings for an agent CLI). An invalid config file is ignored unless it mentions
 * engines. Then we throw, since ignoring a profile for a local model could send work to the cloud.
 */
export function readProfiles(env: Environment): Profiles {
  const file = userConfigFile(env);
  const text = ifPresent(() => readText(file)) ?? '';
  if (!/engines?\W{0,3}:/i.test(text)) return {};
  const { engines, ...rest } = readJsonFile(file, EnginesConfig.loose());
  const typo = Object.keys(rest).find((key) => /engine/i.test(key));
  if (typo) throw new Refusal('invalid-config', `${file} has "${headline(typo, 40)}". Write it as "engines".`);
  return engines;
}

export function choose(name: string, profiles: Profiles, env: Environment): Choice {
  const profile = (Object.hasOwn(profiles, name) && profiles[name]) || {};
  const kind = profile.engine ?? EngineKind.safeParse(name).data;
  if (kind) return { engine: ENGINES[kind], profile };
  const known = [...new Set([...EngineKind.options, ...Object.keys(profiles)])].join(', ');
  throw new Refusal('engine-not-found', [
    `There is no engine or profile named "${headline(name, 40)}".`,
    `Choose one of ${known}, or add it to "engines" in ${userConfigFile(env)}.`,
  ]);
}

export function environmentOf({ profile }: Choice, env: Environment): Record<string, string> {
  const variables = Object.entries({ ...env, ...profile.env });
  return Object.fromEntries(
    variables.flatMap(([name, value]) => (value === null || value === undefined ? [] : [[name, String(value)]])),
  );
}

/** Finds the engine's executable. Throws if it is missing, too old, or forbidden by policy. */
export async function programOf(choice: Choice, env: Environment, root: string): Promise<string> {
  choice.engine.requireAllowed?.(root, environmentOf(choice, env));
  const { program } = choice.profile;
  return await findProgram(choice.engine, environmentOf(choice, env), program && expandHome(program, env));
}

/** The model to run, or null for the default. Ignores a model of another vendor, such as `opus` on Codex. */
export function modelOf({ engine, profile }: Choice, role: Pick<Role, 'model'>): string | null {
  const { model } = role;
  const isForeign = Object.values(ENGINES).some((other) => other !== engine && other.models.test(model ?? ''));
  return profile.model ?? (isForeign ? null : model);
}

/** The restrictions to enforce for a role. Of the project's permission modes, only `plan` is a restriction. */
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

/** Throws if the engine cannot enforce one of `needs`, the restrictions on an agent. */
export function requireEnforced({ engine }: Choice, who: string, needs: Need[]): void {
  const unmet = [...new Set(needs)].filter((need) => !engine.enforces.includes(need));
  if (unmet.length === 0) return;
  const able = Object.values(ENGINES).filter(({ enforces }) => unmet.every((need) => enforces.includes(need)));
  throw new Refusal('engine-cannot-enforce', [
    `${engine.title} cannot ${unmet.map((need) => NEEDS[need]).join(', nor ')}, as ${who} needs.`,
    `Use the engine ${able.map(({ kind }) => kind).join(' or ')} instead.`,
  ]);
}

/** Caches the output of `--version`, which is slow, by program path and modification time. */
const accepted = new Map<string, string>();

/** Finds an engine's program, by absolute path or on PATH, and checks its version. */
export async function findProgram(engine: Engine, env: Environment, program: string = engine.kind): Promise<string> {
  const { title, oldest, install } = engine;
  const folders = (env.PATH ?? '').split(':').filter(isAbsolute);
  const path = (isAbsolute(program) ? [program] : folders.map((folder) => join(folder, program))).find(isProgram);
  if (!path) {
    throw new Refusal(
      'program-not-found',
      isAbsolute(program)
        ? [`${title} was not found: ${program} is not an executable file.`, 'Fix "program" in your user config.']
        : [`${title} was not found: there is no \`${program}\` on PATH.`, install],
    );
  }
  const identity = engine.kind + programKey(path);
  if (accepted.has(identity)) return path;
  const { all } = await execa(path, ['--version'], {
    env,
    extendEnv: false,
    all: true,
    stdio: ['ignore', 'pipe', 'pipe', ...maskedDescriptors()],
    reject: false,
    timeout: 30_000,
  });
  const version = /^(?:[\w-]+ )?(\d+\.\d+\.\d+)/m.exec(all ?? '')?.[1];
  if (!version)
    throw new Refusal('program-broken', [
      `${path} did not print a version for --version. It printed "${headline(all ?? '', 200)}".`,
      install,
    ]);
  if (version.localeCompare(oldest, 'en', { numeric: true }) < 0) {
    throw new Refusal('program-too-old', [
      `${title} ${version} is too old: ${oldest} or later is needed.`,
      `${engine.update} ${install}`,
    ]);
  }
  accepted.set(identity, version);
  return path;
}

export function versionOf(engine: Engine, path: string): string {
  return accepted.get(engine.kind + programKey(path)) ?? '';
}

function isProgram(path: string): boolean {
  return ifPresent(() => accessSync(path, constants.X_OK), 'EACCES', 'ELOOP') !== null && statSync(path).isFile();
}
