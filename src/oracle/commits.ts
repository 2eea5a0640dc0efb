import { type Commit, MAX_COMMITS } from '../protocol/oracle.ts';
import { headline, shortCommit } from '../protocol/text.ts';
import { Claims } from './claims.ts';

/** A commit with more files than this, such as a reformat, says nothing about which files belong together. */
const MAX_FILES = 30;

const FIXES = /\b(?:(?:hot|bug)?fix(?:e[sd])?|bug|regression|crash|work ?around|repair|resolve[sd]?)\b/i;
const REVERTS = /^revert\b/i;
const REVERTED = /This reverts commit ([\da-f]{7,})/;

/** One file, followed through its renames. `words` are the words in its name. */
export type File = { path: string; folder: string; extension: string; words: string[]; present: boolean };

export type Edit = {
  id: string;
  at: number;
  subject: string;
  kind: 'fix' | 'revert' | 'other';
  files: File[];
  revertedBy: string | null;
};

/** Records which files changed together, and what was fixed or reverted. Commits must be given oldest first. */
export class Commits {
  readonly edits: Edit[] = [];
  readonly files = new Map<string, File>();
  readonly claims = new Claims();

  observe({ id, at, subject, body, changes }: Commit): void {
    const files = changes.map((change) => this.#changed(change));
    const kind = REVERTS.test(subject) ? 'revert' : FIXES.test(subject) ? 'fix' : 'other';
    const evidenceId = commitId(id);
    const undone = kind === 'revert' && REVERTED.exec(body)?.[1];
    const original = undone && this.edit(commitId(undone));
    if (original) original.revertedBy = evidenceId;
    if (kind !== 'other')
      this.claims.add({
        where: `commit ${shortCommit(id)}`,
        source: 'message',
        text: `${subject}: ${body}`.replace(/:\s*$/, ''),
        evidenceId,
      });
    if (files.length > MAX_FILES) return;
    this.edits.push({ id: evidenceId, at, subject: headline(subject, 100), kind, files, revertedBy: null });
    if (this.edits.length > MAX_COMMITS) this.edits.shift();
  }

  edit(evidenceId: string): Edit | undefined {
    return this.edits.findLast(({ id }) => id === evidenceId);
  }

  /** Updates which files exist, since merge commits are not observed and can delete or restore a file. */
  settle(present: Set<string>): void {
    for (const file of this.files.values()) file.present = present.has(file.path);
  }

  #changed({ path, from = path, deleted = false }: Commit['changes'][number]): File {
    const known = this.files.get(from);
    const file = known?.path === path ? known : Object.assign(known ?? {}, fileAt(path));
    file.present = !deleted;
    if (from !== path) this.files.delete(from);
    this.files.set(path, file);
    return file;
  }
}

export function fileAt(path: string): File {
  const slash = path.lastIndexOf('/');
  const [, name = '', extension = ''] = /^(.+?)(\.[^.]*)?$/s.exec(path.slice(slash + 1)) ?? [];
  const words = name
    .match(/\p{Lu}?\p{Ll}+|\p{Lu}+|\p{Lo}+|\d+/gu)
    ?.map((word) => word.toLowerCase().replace(/s+$/, ''));
  return { path, folder: path.slice(0, Math.max(0, slash)), extension, words: [...new Set(words)], present: true };
}

function commitId(id: string): string {
  return `git:${shortCommit(id)}`;
}
