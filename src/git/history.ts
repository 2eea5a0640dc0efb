import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Base } from '../protocol/answers.ts';
import { type Commit, MAX_COMMITS } from '../protocol/oracle.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { askGit, type Checkout, failure, git, gitBytes, requireGit, tryGit } from './git.ts';
import { readObjects } from './objects.ts';
import { differingPaths, listPaths, readable, splitPaths } from './paths.ts';
import { isLeftOut } from './staging.ts';
import { statusOf } from './status.ts';

/** The size limit of a diff. It is more than anyone reads, and fits in one message to a client. */
const MAX_DIFF_BYTES = 2 * 1024 * 1024;

export async function describeBase(project: Checkout): Promise<Base> {
  const outsideGit = { commit: null, branch: null, subject: '', uncommitted: [] };
  if (!existsSync(join(project.path, '.git'))) return outsideGit;
  const [status, subject] = await Promise.all([
    statusOf(project, 'all').catch(async (error) => {
      const { code, missing, stderr } = await tryGit(project, ['rev-parse', '--git-dir']);
      if (missing) return null;
      if (code === 0) await requireGit(project.env);
      // Refuse a broken repository instead of treating it as a folder without git. In such a folder agents get no
      // worktrees, so they would edit the operator's own files.
      const reason = `git cannot open ${project.path}. Fix this error first: ${stderr || messageOf(error)}`;
      throw new Refusal('repository-unreadable', reason);
    }),
    tryGit(project, ['log', '-1', '--format=%s', 'HEAD', '--']),
  ]);
  if (!status?.commit) return { ...outsideGit, branch: status?.branch ?? null };
  const { commit, branch, changed, untracked } = status;
  const paths = [...changed, ...untracked.filter((path) => !isLeftOut(project, path))].map(readable);
  return { commit, branch, subject: headline(subject.stdout.toString(), 200), uncommitted: [...new Set(paths)] };
}

/** Where HEAD is. `commit` is null before the first one, and `branch` if HEAD is detached. */
export async function headOf(checkout: Checkout): Promise<{ commit: string | null; branch: string | null }> {
  const args = [
    '-c',
    'core.warnAmbiguousRefs=false',
    'rev-parse',
    'HEAD^{commit}',
    '--symbolic-full-name',
    'HEAD',
    '--',
  ];
  const { code, stdout } = await tryGit(checkout, args);
  if (code !== 0) return { commit: await resolveCommit(checkout, 'HEAD'), branch: await currentBranch(checkout) };
  const [commit = '', ref = ''] = stdout.toString().split('\n');
  return { commit, branch: /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? null };
}

export async function resolveCommit(checkout: Checkout, ref: string): Promise<string | null> {
  const args = ['rev-parse', '-q', '--verify', '--end-of-options', `${ref}^{commit}`];
  const { yes, stdout } = await askGit(checkout, args);
  return yes ? stdout.toString().trim() : null;
}

/** Resolves a ref to a commit id, which git cannot mistake for an option. Throws if the ref does not exist. */
export function commitId(checkout: Checkout, ref: string): Promise<string> {
  return git(checkout, ['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]);
}

export async function currentBranch(checkout: Checkout): Promise<string | null> {
  return (await git(checkout, ['branch', '--show-current'])) || null;
}

export async function isAncestor(checkout: Checkout, ancestor: string, commit: string): Promise<boolean> {
  return (await askGit(checkout, ['merge-base', '--is-ancestor', '--end-of-options', ancestor, commit])).yes;
}

export async function mergeBase(checkout: Checkout, one: string, other: string): Promise<string | null> {
  return (await askGit(checkout, ['merge-base', '--end-of-options', one, other])).stdout.toString().trim() || null;
}

/** Like `isAncestor`, but returns false if either commit is missing, as when git has pruned a dropped commit. */
export async function containsCommit(checkout: Checkout, whole: string | null, part: string | null): Promise<boolean> {
  if (!whole || !part) return false;
  return (await tryGit(checkout, ['merge-base', '--is-ancestor', '--end-of-options', part, whole])).code === 0;
}

export async function changedFiles(checkout: Checkout, from: string, to: string): Promise<string[]> {
  return (await differingPaths(checkout, from, to)).map(readable);
}

/** Maps the old path of each renamed file to its new path. */
export async function renamedFiles(checkout: Checkout, from: string, to: string): Promise<Map<string, string>> {
  if ((await differingPaths(checkout, from, to, 'D')).length === 0) return new Map();
  const options = ['-r', '-z', '--name-status', '--find-renames', '--diff-filter=R'];
  const fields = splitPaths(await readObjects(checkout, ['diff-tree', ...options], [from, to])).map(readable);
  return new Map(fields.flatMap((path, index) => (index % 3 === 1 ? [[path, fields[index + 1] ?? '']] : [])));
}

/** Returns the diffstat and the patch. Pass it through `visible` before printing, to escape control characters. */
export async function diff(checkout: Checkout, from: string, to: string): Promise<string> {
  const args = ['diff-tree', '-r', '--find-renames', '--stat=100', '--patch', '--end-of-options', from, to, '--'];
  const result = await tryGit(checkout, args, { maxBytes: MAX_DIFF_BYTES });
  if (result.cut) {
    const wholeLines = result.stdout.toString('utf8', 0, result.stdout.lastIndexOf('\n') + 1);
    return `${wholeLines}The diff is truncated at 2 MB. For all of it, run: git diff ${from} ${to}\n`;
  }
  if (result.code !== 0) throw failure(checkout, args, result);
  return result.stdout.toString();
}

export async function fileAt(checkout: Checkout, commit: string, path: string): Promise<Buffer | null> {
  const [entry] = await listPaths(checkout, ['ls-tree', '-z', '--end-of-options', commit, path]);
  const [, blob, name] = /^\d+ blob (\w+)\t(.*)$/s.exec(entry ?? '') ?? [];
  return blob && readable(name ?? '') === path ? gitBytes(checkout, ['cat-file', 'blob', blob]) : null;
}

export async function textAt(checkout: Checkout, commit: string, path: string): Promise<string> {
  return new TextDecoder().decode((await fileAt(checkout, commit, path)) ?? undefined);
}

export async function listFiles(checkout: Checkout, commit: string): Promise<string[]> {
  return splitPaths(await readObjects(checkout, ['ls-tree', '-r', '-z', '--name-only'], [commit])).map(readable);
}

/** How many characters of a commit's body to keep. The start explains the fix; the rest may be a pasted log. */
const BODY_LENGTH = 1000;

/**
 * Reads the newest non-merge commits of a range, oldest first. Only exact renames are detected, which needs no file
 * contents, so a partial clone fetches nothing.
 */
export async function readCommits(checkout: Checkout, range: string): Promise<Commit[]> {
  const options = ['--no-merges', '--root', '--reverse', `-${MAX_COMMITS}`, '-z', '--name-status', '-M100%'];
  const format = '--format=%H %ct%x00%s%x00%b';
  const fields = (await git(checkout, ['log', ...options, format, '--end-of-options', range, '--']))
    .split('\0')
    .values();
  const next = (): string => fields.next().value ?? '';
  const commits: Commit[] = [];
  for (const field of fields) {
    const [, id, seconds] = /^\n?([\da-f]{40,}) (\d*)$/.exec(field) ?? [];
    const changes = commits.at(-1)?.changes;
    const status = field.trim()[0];
    if (id)
      commits.push({
        id,
        at: Number(seconds) * 1000,
        subject: next(),
        body: next().slice(0, BODY_LENGTH),
        changes: [],
      });
    else if (status === 'R') changes?.push({ from: next(), path: next() });
    else if (status) changes?.push({ path: next(), deleted: status === 'D' });
  }
  return commits;
}

const EXAMPLE_SUBJECTS = 6;

/** Returns recent commit subjects as examples of the project's style, leaving out merges, reverts and bots. */
export async function recentSubjects(checkout: Checkout, commit: string): Promise<string[]> {
  const options = ['--no-merges', `-${10 * EXAMPLE_SUBJECTS}`, '--format=%an%x00%s'];
  const lines = (await git(checkout, ['log', ...options, '--end-of-options', commit, '--'])).split('\n');
  const subjects = lines.filter((line) => !/\[bot\]\0|\0(Revert "|fixup! |$)/.test(line));
  return subjects.slice(0, EXAMPLE_SUBJECTS).map((line) => headline(line.slice(line.indexOf('\0') + 1), 200));
}
