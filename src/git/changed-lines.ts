import { type Checkout, failure, tryGit } from './git.ts';
import { listPaths, readable } from './paths.ts';

/** A changed file. `was` is its old path (null if it is new), and `path` its new path (null if deleted). */
export type FileChange = { was: string | null; path: string | null; hunks: Hunk[] };

export type Hunk = { added: string[]; removed: string[] };

/** An unparsed diff. If the diff is too large, `cut` is set and `bytes` lacks the last files. */
export type Patch = { files: (Omit<FileChange, 'hunks'> & { parts: number })[]; bytes: Uint8Array; cut: boolean };

const MAX_BYTES = 8 * 1024 * 1024;

export async function readPatch(checkout: Checkout, from: string, to: string): Promise<Patch> {
  const args = (...format: string[]): string[] => [
    ...['diff-tree', '-r', '--find-renames', ...format],
    ...['--end-of-options', from, to, '--'],
  ];
  const [records, patch] = await Promise.all([
    listPaths(checkout, args('-z', '--name-status')),
    tryGit(checkout, args('--unified=0'), { maxBytes: MAX_BYTES }),
  ]);
  if (patch.code !== 0 && !patch.cut) throw failure(checkout, args('--unified=0'), patch);
  const fields = records.map(readable).reverse();
  const files: Patch['files'] = [];
  for (let status = fields.pop(); status; status = fields.pop()) {
    const was = fields.pop() ?? '';
    const path = status.startsWith('R') ? (fields.pop() ?? '') : was;
    // A file that became a symlink appears twice in the patch: deleted, then added.
    files.push({ was: status === 'A' ? null : was, path: status === 'D' ? null : path, parts: status === 'T' ? 2 : 1 });
  }
  return { files, bytes: patch.stdout, cut: patch.cut };
}

export function changesIn({ files, bytes }: Patch): FileChange[] {
  // The patch lists files in the same order as `files`, so there is no need to parse its quoted file names.
  const patches = new TextDecoder().decode(bytes).split('\ndiff --git ').reverse();
  return files.map(({ was, path, parts }) => ({
    was,
    path,
    hunks: Array.from({ length: parts }, () => patches.pop()).flatMap(hunksOf),
  }));
}

function hunksOf(patch = ''): Hunk[] {
  const [, ...hunks] = patch.split('\n@@ ');
  return hunks.map((hunk) => {
    const [, ...lines] = hunk.split('\n');
    const marked = (mark: string): string[] => lines.filter((line) => line[0] === mark).map((line) => line.slice(1));
    return { added: marked('+'), removed: marked('-') };
  });
}
