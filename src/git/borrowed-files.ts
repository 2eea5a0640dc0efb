import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, lstatSync, readFileSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ifPresent, writeWhole } from '../system/files.ts';
import { readJsonFile } from '../system/json-file.ts';
import { type Checkout, git } from './git.ts';
import { differingPaths, joinPaths, listNames, listPaths, type RawPath, rawPath, readable } from './paths.ts';
import { recordFile } from './private-files.ts';

// A borrowed file is a tracked file that is copied into a worktree with the operator's uncommitted
// edits. It is marked skip-worktree, so git ignores those edits until an agent changes the file.

/** Maps each borrowed file's path to a hash of the file, taken when it was copied in. */
const Borrowed = z.record(z.string(), z.string());
const RECORD = 'nexus-borrowed';

/** Lists the files that an agent edited while they were borrowed. They have its edits and the operator's. */
const Mixed = z.array(z.string());
const MIXED = 'nexus-mixed';

/** A file to borrow. `source` is the file to copy or, with `isLink`, the target of the symlink to create. */
type Loan = { file: string; source: string; isLink: boolean };

/** Copies `loans` into the worktree, and reverts files that are no longer borrowed. Skips files edited there. */
export async function borrow(worktree: Checkout, loans: Loan[]): Promise<void> {
  const wanted = new Map(
    loans.map((loan) => [loan.file, loan.isLink ? `to ${loan.source}` : signatureOf(loan.source)]),
  );
  const borrowed = await restoreBorrowed(worktree, (file, signature) => wanted.get(file) !== signature);
  const differing = loans.filter(({ file }) => signatureOf(join(worktree.path, file)) !== wanted.get(file));
  if (differing.length === 0) return;
  const status = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=no', '--ignore-submodules=all'];
  const changed = (await listPaths(worktree, status)).map((line) => readable(line.slice(3)));
  const due = differing.filter(({ file }) => !changed.includes(file));
  // Set skip-worktree before copying. Otherwise, after a crash, the operator's edits could be committed.
  for (const { file } of due) borrowed[file] = wanted.get(file) ?? '';
  save(worktree, borrowed);
  await mark(worktree, '--skip-worktree', Object.keys(borrowed));
  for (const { file, source, isLink } of due) {
    rmSync(join(worktree.path, file), { force: true });
    (isLink ? symlinkSync : copyFileSync)(source, join(worktree.path, file));
  }
}

/** Restores the borrowed files that `commit` changes, or git would refuse to check it out. */
export async function restoreBorrowedFor(worktree: Checkout, commit: string): Promise<void> {
  if (Object.keys(recordOf(worktree)).length === 0) return;
  const coming = (await differingPaths(worktree, 'HEAD', commit)).map(readable);
  await restoreBorrowed(worktree, (file) => coming.includes(file));
}

/** Lists the files in a worktree that may contain an uncommitted edit of the operator's. */
export function withOperatorsEdits(worktree: Checkout): RawPath[] {
  const copies = Object.entries(recordOf(worktree)).flatMap(([file, was]) => (was.startsWith('to ') ? [] : file));
  return [...new Set([...copies, ...mixedIn(worktree)])].map(rawPath);
}

/** Forgets the files with edits of both that now match `commit`, which the operator made. */
export async function forgetMixed(worktree: Checkout, commit: string): Promise<void> {
  const mixed = mixedIn(worktree);
  if (mixed.length === 0) return;
  const options = ['-z', '--name-only', '--no-renames'];
  saveMixed(worktree, await listNames(worktree, ['diff', ...options, commit, '--', ...mixed]));
}

/** Whether a borrowed file was edited in the worktree, which `git status` does not show. */
export function hasChangedBorrowed(worktree: Checkout): boolean {
  return Object.entries(recordOf(worktree)).some(([file, was]) => signatureOf(join(worktree.path, file)) !== was);
}

/** Clears skip-worktree on the borrowed files that an agent has edited, so that the edits count as its work. */
export async function showChanged(worktree: Checkout, index?: string): Promise<void> {
  if (!hasChangedBorrowed(worktree)) return;
  const borrowed = await skippedIn(worktree, index);
  const changed = borrowed.flatMap(([file, signature]) =>
    signatureOf(join(worktree.path, file)) === signature ? [] : file,
  );
  await mark(worktree, '--no-skip-worktree', changed, index);
}

/** Restores the committed version of the borrowed files that `isDue` selects, and returns the others. */
async function restoreBorrowed(
  worktree: Checkout,
  isDue: (file: string, signature: string) => boolean,
): Promise<Record<string, string>> {
  if (Object.keys(recordOf(worktree)).length === 0) return {};
  await showChanged(worktree);
  const borrowed = await skippedIn(worktree);
  const due = borrowed.filter((entry) => isDue(...entry)).map(([file]) => file);
  const args = ['checkout-index', '--force', '--index', '--ignore-skip-worktree-bits', '-z', '--stdin'];
  if (due.length > 0) await git(worktree, args, { input: joinPaths(due.map(rawPath)) });
  await mark(worktree, '--no-skip-worktree', due);
  const rest = Object.fromEntries(borrowed.filter(([file]) => !due.includes(file)));
  const untouched = borrowed.map(([file]) => file);
  saveMixed(
    worktree,
    withOperatorsEdits(worktree)
      .map(readable)
      .filter((file) => !untouched.includes(file)),
  );
  save(worktree, rest);
  return rest;
}

async function skippedIn(worktree: Checkout, index?: string): Promise<[string, string][]> {
  const entries = Object.entries(recordOf(worktree));
  if (entries.length === 0) return [];
  const args = ['ls-files', '-z', '-t', '--', ...entries.map(([file]) => file)];
  const listed = await listNames(worktree, args, { index });
  return entries.filter(([file]) => listed.includes(`S ${file}`));
}

async function mark(worktree: Checkout, option: string, files: string[], index?: string): Promise<void> {
  if (files.length > 0)
    await git(worktree, ['update-index', option, '-z', '--stdin'], { index, input: joinPaths(files.map(rawPath)) });
}

function recordOf(worktree: Checkout): Record<string, string> {
  const record = recordFile(worktree, RECORD);
  return record ? readJsonFile(record, Borrowed) : {};
}

function save(worktree: Checkout, borrowed: Record<string, string>): void {
  const record = recordFile(worktree, RECORD);
  if (record) writeWhole(record, JSON.stringify(borrowed));
}

function mixedIn(worktree: Checkout): string[] {
  const record = recordFile(worktree, MIXED);
  return record && existsSync(record) ? readJsonFile(record, Mixed) : [];
}

function saveMixed(worktree: Checkout, files: string[]): void {
  const record = recordFile(worktree, MIXED);
  if (record) writeWhole(record, JSON.stringify(files));
}

/** Hashes a file together with its executable bit, which decides whether a hook script runs. */
function signatureOf(path: string): string | null {
  const stats = ifPresent(() => lstatSync(path));
  if (stats?.isSymbolicLink()) return `to ${readlinkSync(path)}`;
  if (!stats?.isFile()) return null;
  return `${stats.mode & 0o100} ${createHash('sha256').update(readFileSync(path)).digest('hex')}`;
}
