import { createHash } from 'node:crypto';
import { lstatSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import {
  INSTRUCTIONS_FILE,
  outerInstructions,
  outerServers,
  ownInstructions,
  SERVERS_FILE,
  SHARED_SETTINGS,
  trackedLoadedFiles,
  untrackedLoadedFiles,
} from '../../engines/claude/loaded-files.ts';
import { borrow, forgetMixed } from '../../git/borrowed-files.ts';
import type { Checkout } from '../../git/git.ts';
import { listFiles, resolveCommit } from '../../git/history.ts';
import { listNames, rawPath, sameIn } from '../../git/paths.ts';
import { copyIncluded, recordFile } from '../../git/private-files.ts';
import { ifPresent, isWithin, resolveLinks, writeWhole } from '../../system/files.ts';
import { readJsonFile } from '../../system/json-file.ts';
import { isPlaceholder } from '../../system/placeholders.ts';
import type { Environment } from '../../system/project.ts';

/** Maps each copied file to its original hash, to detect whether an agent has edited the copy. */
const Copies = z.record(z.string(), z.string());
const RECORD = 'nexus-loaded';

/** Copies the operator's Claude Code files, such as CLAUDE.md and settings, into a worktree. */
export async function copyLoadedFiles(project: Checkout, worktree: Checkout): Promise<void> {
  const record = recordFile(worktree, RECORD);
  if (!record) return;
  const [indexed, others, head] = await Promise.all([
    listNames(project, ['ls-files', '-z']),
    listNames(project, ['ls-files', '-z', '--others', '--directory']),
    resolveCommit(project, 'HEAD'),
  ]);
  const tracked = head ? await listFiles(project, head) : [];
  const known = new Set(tracked);
  // Treat staged but uncommitted files as untracked, since no worktree has them either.
  const untracked = [...others, ...indexed.filter((file) => !known.has(file))];
  await borrowEdited(project, worktree, head, tracked);
  const isMain = recordFile(project, RECORD) === null;
  const wanted = untrackedLoadedFiles(project.path, tracked, untracked).filter(
    (file) =>
      !(isMain && file === SHARED_SETTINGS) && !isPlaceholder(join(project.path, file)) && isInside(worktree, file),
  );
  const copies = readJsonFile(record, Copies);
  if (Object.keys(copies).length > 0) {
    const committed = new Set(await listFiles(worktree, 'HEAD'));
    removeCopies(worktree, copies, (file) => !committed.has(file) && digestOf(project, file) !== copies[file]);
  }
  const missing = wanted.filter((file) => !ifPresent(() => lstatSync(join(worktree.path, file))));
  await copyIncluded(project, worktree, missing.map(rawPath));
  for (const file of missing) copies[file] = digestOf(worktree, file) ?? '';
  if (missing.length > 0) writeWhole(record, JSON.stringify(copies));
}

/** Copies the operator's edits to Claude Code's files, unless the goal changed those files. */
async function borrowEdited(
  project: Checkout,
  worktree: Checkout,
  head: string | null,
  tracked: string[],
): Promise<void> {
  const loans = trackedLoadedFiles(project.path, tracked);
  const isSame = head && loans.length > 0 ? await sameIn(worktree, head, 'HEAD') : (): boolean => false;
  if (head) await forgetMixed(worktree, head);
  await borrow(
    worktree,
    loans.filter(({ file }) => isSame(rawPath(file)) && isInside(worktree, dirname(file))),
  );
}

/** Removes copied files that `commit` tracks, as git will not check out over untracked files. */
export async function removeCopiesFor(worktree: Checkout, commit: string): Promise<void> {
  const record = recordFile(worktree, RECORD);
  const copies = record ? readJsonFile(record, Copies) : {};
  if (Object.keys(copies).length === 0) return;
  const coming = new Set(await listFiles(worktree, commit));
  for (const file of await listFiles(worktree, 'HEAD')) coming.delete(file);
  removeCopies(worktree, copies, (file) => coming.has(file));
}

/** Writes CLAUDE.md and MCP config in a parent folder of the worktrees, so git never sees them. */
export async function writeOuterInstructions(project: Checkout, state: string, env: Environment): Promise<void> {
  const own = ownInstructions(project.path);
  const status = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=no', '--', ...own];
  const lines = own.length > 0 ? await listNames(project, status) : [];
  const edited = lines.filter((line) => line.slice(0, 2).includes('M')).map((line) => line.slice(3));
  const files = {
    [INSTRUCTIONS_FILE]: outerInstructions(project.path, state, edited, env),
    [SERVERS_FILE]: outerServers(project.path, state),
  };
  for (const [name, text] of Object.entries(files))
    if (text) writeWhole(join(state, name), text);
    else rmSync(join(state, name), { force: true });
}

/** Removes the copied files that `isDue` selects. A copy that was edited is kept, for the operator to review. */
function removeCopies(worktree: Checkout, copies: Record<string, string>, isDue: (file: string) => boolean): void {
  for (const [file, digest] of Object.entries(copies))
    if (isDue(file) && isInside(worktree, file) && digestOf(worktree, file) === digest)
      rmSync(join(worktree.path, file));
}

function isInside(worktree: Checkout, file: string): boolean {
  return isWithin(resolveLinks(join(worktree.path, file)), resolveLinks(worktree.path));
}

function digestOf(checkout: Checkout, file: string): string | null {
  const path = join(checkout.path, file);
  return ifPresent(() => statSync(path))?.isFile()
    ? createHash('sha256').update(readFileSync(path)).digest('hex')
    : null;
}
