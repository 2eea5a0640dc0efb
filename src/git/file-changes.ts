import { basename } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import type { ChangedFile, FileDiff, Hunk, Span } from '../protocol/review.ts';
import { type Checkout, git, gitBytes, tryGit } from './git.ts';
import { listNames } from './paths.ts';

const LOCK_FILE =
  /^(.+\.lockb?|.+\.lockfile|(package|packages|pnpm)[-.]lock\.(json|yaml)|npm-shrinkwrap\.json|go(\.work)?\.sum|\.terraform\.lock\.hcl)$/;
/** Only a name or the operator's own attributes fold a file. By its content, an agent could hide what it liked. */
const GENERATED = /\.min\.(js|css)$|\.(js|css)\.map$|\.pb\.(go|cc|h)$|_pb2(_grpc)?\.pyi?$|[._]generated\.\w+$/;
const SUBMODULE = '160000';
const MODES: Record<string, string> = {
  100644: 'a plain file',
  100755: 'executable',
  120000: 'a symbolic link',
  [SUBMODULE]: 'a submodule',
};
/** A larger file would take a dashboard too much memory. */
const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** Lists a change's files. Without `counted`, no file is read, so only exact renames are found. */
export async function listChanges(checkout: Checkout, { from, to }: Span, counted: boolean): Promise<ChangedFile[]> {
  const options = ['-r', '-z', '--raw', '--no-abbrev', ...(counted ? ['--numstat', '-M'] : ['-M100%'])];
  const fields = (await git(checkout, ['diff-tree', ...options, '--end-of-options', from, to, '--']))
    .split('\0')
    .values();
  const next = (): string => fields.next().value ?? '';
  const files: ChangedFile[] = [];
  let done = 0;
  for (const field of fields) {
    if (field.startsWith(':')) files.push(fileOf(field, next));
    else if (field) {
      const [added, removed, path] = field.split('\t');
      // A rename's two paths follow as fields of their own.
      if (!path) Array.from({ length: 2 }, next);
      Object.assign(
        files[done++] ?? {},
        added === '-' ? { folded: 'binary' } : { added: Number(added), removed: Number(removed) },
      );
    }
  }
  const marked = counted ? await markedGenerated(checkout, files) : new Map<string, string>();
  for (const file of files) {
    // With `-diff`, git calls a text file binary. Reading it tells which it is.
    if (file.folded === 'binary' && marked.get(file.path) === 'diff') file.folded = 'generated';
    if (LOCK_FILE.test(basename(file.path))) file.folded ??= 'lock';
    else if (GENERATED.test(file.path) || marked.has(file.path)) file.folded ??= 'generated';
  }
  return files;
}

function fileOf(record: string, next: () => string): ChangedFile {
  const [oldMode = '', mode = '', before = '', after = '', status = ''] = record.slice(1).split(' ');
  const oldPath = status.startsWith('R') ? next() : undefined;
  const file: ChangedFile = {
    path: next(),
    oldPath,
    before: status === 'A' ? null : before,
    after: status === 'D' ? null : after,
  };
  if (mode !== oldMode && status !== 'D' && (status !== 'A' || mode !== '100644'))
    file.remark = status === 'A' ? MODES[mode] : `now ${MODES[mode]}, was ${MODES[oldMode]}`;
  if (mode === SUBMODULE || oldMode === SUBMODULE) file.folded = 'submodule';
  return file;
}

/** The files that `.gitattributes` folds, each with the attribute that does. */
async function markedGenerated(checkout: Checkout, files: ChangedFile[]): Promise<Map<string, string>> {
  const input = files.map(({ path }) => `${path}\0`).join('');
  const fields = await listNames(checkout, ['check-attr', '-z', '--stdin', 'linguist-generated', 'diff'], { input });
  const marked = new Map<string, string>();
  for (let at = 0; at < fields.length; at += 3) {
    const [path = '', name = '', value = ''] = fields.slice(at, at + 3);
    if (name === 'diff' ? value === 'unset' : /^(set|true)$/.test(value)) marked.set(path, name);
  }
  return marked;
}

/** The files in which the change adds or removes a line that has `text`, in either case. */
export function filesChanging(checkout: Checkout, { from, to }: Span, text: string): Promise<string[]> {
  const pattern = text
    .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
    // Git ignores the case of ASCII letters only.
    .replace(/\P{ASCII}/gu, (letter) => `(${letter}|${letter.toLowerCase()}|${letter.toUpperCase()})`);
  const options = ['-r', '-z', '--name-only', '-M', '--regexp-ignore-case', `-G${pattern}`];
  return listNames(checkout, ['diff-tree', ...options, '--end-of-options', from, to, '--']);
}

/** The blob of each path in a commit or a tree, or null. */
export async function blobsAt(
  checkout: Checkout,
  places: { version: string; file: string }[],
): Promise<(string | null)[]> {
  if (places.length === 0) return [];
  const input = places.map(({ version, file }) => `${version}:${file.replace(/^\.+\/|[\0\r\n]/g, '?')}\n`).join('');
  const lines = (await git(checkout, ['cat-file', '--batch-check'], { input })).split('\n');
  return lines.map((line) => /^([\da-f]+) blob \d+$/.exec(line)?.[1] ?? null);
}

export async function readBlob(checkout: Checkout, id: string | null): Promise<Buffer> {
  if (!id) return Buffer.alloc(0);
  const { code, stdout, cut } = await tryGit(checkout, ['cat-file', 'blob', id], { maxBytes: MAX_FILE_BYTES });
  if (cut) throw new Refusal('too-large', `The file is above the limit of 64 MB. \`git show ${id}\` prints it.`);
  if (code !== 0) throw new Refusal('file-not-found', `The repository has no file with the id ${id}.`);
  return stdout;
}

export async function hunksBetween(checkout: Checkout, before: string, after: string): Promise<Hunk[]> {
  const options = ['-U0', '--inter-hunk-context=0', '--no-color', '--no-ext-diff', '--no-textconv', '--text'];
  const patch = (await gitBytes(checkout, ['diff', ...options, before, after, '--'])).toString('latin1');
  return [...patch.matchAll(/\n@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/g)].map(
    ([, old, removed = 1, now, added = 1]) => [
      Number(old) - Math.sign(Number(removed)),
      Number(removed),
      Number(now) - Math.sign(Number(added)),
      Number(added),
    ],
  );
}

export async function diffFile(checkout: Checkout, before: string | null, after: string | null): Promise<FileDiff> {
  const [old, now, hunks] = await Promise.all([
    readBlob(checkout, before),
    readBlob(checkout, after),
    before && after ? hunksBetween(checkout, before, after).catch(() => null) : null,
  ]);
  // Git takes a file for binary by the same test.
  if ([old, now].some((bytes) => bytes.subarray(0, 8000).includes(0)))
    return { before: '', after: '', hunks: [], isBinary: true };
  return {
    before: old.toString(),
    after: now.toString(),
    hunks: hunks ?? [[0, countLines(old), 0, countLines(now)]],
    isBinary: false,
  };
}

function countLines(bytes: Buffer): number {
  let lines = 0;
  for (let at = 0; at < bytes.length; lines++) at = bytes.indexOf(10, at) + 1 || bytes.length;
  return lines;
}
