import type { Checkout } from './git.ts';
import { listPaths, type RawPath, readable } from './paths.ts';

/** An index entry. A mode of all zeros means that the file is absent. */
export type IndexEntry = { mode: string; id: string; path: RawPath };

export const ABSENT = '000000';
export const GITLINK = '160000';

export type Status = {
  /** Null before the first commit. */
  commit: string | null;
  /** Null if HEAD is detached. */
  branch: string | null;
  /** The tracked paths that differ from HEAD, in the index or on disk. */
  changed: RawPath[];
  /** The entries whose files differ from the index. `modeNow` is the file's. A conflict is listed as one of its sides. */
  unstaged: (IndexEntry & { modeNow: string; isConflict?: true })[];
  /** A nested repository, or with `normal` any untracked folder, is one path that ends in a slash. */
  untracked: RawPath[];
};

/** How many fields come before the path, in the lines for a changed file and for one with conflicts. */
const FIELDS: Record<string, number> = { 1: 8, u: 10 };

/**
 * Compares HEAD, the index and the files in one pass. It runs no git in nested repositories, whose config may be unsafe.
 * A given `index` is a copy, and gets the files' new times, which saves later commands from reading those files again.
 */
export async function statusOf(
  checkout: Checkout,
  untracked: 'no' | 'normal' | 'all',
  index?: string,
): Promise<Status> {
  const options = [
    '--porcelain=v2',
    '-z',
    '--branch',
    '--no-ahead-behind',
    '--no-renames',
    '--ignore-submodules=dirty',
  ];
  const lines = await listPaths(checkout, ['status', ...options, `-u${untracked}`], {
    index,
    // The untracked cache can miss a file that was made in the same second as its folder was last listed.
    env: { GIT_DISABLE_UNTRACKED_CACHE: '1', ...(index && { GIT_OPTIONAL_LOCKS: '1' }) },
  });
  const header = (name: string, absent: string): string | null => {
    const value = lines.find((line) => line.startsWith(`# branch.${name} `))?.split(' ')[2] ?? absent;
    return value === absent ? null : readable(value);
  };
  const status: Status = {
    commit: header('oid', '(initial)'),
    branch: header('head', '(detached)'),
    changed: [],
    unstaged: [],
    untracked: [],
  };
  for (const line of lines) {
    if (line.startsWith('? ')) status.untracked.push(line.slice(2));
    const count = FIELDS[line.charAt(0)];
    if (!count) continue;
    const fields = line.split(' ');
    const path = fields.slice(count).join(' ');
    const [, sides, , , mode = '', modeNow = '', , id = ''] = fields;
    status.changed.push(path);
    if (line.startsWith('u'))
      status.unstaged.push({ ...sideOf(fields), path, modeNow: fields[6] ?? '', isConflict: true });
    else if (!sides?.endsWith('.')) status.unstaged.push({ mode, id, path, modeNow });
  }
  return status;
}

/** The side of a conflict whose mode `git add` goes by: ours, or else the base, or else theirs. */
function sideOf(fields: string[]): { mode: string; id: string } {
  const stage = [2, 1].find((each) => fields[2 + each] !== ABSENT) ?? 3;
  return { mode: fields[2 + stage] ?? '', id: fields[6 + stage] ?? '' };
}
