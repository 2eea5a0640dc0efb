import { existsSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { constants, copyFile, mkdir, readFile, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import { maskedDescriptors } from '../../system/descriptors.ts';
import { ifPresent, isWithin, resolveLinks, writeWhole } from '../../system/files.ts';
import { readJsonFile } from '../../system/json-file.ts';
import { MARK } from '../../system/processes.ts';
import type { Project } from '../../system/project.ts';
import { toolMark } from '../../system/team-processes.ts';

// A setup's output is cached, and each later worktree gets its own copy. With links instead of
// copies, one agent's edit would reach every other worktree.

const Manifest = z.object({
  origin: z.string(),
  paths: z.array(z.string()),
  /** `texts` and `links` list the text files and symlinks that contain the `origin` path. Copying rewrites it. */
  texts: z.array(z.string()),
  links: z.array(z.string()),
});
export type Manifest = z.infer<typeof Manifest>;

const KEPT = 4;

/** Arguments that make `cp` use copy-on-write where the file system supports it. */
const COPY = process.platform === 'darwin' ? ['-cpPR'] : ['-a', '--reflink=auto'];

/** Matches binaries that embed their path only for stack traces, and so are safe to move. */
const HARMLESS_BINARY = /\.(pyc|o|a|node)$/;

export function preparedFolder({ state }: Project): string {
  return join(state, 'prepared');
}

export function isPrepared(project: Project, name: string): boolean {
  return existsSync(join(preparedFolder(project), name, 'manifest.json'));
}

/** Finds a cached setup with the same command and lock files, but different source code. */
export function preparedWith(project: Project, key: string): string | undefined {
  const names = ifPresent(() => readdirSync(preparedFolder(project))) ?? [];
  return names.find((name) => name.startsWith(`${key}-`) && !name.endsWith('.tmp') && isPrepared(project, name));
}

export function preparedPaths(project: Project, name: string): string[] {
  if (!isPrepared(project, name)) return [];
  return readJsonFile(join(preparedFolder(project), name, 'manifest.json'), Manifest).paths;
}

/** Lists a setup's output. Returns null if the output cannot be moved, because a binary embeds its absolute path. */
export async function manifestOf(origin: string, paths: string[], signal: AbortSignal): Promise<Manifest | null> {
  const roots = paths.map((path) => `./${path}`);
  const find = (tests: string[]): Promise<string> => tool('find', [...roots, ...tests], origin, signal);
  const naming = await find(['-type', 'f', '-exec', 'grep', '-lF', '--null', '--', origin, '{}', '+']);
  const texts: string[] = [];
  for (const file of naming.split('\0').filter((path) => path && !HARMLESS_BINARY.test(path))) {
    if ((await readFile(join(origin, file))).includes(0)) return null;
    texts.push(relative('.', file));
  }
  const links: string[] = [];
  for (const link of (await find(['-type', 'l', '-print0'])).split('\0').filter(Boolean))
    if ((await readlink(join(origin, link))).startsWith(origin)) links.push(relative('.', link));
  return { origin, paths, texts, links };
}

export async function keepPrepared(
  project: Project,
  name: string,
  manifest: Manifest,
  signal: AbortSignal,
): Promise<void> {
  const folder = preparedFolder(project);
  const draft = join(folder, `${name}.tmp`);
  await rm(draft, { recursive: true, force: true });
  await mkdir(join(draft, 'files'), { recursive: true });
  try {
    await copyPaths(project, manifest.paths, manifest.origin, join(draft, 'files'), signal);
    writeWhole(join(draft, 'manifest.json'), JSON.stringify(manifest));
    await rename(draft, join(folder, name));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  await dropPrepared(project, KEPT);
}

export async function dropPrepared(project: Project, kept = 0): Promise<void> {
  const folder = preparedFolder(project);
  const usedAt = (entry: string): number => ifPresent(() => statSync(join(folder, entry)).mtimeMs) ?? 0;
  const entries = (ifPresent(() => readdirSync(folder)) ?? []).sort((one, other) => usedAt(other) - usedAt(one));
  for (const entry of entries.slice(kept)) {
    // Delete the manifest first, so that a half-deleted entry never looks complete.
    await rm(join(folder, entry, 'manifest.json'), { force: true });
    await rm(join(folder, entry), { recursive: true, force: true });
  }
}

export async function copyPrepared(
  project: Project,
  name: string,
  worktree: string,
  signal: AbortSignal,
  wanted: (path: string) => boolean = () => true,
): Promise<void> {
  const folder = join(preparedFolder(project), name);
  const { origin, texts, links, ...manifest } = readJsonFile(join(folder, 'manifest.json'), Manifest);
  const paths = manifest.paths.filter(wanted);
  const copied = (files: string[]): string[] =>
    files.filter((file) => paths.some((path) => `${file}/`.startsWith(`${path}/`))).map((file) => join(worktree, file));
  utimesSync(folder, new Date(), new Date());
  await copyPaths(project, paths, join(folder, 'files'), worktree, signal);
  if (!isPrepared(project, name)) throw new Error('The cached dependencies were deleted while they were being copied.');
  const [from, to] = [origin, worktree].map((path) => Buffer.from(path).toString('latin1'));
  for (const file of copied(texts)) {
    const { mode } = statSync(file);
    const text = (await readFile(file, 'latin1')).split(from ?? '').join(to);
    await rm(file);
    await writeFile(file, text, { encoding: 'latin1', mode });
  }
  for (const link of copied(links)) {
    const target = worktree + (await readlink(link)).slice(origin.length);
    await rm(link);
    await symlink(target, link);
  }
}

/** Replaces hard links with copies, or an agent's edit could corrupt a store such as pnpm's. */
export async function unshare(worktree: string, paths: string[], signal: AbortSignal): Promise<void> {
  for (const path of paths.map((own) => join(worktree, own))) {
    const linked = await tool('find', [path, '-type', 'f', '-links', '+1', '-print0'], worktree, signal);
    for (const file of linked.split('\0').filter(Boolean)) {
      signal.throwIfAborted();
      await copyFile(file, `${file}.nexus-copy`, constants.COPYFILE_FICLONE);
      await rename(`${file}.nexus-copy`, file);
    }
  }
}

export async function copyPaths(
  project: Project,
  paths: string[],
  from: string,
  to: string,
  signal: AbortSignal,
): Promise<void> {
  for (const path of paths) {
    const target = join(to, path);
    if (!isWithin(resolveLinks(dirname(target)), resolveLinks(to)))
      throw new Error(`${path} was not copied, because a symlink in its path leads out of the worktree.`);
    await rm(target, { recursive: true, force: true });
    await mkdir(dirname(target), { recursive: true });
    await tool('/bin/cp', [...COPY, join(from, path), target], to, signal, { [MARK]: toolMark(project) });
  }
}

/** Runs a program. A silent exit code 1 is not an error: it means that grep found no match. */
async function tool(file: string, args: string[], cwd: string, signal: AbortSignal, env = {}): Promise<string> {
  const result = await execa(file, args, {
    cwd,
    env: { PATH: '/usr/bin:/bin', LC_ALL: 'C', ...env },
    extendEnv: false,
    stdio: ['ignore', 'pipe', 'pipe', ...maskedDescriptors()],
    cancelSignal: signal,
    reject: false,
  });
  if (result.failed && (result.exitCode !== 1 || result.stderr))
    throw new Error(String(result.stderr) || result.message);
  return String(result.stdout);
}
