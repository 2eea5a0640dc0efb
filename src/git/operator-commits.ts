import { readdirSync } from 'node:fs';
import { appendFile, cp, rm, symlink, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { ifPresent, resolveLinks } from '../system/files.ts';
import type { ToolResult } from '../system/tool.ts';
import { type Checkout, git, tryGit } from './git.ts';
import { commitId, treeOfCommit } from './history.ts';
import type { Hooks } from './hooks.ts';
import { overlay, stageFrom, withIndexCopy } from './index-files.ts';
import { differingPaths, ignorePattern, joinPaths, listPaths, nameFiles, type RawPath, rawPath } from './paths.ts';
import { isAmong } from './private-files.ts';
import { copySettings } from './scratch-repository.ts';
import type { Step } from './series.ts';
import { stagePaths, unstagedPaths } from './staging.ts';

/** Commits to make on `head`. With `merge`, a last one merges them into `head`, or merges in `parent` as it is made. */
export type Series = { head: string; steps: Step[]; merge?: { message: string } | { parent: string } };

/** The files on disk that are the operator's in every commit's hooks: `paths` as the tree `source` has them. */
export type HookFiles = { source: string; paths: RawPath[]; rewritten: RawPath[]; unwanted: RawPath[] };

/** `hookFiles` is null where no hook runs, and the repository then needs no files. */
type Job = { scratch: Checkout; hookFiles: HookFiles | null; signal: AbortSignal };

/** A hook that runs a test suite can print megabytes, and its reason is at the end. */
const MAX_HOOK_OUTPUT = 4000;

/** Gives a prepared scratch repository the operator's hooks. `rewritten` are those of their files that the change alters. */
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
  // A hook may find the project from its own path, and must find this one.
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

/** Makes the commits by `git commit`, with the operator's identity, signing and hooks. Gives the last, or `head` for none. */
export async function commitSeries(job: Job, { head, steps, merge }: Series): Promise<string> {
  const { scratch } = job;
  let [tip, planned] = [head, head];
  for (const step of steps) {
    // What a hook has changed in an earlier commit stays changed.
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
    requireConsent(job, await asOperator(['hook', 'run', '--ignore-missing', 'pre-merge-commit']));
  }
  const args = ['commit', '-q', '--allow-empty', '--cleanup=whitespace', second ? '--no-edit' : '--file=-'];
  let result = await asOperator(args, text);
  // pre-commit's fixers edit the files and then fail, for their user to stage the edits and commit again.
  const fixed = result.code !== 0 && hookFiles ? await unstagedPaths(scratch) : [];
  if (fixed.length > 0) {
    await stagePaths(scratch, join(scratch.path, '.git/index'), fixed);
    result = await asOperator(args, text);
  }
  requireConsent(job, result);

  if ((await git(scratch, ['log', '-1', '--format=%P'])) !== [first, second].filter(Boolean).join(' '))
    throw new Refusal('hook-committed', 'One of your git hooks made a commit of its own, so nothing has changed.');
  const stray = (await differingPaths(scratch, tree, 'HEAD')).filter((path) =>
    isAmong(hookFiles?.unwanted ?? [], path),
  );
  if (stray.length > 0) {
    await git(scratch, ['read-tree', 'HEAD']);
    await stageFrom(scratch, tree, stray);
    const again = ['commit', '-q', '--amend', '--allow-empty', '--no-edit', '--cleanup=verbatim'];
    requireConsent(job, await asOperator(['-c', 'core.hooksPath=/dev/null', ...again]));
  }
  const isEmpty = !second && (await differingPaths(scratch, first, 'HEAD')).length === 0;
  return isEmpty ? first : commitId(scratch, 'HEAD');
}

/** Stages `tree`. For hooks it is on disk too, but for their own files, and git is told to overlook what so differs. */
async function checkOut({ scratch, hookFiles }: Job, tree: string): Promise<void> {
  if (hookFiles)
    await git(scratch, ['read-tree', '--reset', '-u', await overlay(scratch, tree, hookFiles.source, hookFiles.paths)]);
  await git(scratch, ['read-tree', '--reset', tree]);
  if (!hookFiles) return;
  // This also finds a file whose line ends git would change, which a hook's `git add -u` would otherwise rewrite.
  const input = joinPaths(await unstagedPaths(scratch));
  await git(scratch, ['update-index', '--assume-unchanged', '-z', '--stdin'], { input });
}

function requireConsent({ hookFiles, signal }: Job, { code, stdout, stderr }: ToolResult): void {
  signal.throwIfAborted();
  if (code === 0) return;
  const said = `${plain(stdout.toString())}${stderr}`.slice(-MAX_HOOK_OUTPUT);
  const own = hookFiles?.rewritten.length
    ? ` It ran with your own ${nameFiles(hookFiles.rewritten)}, and not the changed one. To use that, first make the same change in your checkout.`
    : '';
  throw new Refusal(
    'commit-rejected',
    `One of your git hooks, or git itself, refused the commit, so nothing has changed. Put that right, then try again.${own}\n${said}`.trim(),
  );
}
