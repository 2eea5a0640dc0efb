import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Base } from '../protocol/answers.ts';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { askGit, type Checkout, failure, git, gitBytes, tryGit } from './git.ts';
import { differingPaths, listPaths, readable } from './paths.ts';
import { isLeftOut } from './staging.ts';

/** More than anyone reads, and well within one message to a client. */
const MAX_DIFF_BYTES = 2 * 1024 * 1024;

export async function describeBase(project: Checkout): Promise<Base> {
  const outsideGit = { commit: null, branch: null, subject: '', uncommitted: [] };
  if (!existsSync(join(project.path, '.git'))) return outsideGit;
  const opened = await tryGit(project, ['rev-parse', '--git-dir']);
  if (opened.missing) return outsideGit;
  // Calling this "outside git" would set agents to work in the operator's own files.
  if (opened.code !== 0)
    throw new Refusal(
      'repository-unreadable',
      `git cannot open ${project.path}. Put this right first: ${opened.stderr}`,
    );
  const [commit, branch] = await Promise.all([resolveCommit(project, 'HEAD'), currentBranch(project)]);
  if (!commit) return { ...outsideGit, branch };
  const [subject, status] = await Promise.all([
    git(project, ['log', '-1', '--format=%s', commit, '--']),
    listPaths(project, ['status', '--porcelain', '-z', '-uall', '--no-renames', '--ignore-submodules=dirty']),
  ]);
  const paths = status
    .filter((line) => !(line.startsWith('??') && isLeftOut(project, line.slice(3))))
    .map((line) => readable(line.slice(3)));
  return { commit, branch, subject: headline(subject, 200), uncommitted: [...new Set(paths)] };
}

export async function resolveCommit(checkout: Checkout, ref: string): Promise<string | null> {
  const { yes, stdout } = await askGit(checkout, [
    'rev-parse',
    '-q',
    '--verify',
    '--end-of-options',
    `${ref}^{commit}`,
  ]);
  return yes ? stdout.toString().trim() : null;
}

/** Like `resolveCommit`, for one that must exist. The id that it gives is safe as an argument anywhere. */
export function commitId(checkout: Checkout, ref: string): Promise<string> {
  return git(checkout, ['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
}

export function treeOfCommit(checkout: Checkout, commit: string): Promise<string> {
  return git(checkout, ['rev-parse', '--verify', '--end-of-options', `${commit}^{tree}`]);
}

/** Null when HEAD is detached. */
export async function currentBranch(checkout: Checkout): Promise<string | null> {
  return (await git(checkout, ['branch', '--show-current'])) || null;
}

export async function isAncestor(checkout: Checkout, ancestor: string, commit: string): Promise<boolean> {
  return (await askGit(checkout, ['merge-base', '--is-ancestor', '--end-of-options', ancestor, commit])).yes;
}

/** Null for unrelated histories. */
export async function mergeBase(checkout: Checkout, one: string, other: string): Promise<string | null> {
  return (await askGit(checkout, ['merge-base', '--end-of-options', one, other])).stdout.toString().trim() || null;
}

/** Like `isAncestor`, for commits that the operator may have dropped, and git deleted. */
export async function holds(checkout: Checkout, whole: string | null, part: string | null): Promise<boolean> {
  if (!whole || !part) return false;
  return (await tryGit(checkout, ['merge-base', '--is-ancestor', '--end-of-options', part, whole])).code === 0;
}

export async function changedFiles(checkout: Checkout, from: string, to: string): Promise<string[]> {
  return (await differingPaths(checkout, from, to)).map(readable);
}

/** The stat, then the patch. It holds the files' own text, so it needs `visible` on its way to a terminal. */
export async function diff(checkout: Checkout, from: string, to: string): Promise<string> {
  const args = ['diff-tree', '-r', '--find-renames', '--stat=100', '--patch', '--end-of-options', from, to, '--'];
  const result = await tryGit(checkout, args, { maxBytes: MAX_DIFF_BYTES });
  if (result.cut) {
    const wholeLines = result.stdout.toString('utf8', 0, result.stdout.lastIndexOf('\n') + 1);
    return `${wholeLines}The diff is cut here, at 2 MB. For all of it, run: git diff ${from} ${to}\n`;
  }
  if (result.code !== 0) throw failure(checkout, args, result);
  return result.stdout.toString();
}

/** Null if the commit has no file at that path. */
export async function fileAt(checkout: Checkout, commit: string, path: string): Promise<Buffer | null> {
  const [entry] = await listPaths(checkout, ['ls-tree', '-z', '--end-of-options', commit, path]);
  const [, blob, name] = /^\d+ blob (\w+)\t(.*)$/s.exec(entry ?? '') ?? [];
  return blob && readable(name ?? '') === path ? gitBytes(checkout, ['cat-file', 'blob', blob]) : null;
}

export async function listFiles(checkout: Checkout, commit: string): Promise<string[]> {
  return (await listPaths(checkout, ['ls-tree', '-r', '-z', '--name-only', await commitId(checkout, commit)])).map(
    readable,
  );
}
