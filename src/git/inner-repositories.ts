import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { type Checkout, git, gitBytes } from './git.ts';
import { listPaths, onDisk, type RawPath, readable, splitPaths } from './paths.ts';

// An agent can write the settings of a repository inside its worktree, and those can name programs, such as filters.
// Our git is in no sandbox, so it looks into one only where it must, and only if its settings are plain.

/** What git itself writes for a clone or a submodule, and what our own settings override. */
const PLAIN = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)$/,
  /^core\.(autocrlf|hookspath|worktree)$/,
  /^extensions\.(objectformat|refstorage)$/,
  /^(user|branch|submodule)\./,
  /^remote\..*\.(url|pushurl|fetch|tagopt)$/,
  /^lfs\.(repositoryformatversion|.*\.access)$/,
];

/** The gitlinks of an index whose folders hold a repository, whether or not `.gitmodules` names them. */
export async function innerRepositories(checkout: Checkout, index?: string): Promise<RawPath[]> {
  const entries = await gitBytes(checkout, ['ls-files', '-z', '--stage'], { index });
  // This is asked at every snapshot, and splitting a large repository's list would hold up the keyboard.
  if (!entries.includes('160000 ')) return [];
  const paths = splitPaths(entries)
    .filter((entry) => entry.startsWith('160000 '))
    .map((entry) => entry.slice(entry.indexOf('\t') + 1));
  const isInPlace = (path: RawPath): boolean =>
    realpathSync(onDisk(checkout, path)) === join(realpathSync(checkout.path), readable(path));
  return [...new Set(paths)].filter((path) => existsSync(onDisk(checkout, `${path}/.git`)) && isInPlace(path));
}

/** Refuses unless git can work in `inner`, and in the repositories within it, without running or touching anything else. */
export async function requirePlain(inner: Checkout): Promise<void> {
  const keys = await listPaths(inner, ['config', '-z', '--local', '--no-includes', '--name-only', '--list']);
  const odd =
    keys.find((key) => !PLAIN.some((plain) => plain.test(key))) ??
    ((await git(inner, ['rev-parse', '--show-toplevel'])) !== realpathSync(inner.path) && 'core.worktree');
  if (odd)
    throw new Refusal(
      'unsafe-git-setting',
      `${inner.path} has the git setting ${headline(readable(odd))}, which an agent may have written, so git is not run there. Remove it with \`git config --unset\`.`,
    );
  await requirePlainWithin(inner);
}

export async function requirePlainWithin(checkout: Checkout): Promise<void> {
  for (const path of await innerRepositories(checkout))
    await requirePlain({ ...checkout, path: join(checkout.path, readable(path)) });
}
