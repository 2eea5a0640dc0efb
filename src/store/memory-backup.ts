import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { ifPresent, readIfPresent, resolveLinks, statKey, writeWhole } from '../system/files.ts';
import type { Environment, Project } from '../system/project.ts';

/** The time limit for searching git history, which blocks the supervisor. On a timeout, files count as uncommitted. */
const GIT_TIMEOUT_MS = 5000;

/**
 * Backs up the team's files in `.nexus/`, which `git clean` and `git stash --all` remove, to the state folder. The
 * backup mirrors edits and deletions, and is restored only after git has cleaned.
 */
export class MemoryBackup {
  readonly #root: string;
  readonly #env: Environment;
  readonly #original: string;
  readonly #copy: string;
  readonly #marks: CleanMarks;
  readonly #stamps = new Map<string, string | null>();

  constructor({ root, state }: Pick<Project, 'root' | 'state'>, env: Environment) {
    this.#root = root;
    this.#env = env;
    this.#original = join(root, '.nexus');
    this.#copy = join(state, 'memory-backup');
    this.#marks = new CleanMarks(join(this.#original, MEMORY_FOLDER));
  }

  /** Updates the backup, and returns the folders to watch for further changes. */
  save(): string[] {
    if (!this.#applies) return [];
    const { files, folders } = listTeamFiles(this.#original);
    // Test for a `git clean` only after listing the files. Otherwise a clean that has just begun would look like
    // manual deletions, and the files would be deleted from the backup too.
    if (this.#wasCleaned) return [];
    if (files.length > 0) this.#marks.place();
    for (const file of listTeamFiles(this.#copy).files) {
      if (files.includes(file)) continue;
      rmSync(join(this.#copy, file));
      this.#stamps.delete(file);
    }
    for (const file of files) this.#saveFile(file);
    return folders.map((folder) => join(this.#original, folder));
  }

  /** After a `git clean`, restores the missing files and returns their paths. It overwrites nothing. */
  restore(): string[] {
    if (!this.#wasCleaned || !this.#applies) return [];
    const missing = listTeamFiles(this.#copy).files.filter((file) => {
      const path = join(this.#original, file);
      return !existsSync(path) && resolveLinks(path) === path;
    });
    const committed = this.#committedAmong(missing);
    const lost = missing.filter((file) => !committed.includes(file));
    for (const file of lost) writeWhole(join(this.#original, file), readFileSync(join(this.#copy, file)));
    // Place the markers last, so that an interrupted restore is repeated.
    this.#marks.place();
    return lost;
  }

  /** Before the team's state is deleted: restores any missing memory and removes the marker files. */
  release(): void {
    this.restore();
    if (this.#applies) this.#marks.remove();
  }

  /** False if the project is not in git or has moved, or if the memory folder is a symlink. */
  get #applies(): boolean {
    const folder = join(this.#original, MEMORY_FOLDER);
    return existsSync(join(this.#root, '.git')) && resolveLinks(folder) === folder;
  }

  get #wasCleaned(): boolean {
    return !this.#marks.arePresent && existsSync(this.#copy);
  }

  #saveFile(file: string): void {
    const [from, to] = [join(this.#original, file), join(this.#copy, file)];
    const stamp = statKey(ifPresent(() => lstatSync(from)));
    if (stamp && stamp === this.#stamps.get(file)) return;
    const content = ifPresent(() => readFileSync(from));
    if (content && !ifPresent(() => readFileSync(to))?.equals(content)) writeWhole(to, content);
    this.#stamps.set(file, stamp);
  }

  /** Finds the missing files that git has in a commit or stash. Those files are not restored from the backup. */
  #committedAmong(missing: string[]): string[] {
    const isIgnored = (file: string): boolean => existsSync(join(this.#copy, ...file.split('/', 2), '.gitignore'));
    const files = missing.filter((file) => !isIgnored(file));
    if (files.length === 0) return [];
    const paths = files.map((file) => `:(literal).nexus/${file}`);
    const stashes = this.#git('stash', 'list', '--format=%P').split(/\s/).filter(Boolean);
    const starts = ['--branches', '--remotes', ...stashes];
    const history = this.#git('log', '--root', ...starts, '--format=', '--raw', '--no-abbrev', '--', ...paths);
    const ids = this.#git('hash-object', '--', ...files.map((file) => join(this.#copy, file))).split('\n');
    return files.filter((_, index) => ids[index] && history.includes(ids[index]));
  }

  /** Runs git without the user's `GIT_` variables, which could point to another repository. */
  #git(...args: string[]): string {
    const env = { PATH: this.#env.PATH, HOME: this.#env.HOME };
    const options = { cwd: this.#root, env, extendEnv: false, reject: false, timeout: GIT_TIMEOUT_MS } as const;
    return execaSync('git', args, options).stdout ?? '';
  }
}

const SELF_IGNORE = '# When this file is gone, nexus-tui restores the memory that went with it.\n/.gitignore\n';

/**
 * Marker files that distinguish `git clean` from a manual deletion. Neither shows in `git status`. There are two
 * because `git clean -X` removes only ignored files, and `git clean -d` only others.
 */
class CleanMarks {
  readonly #ignoredFile: string;
  readonly #emptyFolder: string;

  constructor(folder: string) {
    this.#ignoredFile = join(folder, '.gitignore');
    this.#emptyFolder = join(folder, '.not-cleaned');
  }

  get arePresent(): boolean {
    return existsSync(this.#ignoredFile) && existsSync(this.#emptyFolder);
  }

  place(): void {
    if (!existsSync(this.#ignoredFile)) writeWhole(this.#ignoredFile, SELF_IGNORE);
    mkdirSync(this.#emptyFolder, { recursive: true });
  }

  remove(): void {
    if (readIfPresent(this.#ignoredFile) === SELF_IGNORE) rmSync(this.#ignoredFile);
    if (ifPresent(() => readdirSync(this.#emptyFolder))?.length === 0) rmdirSync(this.#emptyFolder);
  }
}

type Listing = { files: string[]; folders: string[] };

const MEMORY_FOLDER = 'agent-memory';

/** How deep to search: the team's deepest folders are `learned/playbooks/how-to/` and `learned/roles/ROLE/`. */
const MEMORY_DEPTH = 3;

/**
 * Lists the files in `.nexus/` that the team writes and cannot rebuild from the journal, and their folders. Links are
 * skipped, since git removes only the link.
 */
function listTeamFiles(nexus: string): Listing {
  const found: Listing = { files: [], folders: [''] };
  visit(nexus, '', 0, found);
  if (found.folders.includes('agents')) visit(nexus, 'agents', 0, found);
  if (found.folders.includes(MEMORY_FOLDER)) visit(nexus, MEMORY_FOLDER, MEMORY_DEPTH, found);
  return { folders: found.folders, files: found.files.filter((file) => isTeamFile(file, found.files)) };
}

function visit(nexus: string, folder: string, depth: number, found: Listing): void {
  for (const entry of ifPresent(() => readdirSync(join(nexus, folder), { withFileTypes: true })) ?? []) {
    const path = join(folder, entry.name);
    if (entry.name.startsWith('.') && entry.name !== '.gitignore') continue;
    if (entry.isFile()) found.files.push(path);
    if (!entry.isDirectory()) continue;
    found.folders.push(path);
    if (depth > 0) visit(nexus, path, depth - 1, found);
  }
}

function isTeamFile(file: string, all: string[]): boolean {
  // Back up a routing file only if it was generated for a role of the same name. The operator
  // writes the other routing files and the playbooks.
  const routed = /^agent-memory\/routing\/([^/]+)\.yaml$/.exec(file)?.[1];
  if (routed) return all.includes(`agents/${routed}.md`);
  if (/^agent-memory\/playbooks\/[^/]+$/.test(file)) return false;
  // Back up `.gitignore` only one folder deep. Restoring a deeper one would recreate the folder of
  // the oracle (the history search), which turns the oracle back on.
  return /^(agents|agent-memory)\/.*\.md$/i.test(file) || /^agent-memory\/[^/]+\/\.gitignore$/.test(file);
}
