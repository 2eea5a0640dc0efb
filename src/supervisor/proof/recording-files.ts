// The part of recording that happens where the check runs, which may be another machine.
import { existsSync, lstatSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Checkout, tryGit } from '../../git/git.ts';
import { readable, splitPaths } from '../../git/paths.ts';
import { ifPresent } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import type { Environment } from '../../system/project.ts';
import { FOLDER_VARIABLE, SELECTION_FILE } from './recorder/record.ts';

/** The programs that cannot be reached through a variable alone. See `hooks/recorder/wrapper.sh`. */
const WRAPPED = ['go', 'cargo', 'python', 'python3', 'pytest', 'coverage', 'uv', 'poetry'];

/** A longer report or output is not read, and its tests count as not recorded. */
export const MAX_BYTES = 64 * 1024 * 1024;

/** Makes an empty folder for the results, and returns the variables that record into it. */
export async function withRecorder<Env extends Environment>(
  folder: string,
  selection: string | null,
  env: Env,
): Promise<Env> {
  await rm(folder, { recursive: true, force: true });
  await mkdir(join(folder, 'wrappers'), { recursive: true });
  if (selection) await writeFile(join(folder, SELECTION_FILE), selection);
  const { PATH = '', PYTHONPATH = '', NODE_OPTIONS = '' } = env;
  // Wrap only programs that are installed, or a script that looks for one would find our wrapper.
  for (const name of WRAPPED.filter((each) => PATH.split(':').some((place) => existsSync(join(place, each)))))
    await symlink(packagePath('hooks/recorder/wrapper.sh'), join(folder, 'wrappers', name));
  const site = packagePath('hooks/python/site');
  return {
    ...env,
    [FOLDER_VARIABLE]: folder,
    NEXUS_NODE: process.execPath,
    NEXUS_PACKAGE: packagePath(),
    PATH: `${join(folder, 'wrappers')}:${PATH}`,
    PYTHONPATH: PYTHONPATH.split(':').includes(site) ? PYTHONPATH : [site, PYTHONPATH].filter(Boolean).join(':'),
    NODE_OPTIONS: `--require ${JSON.stringify(packagePath('dist/recorder.cjs'))} ${NODE_OPTIONS}`.trim(),
  };
}

export async function recordedLines(folder: string): Promise<string[]> {
  return textsOf(
    (await readdir(folder).catch(() => [])).filter((name) => name.endsWith('.jsonl')),
    folder,
  );
}

/** The XML files that a check has written since it started. */
export async function newReports(checkout: Checkout, since: number): Promise<string[]> {
  const args = ['ls-files', '-z', '--others', '--exclude=node_modules', '--exclude=.venv', '--', '*.xml'];
  const listed = await tryGit(checkout, args, { env: { GIT_LITERAL_PATHSPECS: '0' } });
  // A file's time comes from a coarser clock than `Date.now()`.
  const isNew = (name: string): boolean =>
    (ifPresent(() => lstatSync(join(checkout.path, name)).mtimeMs) ?? 0) > since - 20;
  return textsOf(splitPaths(listed.stdout).map(readable).filter(isNew), checkout.path);
}

/** Reads files that a check wrote. It may have left a link or a pipe there, so only regular files are read. */
export function textsOf(names: string[], folder: string): Promise<string[]> {
  const isReadable = (path: string): boolean => {
    const stats = ifPresent(() => lstatSync(path));
    return stats?.isFile() === true && stats.size < MAX_BYTES;
  };
  const paths = names.map((name) => join(folder, name)).filter(isReadable);
  return Promise.all(paths.map((path) => readFile(path, 'utf8')));
}
