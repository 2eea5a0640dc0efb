import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { execa } from 'execa';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { maskedDescriptors } from '../system/descriptors.ts';
import { hasCode } from '../system/files.ts';
import type { Environment } from '../system/project.ts';
import type { Engine } from './engine.ts';

/** The versions of the programs that gave a good one, by path and time of change. Asking takes longer than the rest of a dispatch. */
const accepted = new Map<string, string>();

/** The path of an engine's program, if it is new enough. `program` is an absolute path, or a name on PATH. */
export async function findProgram(engine: Engine, env: Environment, program: string = engine.kind): Promise<string> {
  const { title, oldest, install } = engine;
  const folders = (env.PATH ?? '').split(':').filter(isAbsolute);
  const path = (isAbsolute(program) ? [program] : folders.map((folder) => join(folder, program))).find(isProgram);
  if (!path) {
    throw new Refusal(
      'program-not-found',
      isAbsolute(program)
        ? `${title} was not found: ${program} is no program that you can run. Correct the profile that names it.`
        : `${title} was not found: there is no \`${program}\` on PATH. ${install}`,
    );
  }
  const identity = identityOf(engine, path);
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
    throw new Refusal(
      'program-broken',
      `${path} does not give its version, but says "${headline(all ?? '', 200)}". ${install}`,
    );
  if (version.localeCompare(oldest, 'en', { numeric: true }) < 0) {
    throw new Refusal(
      'program-too-old',
      `${title} ${version} is too old: ${oldest} or later is needed. ${engine.update} ${install}`,
    );
  }
  accepted.set(identity, version);
  return path;
}

/** Of a program that `findProgram` has just given. */
export function versionOf(engine: Engine, path: string): string {
  return accepted.get(identityOf(engine, path)) ?? '';
}

function identityOf({ kind }: Engine, path: string): string {
  return `${kind}:${realpathSync(path)}:${statSync(path).mtimeMs}`;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'EACCES', 'ENOTDIR', 'ELOOP')) return false;
    throw error;
  }
}
