import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { type Checkout, git, gitBytes } from './git.ts';
import { listPaths, onDisk, type RawPath, readable, splitPaths } from './paths.ts';

// An agent can edit the git config of a repository inside its worktree, and that config can name programs to run. Our
// git is not sandboxed, so it enters such a repository only when needed, and only if its config is safe.

/** Config keys that are safe: git writes them itself, or our command line overrides them. */
const PLAIN = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)$/,
  /^core\.(autocrlf|hookspath|worktree)$/,
  /^extensions\.(objectformat|refstorage)$/,
  /^(user|branch|submodule)\./,
  /^remote\..*\.(url|pushurl|fetch|tagopt)$/,
  /^lfs\.(repositoryformatversion|.*\.access)$/,
];

/** Returns the index's gitlinks whose folders contain a repository, whether or not `.gitmodules` lists them. */
export async function innerRepositories(checkout: Checkout, index?: string): Promise<RawPath[]> {
  const entries = await gitBytes(checkout, ['ls-files', '-z', '--stage'], { index });
  // Return early if there is no gitlink. Splitting a large index every time would delay keystrokes.
  if (!entries.includes('160000 ')) return [];
  const paths = splitPaths(entries)
    .filter((entry) => entry.startsWith('160000 '))
    .map((entry) => entry.slice(entry.indexOf('\t') + 1));
  const isInPlace = (path: RawPath): boolean =>
    realpathSync(onDisk(checkout, path)) === join(realpathSync(checkout.path), readable(path));
  return [...new Set(paths)].filter((path) => existsSync(onDisk(checkout, `${path}/.git`)) && isInPlace(path));
}

/** Refuses if the config of `inner`, or of a repository nested in it, could run a program or reach other files. */
export async function requireSafeConfig(inner: Checkout): Promise<void> {
  const keys = await listPaths(inner, ['config', '-z', '--local', '--no-includes', '--name-only', '--list']);
  const odd =
    keys.find((key) => !PLAIN.some((plain) => plain.test(key))) ??
    ((await git(inner, ['rev-parse', '--show-toplevel'])) !== realpathSync(inner.path) && 'core.worktree');
  if (odd)
    throw new Refusal(
      'unsafe-git-setting',
      `${inner.path} has the git setting ${headline(readable(odd))}, which an agent may have written, so nexus-tui will not run git there. Remove it with \`git config --unset\`.`,
    );
  await requireSafeConfigsWithin(inner);
}

export async function requireSafeConfigsWithin(checkout: Checkout): Promise<void> {
  for (const path of await innerRepositories(checkout))
    await requireSafeConfig({ ...checkout, path: join(checkout.path, readable(path)) });
}
