import { lstatSync, readFileSync, statSync } from 'node:fs';
import { ifPresent } from '../system/files.ts';
import { isPlaceholder } from '../system/placeholders.ts';
import type { Checkout } from './git.ts';
import { listPaths, onDisk, type RawPath, readable } from './paths.ts';
import { isAmong, setupOutput } from './private-files.ts';

/** The folders that package managers fill from a lock file. */
export const DEPENDENCIES = ['node_modules', '.venv', 'venv', 'vendor', 'deps', '.yarn', '.pnp.cjs', '.pnp.loader.mjs'];

/** The usual names of what builds, test runners and linters write. */
const GENERATED = [
  /^(dist|build|_build|out|target|obj|coverage|htmlcov|__pycache__|test-results|playwright-report)$/,
  /^\.(next|nuxt|svelte-kit|turbo|nx|vite|gradle|tox|nox|hypothesis|nyc_output|coverage|DS_Store|([\w-]*cache))$/,
  /\.(pyc|o|a|class|log|tsbuildinfo|egg-info)$/,
];

/**
 * Lists a worktree's ignored files that may be someone's work. It leaves out what can be had again: dependencies, the
 * output of the setup or of a build, and copies of the operator's files.
 */
export async function ignoredWork(project: Checkout, worktree: Checkout): Promise<RawPath[]> {
  const made = setupOutput(worktree);
  const isGenerated = (name: string): boolean =>
    DEPENDENCIES.includes(name) || GENERATED.some((form) => form.test(name));
  const list = async (...more: string[]): Promise<RawPath[]> =>
    (await listPaths(worktree, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', ...more])).filter(
      (path) => !isAmong(made, path) && !path.split('/').some(isGenerated),
    );
  // List folders first, so that git does not walk through the dependencies.
  const found = await list('--directory');
  const folders = found.filter((path) => path.endsWith('/'));
  const files = found.filter((path) => !path.endsWith('/'));
  if (folders.length > 0) files.push(...(await list('--', ...folders.map(readable))));
  return [...new Set(files)].filter(
    (path) => !isPlaceholder(onDisk(worktree, path)) && !isCopy(onDisk(project, path), onDisk(worktree, path)),
  );
}

function isCopy(original: Buffer, file: Buffer): boolean {
  const stats = ifPresent(() => lstatSync(file));
  const theirs = ifPresent(() => statSync(original));
  return (
    stats?.isFile() === true &&
    theirs?.isFile() === true &&
    stats.size === theirs.size &&
    readFileSync(file).equals(readFileSync(original))
  );
}
