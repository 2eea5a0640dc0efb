import { existsSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { ifPresent, isWithin, resolveLinks } from '../system/files.ts';
import { parseJson } from '../system/json-file.ts';
import { type Checkout, tryGit } from './git.ts';
import { commonFolder, hooksFolder } from './git-folder.ts';
import { textAt } from './history.ts';
import { differingPaths, type RawPath, rawPath, readable } from './paths.ts';

export type Hooks = {
  folder: string;
  place: 'git' | 'project' | 'elsewhere';
  onCommit: boolean;
  onPush: boolean;
  /** The project files that are hooks, are run by hooks, or configure hooks. */
  files: RawPath[];
  /** Every word in the hook scripts and `files`. A hook may run any `package.json` script whose name is among them. */
  words: Set<string>;
};

const COMMIT_HOOKS = ['pre-commit', 'pre-merge-commit', 'prepare-commit-msg', 'commit-msg', 'post-commit'];

const LFS_HOOK = /^#!.*\ncommand -v git-lfs .*\ngit lfs \S+ "\$@"\s*$/;

const SETTINGS =
  /(^|\/)(\.pre-commit-config\.ya?ml|prek\.toml|\.?lefthook(-local)?\.\w+|\.overcommit\.yml|\.(husky|lintstaged|commitlint)rc(\.\w+)?|(husky|lint-staged|commitlint)\.config\.\w+|\.?(simple-git-hooks|nano-staged)\.\w+)$/;
const MANIFEST_KEYS = ['husky', 'lint-staged', 'nano-staged', 'simple-git-hooks', 'pre-commit', 'commitlint'];
const Manifest = z.looseObject({ scripts: z.record(z.string(), z.string()).catch({}) });

const TASK_FILE = /\/(GNUmakefile|[Mm]akefile|\.?[Jj]ustfile)$/;

const INTERPRETER = /^(\.|source|(.*\/)?((ba|da|z)?sh|node|tsx|bun|python[\d.]*|ruby|perl|php))$/;

/** Programs in these folders are installed tools, not project files. */
const INSTALLED = /(^|\/)(\.git|node_modules|\.?venv|vendor)\//;

/** A file larger than this is assumed to be a binary, and is not scanned. */
const SCRIPT_BYTES = 256 * 1024;

export async function hooksOf(project: Checkout): Promise<Hooks> {
  const root = resolveLinks(project.path);
  const [path, common, configured] = await Promise.all([
    hooksFolder(project),
    commonFolder(project),
    tryGit(project, ['config', '--get-regexp', '^hook\\..*\\.command$']),
  ]);
  const folder = resolveLinks(path);
  const place = isWithin(folder, resolveLinks(common)) ? 'git' : isWithin(folder, root) ? 'project' : 'elsewhere';
  const own = filesIn(place === 'project' ? ownFolder(folder) : folder, folder !== root);
  const words = new Set(configured.stdout.toString().split(/\s+/).filter(Boolean));
  const hasAny = own.length > 0 || words.size > 0;
  const found = new Set([...own, ...(hasAny ? filesIn(root, false).filter((file) => SETTINGS.test(file)) : [])]);
  // Iterating a Set also visits items added during the loop, so scripts that other scripts run are found too.
  for (const file of found) {
    found.add(resolveLinks(file));
    const said = withTasks(root, wordsIn(file));
    if (said.includes('make') || said.includes('just'))
      for (const each of filesIn(root, false)) if (TASK_FILE.test(each)) found.add(each);
    for (const word of said) words.add(word);
    for (const script of scriptsAmong(said, [root, dirname(file)])) if (isWithin(script, root)) found.add(script);
  }
  // Skip paths that go through a symlinked folder, which git cannot track.
  const files = [...found]
    .filter((file) => isWithin(file, root) && resolveLinks(dirname(file)) === dirname(file))
    .map((file) => relative(root, file));
  return {
    folder,
    place,
    onCommit: configured.code === 0 || COMMIT_HOOKS.some((name) => isExecutable(join(folder, name))),
    onPush: configured.code === 0 || isExecutable(join(folder, 'pre-push')),
    files: files.filter((file) => !INSTALLED.test(file)).map(rawPath),
    words,
  };
}

/** Whether any of the operator's hooks may run a project's code. Those of Git LFS do not. */
export function mayRunCode({ folder, onCommit, onPush }: Hooks): boolean {
  const hooks = [...COMMIT_HOOKS, 'pre-push', 'post-merge'].map((name) => join(folder, name)).filter(isExecutable);
  const isLfs = (file: string): boolean => LFS_HOOK.test(readFileSync(file, 'utf8'));
  return hooks.length > 0 ? !hooks.every(isLfs) : onCommit || onPush;
}

/** Returns the files changed between two commits that affect what the operator's git hooks do. */
export async function changedHookFiles(project: Checkout, hooks: Hooks, from: string, to: string): Promise<RawPath[]> {
  const isInProject = hooks.place === 'project';
  if (!isInProject && hooks.words.size === 0) return [];
  const folder = isInProject ? rawPath(relative(resolveLinks(project.path), ownFolder(hooks.folder))) : '';
  const files = new Set(hooks.files);
  const changed: RawPath[] = [];
  for (const path of await differingPaths(project, from, to)) {
    // The hooks folder's parents count too: replacing one with a symlink would swap the hooks.
    const isInFolder = folder !== '' && (`${path}/`.startsWith(`${folder}/`) || folder.startsWith(`${path}/`));
    const settingsAt = (commit: string): Promise<string> => manifestSettings(project, hooks, commit, readable(path));
    if (isInFolder || files.has(path) || SETTINGS.test(path)) changed.push(path);
    else if (basename(path) === 'package.json' && (await settingsAt(from)) !== (await settingsAt(to)))
      changed.push(path);
  }
  return changed;
}

/** Returns the parts of a `package.json` that affect git hooks, as a string to compare. */
async function manifestSettings(project: Checkout, { words }: Hooks, commit: string, path: string): Promise<string> {
  const text = await textAt(project, commit, path);
  const manifest = Manifest.safeParse(parseJson(text)).data;
  const scripts = Object.entries(manifest?.scripts ?? {}).filter(
    ([name]) => path === 'package.json' && words.has(name),
  );
  return JSON.stringify([MANIFEST_KEYS.map((key) => manifest?.[key]), scripts]);
}

/** Returns the folder of the user's hook scripts. husky points git at `.husky/_`, which runs those in `.husky`. */
function ownFolder(folder: string): string {
  return basename(folder) === '_' ? dirname(folder) : folder;
}

function filesIn(folder: string, recursive: boolean): string[] {
  const names = ifPresent(() => readdirSync(folder, { recursive, encoding: 'utf8' })) ?? [];
  return names.map((name) => join(folder, name)).filter((file) => !file.endsWith('.sample') && statOf(file)?.isFile());
}

function wordsIn(file: string): string[] {
  if ((statOf(file)?.size ?? SCRIPT_BYTES) >= SCRIPT_BYTES) return [];
  return wordsOf(readFileSync(file, 'utf8').replace(/^\s*#.*/gm, ''));
}

function wordsOf(code: string): string[] {
  return code.split(/[\s;&|<>()[\]{}"'`=,]+/).filter(Boolean);
}

/**
 * If `words` names a script or hook setting in `package.json`, adds the words of that script or setting. Test scripts
 * are skipped, because a goal is allowed to change them.
 */
function withTasks(root: string, words: string[]): string[] {
  const manifest = Manifest.safeParse(
    parseJson(new TextDecoder().decode(ifPresent(() => readFileSync(join(root, 'package.json'))) ?? undefined)),
  ).data;
  const settings = MANIFEST_KEYS.map((key): [string, string] => [key, JSON.stringify(manifest?.[key]) ?? '']);
  const tasks = new Map(
    [...settings, ...Object.entries(manifest?.scripts ?? {})].filter(([name]) => !/^test\b/.test(name)),
  );
  const all = [...words];
  for (const word of all) {
    all.push(...wordsOf(tasks.get(word) ?? ''));
    tasks.delete(word);
  }
  return all;
}

/**
 * Returns the scripts that a shell command runs, given its `words`: executable files, and arguments
 * of interpreters. A leading `$VAR` in a path is ignored.
 */
function scriptsAmong(words: string[], folders: string[]): string[] {
  const names = words.filter((word) => !word.startsWith('-') && word.length < 256 && !word.includes('\0'));
  return names.flatMap((word, index) => {
    const isRun = INTERPRETER.test(names[index - 1] ?? '');
    const paths = folders.map((folder) => join(folder, word.replace(/^\$\w+/, '')));
    return paths.filter(
      (path) => !INSTALLED.test(path) && existsSync(path) && (isRun ? statOf(path)?.isFile() : isExecutable(path)),
    );
  });
}

function isExecutable(file: string): boolean {
  const stats = statOf(file);
  return stats?.isFile() === true && (stats.mode & 0o111) !== 0;
}

function statOf(file: string): Stats | null {
  return ifPresent(() => statSync(file));
}
