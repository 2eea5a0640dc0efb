import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Checkout, git, gitBytes } from './git.ts';
import { commonFolder } from './git-folder.ts';
import { listPaths, rawPath, readable } from './paths.ts';

// The operator's commits are made in a repository of ours that borrows their objects and copies their settings. A
// worktree would share their stash, refs and config with whatever a hook does, could not be on their branch, whose name
// hooks read, and would have no `.git` folder, which many hooks expect.

/** The folders of a repository that are git's own. Any other is a tool's, such as `lfs` or `git-crypt`. */
const GIT_FOLDERS = /^(objects|refs|reftable|logs|hooks|info|worktrees|modules|rr-cache|branches|sequencer|rebase-.*)$/;

/** Settings that describe the operator's own folder, or that are read already. */
const NOT_COPIED =
  /^(core\.(repositoryformatversion|bare|worktree|hookspath)|(extensions|include|includeif|safe)\..*|remote\..*\.pushurl)$/;

/** Makes one at `scratch.path`, on a branch of that name at `head`, with no files yet and no hooks of the operator's. */
export async function createScratch(project: Checkout, scratch: Checkout, branch: string, head: string): Promise<void> {
  const [theirs, ours] = [await commonFolder(project), join(scratch.path, '.git')];
  for (const folder of ['objects/info', 'refs', 'info']) await mkdir(join(ours, folder), { recursive: true });
  for (const name of ['shallow', 'info/attributes', 'info/exclude'].filter((each) => existsSync(join(theirs, each))))
    await cp(join(theirs, name), join(ours, name), { dereference: true });
  for (const entry of await readdir(theirs, { withFileTypes: true }))
    if (!entry.isFile() && !GIT_FOLDERS.test(entry.name))
      await symlink(join(theirs, entry.name), join(ours, entry.name));
  const namespaces = ['refs/heads', 'refs/remotes', 'refs/tags'];
  const refs = await gitBytes(project, ['for-each-ref', '--format=%(objectname) %(refname)', ...namespaces]);
  await Promise.all([
    writeFile(join(ours, 'packed-refs'), refs),
    writeFile(join(ours, 'objects/info/alternates'), `${join(theirs, 'objects')}\n`),
    writeFile(join(ours, 'HEAD'), `ref: refs/heads/${branch}\n`),
    copySettings(project, scratch, head, null),
  ]);
  await git(scratch, ['update-ref', 'HEAD', head]);
}

/**
 * Gives it the settings that hold in the operator's checkout, from whichever file, conditional ones too. `commit` is any
 * of theirs, and shows the kind of hash.
 */
export async function copySettings(
  project: Checkout,
  scratch: Checkout,
  commit: string,
  hooksPath: string | null,
): Promise<void> {
  const listed = await listPaths(project, ['config', '--list', '-z'], { asOperator: true });
  const copied = listed.filter((entry) => !NOT_COPIED.test(keyOf(entry)));
  const remotes = listed.map(keyOf).filter((key) => /^remote\..*\.url$/.test(key));
  const key = readable(listed.findLast((entry) => keyOf(entry) === 'user.signingkey')?.split('\n')[1] ?? '');
  const keyFile =
    key && existsSync(join(project.path, key)) ? [`user.signingkey\n${rawPath(join(project.path, key))}`] : [];
  const own = [
    ...keyFile,
    'core.repositoryformatversion\n1',
    `extensions.objectformat\n${commit.length > 40 ? 'sha256' : 'sha1'}`,
    ...['core.sparsecheckout', 'core.fsmonitor', 'index.sparse', 'maintenance.auto'].map((key) => `${key}\nfalse`),
    'gc.auto\n0',
    ...(hooksPath ? [`core.hookspath\n${rawPath(hooksPath)}`] : []),
    // What is committed here may yet fail its check, so no hook may publish it.
    ...remotes.map((key) => `${key.replace(/url$/, 'pushurl')}\n/dev/null`),
    'url./dev/null/.pushinsteadof\n',
  ];
  const text = [...copied, ...own].map(configLines).join('');
  await writeFile(join(scratch.path, '.git/config'), text, { encoding: 'latin1', mode: 0o600 });
}

/** Lets it push to one of the operator's remotes, once what it holds has been checked. */
export async function allowPush(project: Checkout, scratch: Checkout, remote: string): Promise<void> {
  const url = await git(project, ['remote', 'get-url', '--push', '--', remote]);
  const folder = resolve(project.path, url);
  await git(scratch, ['config', '--replace-all', `remote.${remote}.pushurl`, existsSync(folder) ? folder : url]);
}

/** Gives the operator's repository the objects that only the scratch one has. No ref moves. */
export async function copyCommits(scratch: Checkout, project: Checkout, head: string, commit: string): Promise<void> {
  const input = `${commit}\n^${head}\n`;
  const pack = await gitBytes(scratch, ['pack-objects', '-q', '--revs', '--local', '--stdout'], { input });
  await git(project, ['unpack-objects', '-q'], { input: pack });
}

function keyOf(entry: string): string {
  return entry.split('\n', 1).join('');
}

function configLines(entry: string): string {
  const key = keyOf(entry);
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const [first, last] = [key.indexOf('.'), key.lastIndexOf('.')];
  const section = first === last ? key.slice(0, first) : `${key.slice(0, first)} ${quoted(key.slice(first + 1, last))}`;
  const value = entry === key ? '' : ` = ${quoted(entry.slice(key.length + 1))}`;
  return `[${section}]\n${key.slice(last + 1)}${value}\n`;
}
