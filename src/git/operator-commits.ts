import { existsSync, readdirSync } from 'node:fs';
import { appendFile, cp, mkdir, readdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { ifPresent, resolveLinks, writeWhole } from '../system/files.ts';
import type { ToolResult } from '../system/tool.ts';
import { type Checkout, git, gitBytes, tryGit } from './git.ts';
import { commonFolder } from './git-folder.ts';
import type { Step } from './goal-change.ts';
import { commitId } from './history.ts';
import type { Hooks } from './hooks.ts';
import { withIndexCopy } from './index-copy.ts';
import { rememberTree, treeOfCommit } from './objects.ts';
import {
  differingPaths,
  ignorePattern,
  joinPaths,
  listPaths,
  nameFiles,
  type RawPath,
  rawPath,
  readable,
} from './paths.ts';
import { isAmong } from './private-files.ts';
import { overlay, stageFrom, stagePaths, unstagedPaths } from './staging.ts';

// Commits for the operator's branch are made in a scratch repository, which shares the project's git objects and copies
// its config. In a worktree, git hooks could change the operator's stash, refs and config, would see the wrong branch
// name, and would not find the `.git` folder that many hooks expect.

/** git's own folders in `.git`. Any other folder there belongs to a tool, such as `lfs` or `git-crypt`. */
const GIT_FOLDERS = /^(objects|refs|reftable|logs|hooks|info|worktrees|modules|rr-cache|branches|sequencer|rebase-.*)$/;

/** Config keys not to copy: settings that apply only to the operator's folder, and includes, which git has expanded. */
const NOT_COPIED =
  /^(core\.(repositoryformatversion|bare|worktree|hookspath)|(extensions|include|includeif|safe)\..*|remote\..*\.pushurl)$/;

/** Creates a scratch repository with `branch` at `head`. It has no checked-out files and no hooks yet. */
export async function createScratch(
  project: Checkout,
  scratch: Checkout,
  { branch, head, hasHooks }: { branch: string; head: string; hasHooks: boolean },
): Promise<void> {
  const [theirs, ours] = [await commonFolder(project), join(scratch.path, '.git')];
  for (const folder of ['objects/info', 'refs', 'info']) await mkdir(join(ours, folder), { recursive: true });
  for (const name of ['shallow', 'info/attributes', 'info/exclude'].filter((each) => existsSync(join(theirs, each))))
    await cp(join(theirs, name), join(ours, name), { dereference: true });
  for (const entry of await readdir(theirs, { withFileTypes: true }))
    if (!entry.isFile() && !GIT_FOLDERS.test(entry.name))
      await symlink(join(theirs, entry.name), join(ours, entry.name));
  const namespaces = ['refs/heads', 'refs/remotes', 'refs/tags'];
  writeWhole(join(ours, 'refs/heads', branch), `${head}\n`);
  await Promise.all([
    gitBytes(project, ['for-each-ref', '--format=%(objectname) %(refname)', ...namespaces]).then((refs) =>
      writeFile(join(ours, 'packed-refs'), refs),
    ),
    writeFile(join(ours, 'objects/info/alternates'), `${join(theirs, 'objects')}\n`),
    writeFile(join(ours, 'HEAD'), `ref: refs/heads/${branch}\n`),
    // If the operator's repository has no hooks to run, the scratch repository must not run global ones.
    copySettings(project, scratch, head, hasHooks ? null : '/dev/null'),
  ]);
}

/** Copies the operator's effective git config to the scratch repository. `commit` only tells SHA-1 from SHA-256. */
async function copySettings(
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
    'diff.orderfile\n/dev/null',
    ...(hooksPath ? [`core.hookspath\n${rawPath(hooksPath)}`] : []),
    // Disable pushes, so that no hook publishes a commit before the project's check passes on it.
    ...remotes.map((key) => `${key.replace(/url$/, 'pushurl')}\n/dev/null`),
    'url./dev/null/.pushinsteadof\n',
  ];
  const text = [...copied, ...own].map(configLines).join('');
  await writeFile(join(scratch.path, '.git/config'), text, { encoding: 'latin1', mode: 0o600 });
}

/** Lets the scratch repository push to one of the operator's remotes. Call it only after the check has passed. */
export async function allowPush(project: Checkout, scratch: Checkout, remote: string): Promise<void> {
  const url = await git(project, ['remote', 'get-url', '--push', '--', remote]);
  const folder = resolve(project.path, url);
  await git(scratch, ['config', '--replace-all', `remote.${remote}.pushurl`, existsSync(folder) ? folder : url]);
}

/** Copies new commits from the scratch repository to the operator's, without moving any ref. */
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

/**
 * A series of commits to make on top of `head`. If `merge.message` is set, a final commit merges the series into
 * `head`. If `merge.parent` is set, it becomes the second parent of each commit.
 */
export type Series = { head: string; steps: Step[]; merge?: { message: string } | { parent: string } };

/** The operator's own hook files. For every commit, hooks run with the version of `paths` in the tree `source`. */
type HookFiles = { source: string; paths: RawPath[]; rewritten: RawPath[]; unwanted: RawPath[] };

/** `hookFiles` is null if no hook runs, in which case no files are checked out. */
type Job = { scratch: Checkout; hookFiles: HookFiles | null; signal: AbortSignal };

/** Only the end of a hook's output is kept. A test suite can print megabytes, and the cause comes last. */
const MAX_HOOK_OUTPUT = 4000;

/** Copies the operator's hooks into a scratch repository. `rewritten` are the hook files that the goal changes. */
export async function installHooks(
  project: Checkout,
  scratch: Checkout,
  hooks: Hooks,
  rewritten: RawPath[],
): Promise<HookFiles> {
  const root = resolveLinks(project.path);
  const ours = join(scratch.path, '.git/hooks');
  await rm(ours, { recursive: true, force: true });
  if (hooks.place === 'git') await cp(hooks.folder, ours, { recursive: true });
  // Relink symlinked hooks, so that a hook that locates the project from its own path finds the scratch copy.
  for (const name of ifPresent(() => readdirSync(ours)) ?? []) {
    const target = relative(root, resolveLinks(join(hooks.folder, name)));
    if (!hooks.files.includes(rawPath(target))) continue;
    await rm(join(ours, name));
    await symlink(join(scratch.path, target), join(ours, name));
  }
  const folder = { git: ours, project: join(scratch.path, relative(root, hooks.folder)), elsewhere: hooks.folder };
  await copySettings(project, scratch, await commitId(scratch, 'HEAD'), folder[hooks.place]);

  const paths = [...new Set([...hooks.files, ...rewritten])];
  const source = await withIndexCopy(project, async (index) => {
    await stagePaths(project, index, paths);
    return git(project, ['write-tree'], { index });
  });
  const untracked = await listPaths(scratch, ['ls-files', '-z', '--others', '--exclude-standard']);
  const unwanted = [...paths, ...untracked];
  await appendFile(join(scratch.path, '.git/info/exclude'), `\n${unwanted.map(ignorePattern).join('\n')}\n`);
  return { source, paths, rewritten, unwanted };
}

/** Runs `git commit` for each step, with the operator's identity, signing and hooks. Returns the new tip. */
export async function commitSeries(job: Job, { head, steps, merge }: Series): Promise<string> {
  const { scratch } = job;
  let [tip, planned] = [head, head];
  for (const step of steps) {
    // Preserve the changes that a hook made to an earlier commit.
    const isAsPlanned = (await treeOfCommit(scratch, tip)) === (await treeOfCommit(scratch, planned));
    const tree = isAsPlanned
      ? step.tree
      : await overlay(scratch, tip, step.tree, await differingPaths(scratch, planned, step.tree));
    const other = merge && 'parent' in merge ? [merge.parent] : [];
    tip = await commit(job, { tree, message: step.message }, [tip, ...other]);
    planned = step.tree;
  }
  if (!merge || !('message' in merge) || tip === head) return tip;
  return commit(job, { tree: await treeOfCommit(scratch, tip), message: merge.message }, [head, tip]);
}

async function commit(job: Job, { tree, message }: Step, [first = '', second]: string[]): Promise<string> {
  const { scratch, hookFiles, signal } = job;
  const asOperator = (args: string[], input = ''): Promise<ToolResult> =>
    tryGit(scratch, args, { asOperator: true, input, signal });
  const text = `${plain(message)}\n`;
  await git(scratch, ['update-ref', 'HEAD', first]);
  await checkOut(job, tree);
  if (second) {
    const state = { MERGE_HEAD: `${second}\n`, MERGE_MODE: 'no-ff', MERGE_MSG: text };
    for (const [name, content] of Object.entries(state)) await writeFile(join(scratch.path, '.git', name), content);
    requireCommitted(job, await asOperator(['hook', 'run', '--ignore-missing', 'pre-merge-commit']));
  }
  const args = ['commit', '-q', '--allow-empty', '--cleanup=whitespace', second ? '--no-edit' : '--file=-'];
  let result = await asOperator(args, text);
  // pre-commit's fixers edit files and then fail, expecting the user to stage the edits and commit again.
  const fixed = result.code !== 0 && hookFiles ? await unstagedPaths(scratch) : [];
  if (fixed.length > 0) {
    await stagePaths(scratch, join(scratch.path, '.git/index'), fixed);
    result = await asOperator(args, text);
  }
  requireCommitted(job, result);

  let [made = '', madeTree = '', ...parents] = (await git(scratch, ['log', '-1', '--format=%H %T %P'])).split(' ');
  rememberTree(made, madeTree);
  if (parents.join(' ') !== [first, second].filter(Boolean).join(' '))
    throw new Refusal(
      'hook-committed',
      'One of your git hooks made an extra commit, so the command stopped and nothing has changed.',
    );
  const stray = (await differingPaths(scratch, tree, made)).filter((path) => isAmong(hookFiles?.unwanted ?? [], path));
  if (stray.length > 0) {
    await git(scratch, ['read-tree', 'HEAD']);
    await stageFrom(scratch, tree, stray);
    const again = ['commit', '-q', '--amend', '--allow-empty', '--no-edit', '--cleanup=verbatim'];
    requireCommitted(job, await asOperator(['-c', 'core.hooksPath=/dev/null', ...again]));
    made = await commitId(scratch, 'HEAD');
  }
  const isEmpty = !second && (await differingPaths(scratch, first, made)).length === 0;
  return isEmpty ? first : made;
}

/** Stages `tree`. If git hooks will run, also checks out its files, but keeps the operator's version of the hooks. */
async function checkOut({ scratch, hookFiles }: Job, tree: string): Promise<void> {
  if (hookFiles)
    await git(scratch, ['read-tree', '--reset', '-u', await overlay(scratch, tree, hookFiles.source, hookFiles.paths)]);
  await git(scratch, ['read-tree', '--reset', tree]);
  if (!hookFiles) return;
  // Mark files that differ from the index as unchanged, so that a hook's `git add -u` cannot stage them. They are the
  // operator's hook files, and files whose line endings git would convert.
  const input = joinPaths(await unstagedPaths(scratch));
  await git(scratch, ['update-index', '--assume-unchanged', '-z', '--stdin'], { input });
}

function requireCommitted({ hookFiles, signal }: Job, { code, stdout, stderr }: ToolResult): void {
  signal.throwIfAborted();
  if (code === 0) return;
  const said = `${plain(stdout.toString())}${stderr}`.slice(-MAX_HOOK_OUTPUT);
  const own = hookFiles?.rewritten.length
    ? ` The hook ran with your own ${nameFiles(hookFiles.rewritten)}, and not the goal's version. To use that version, first make the same change in your checkout.`
    : '';
  throw new Refusal(
    'commit-rejected',
    `One of your git hooks, or git itself, refused the commit, so nothing has changed. Fix the error below, then try again.${own}\n${said}`.trim(),
  );
}
