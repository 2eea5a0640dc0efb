import { existsSync, lstatSync, readFileSync, rmSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { ifPresent, resolveLinks, writeWhole } from '../system/files.ts';
import type { Environment, Project } from '../system/project.ts';
import { CleanMarks } from './clean-marks.ts';
import { listTeamFiles, MEMORY_FOLDER } from './team-files.ts';

/** File times advance in ticks of up to 10 ms, so a file this fresh could change again and keep its stat. */
const SETTLED_MS = 50;

/** The supervisor waits for git here. A history that takes longer to search counts as not holding the file. */
const GIT_TIMEOUT_MS = 5000;

/**
 * A copy, in the team's state, of the team's files in `.nexus/`, which `git clean` and `git stash --all` remove. The
 * checkout is the original: the copy follows its edits and deletions, and is read only after git has cleaned.
 */
export class MemoryBackup {
  readonly #root: string;
  readonly #env: Environment;
  readonly #original: string;
  readonly #copy: string;
  readonly #marks: CleanMarks;
  /** By file, its stat when it was last copied. */
  readonly #stamps = new Map<string, string | null>();

  constructor({ root, state }: Pick<Project, 'root' | 'state'>, env: Environment) {
    this.#root = root;
    this.#env = env;
    this.#original = join(root, '.nexus');
    this.#copy = join(state, 'memory-backup');
    this.#marks = new CleanMarks(join(this.#original, MEMORY_FOLDER));
  }

  /** Brings the copy up to date, and gives the folders in which a change would call for that again. */
  save(): string[] {
    if (!this.#applies) return [];
    const { files, folders } = listTeamFiles(this.#original);
    // After the listing, so that a clean that has just begun is not taken for deletions by hand.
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

  /** If git has cleaned the checkout, writes back the files that are missing, and gives them. It overwrites nothing. */
  restore(): string[] {
    if (!this.#wasCleaned || !this.#applies) return [];
    const missing = listTeamFiles(this.#copy).files.filter((file) => {
      const path = join(this.#original, file);
      return !existsSync(path) && resolveLinks(path) === path;
    });
    const committed = this.#committedAmong(missing);
    const lost = missing.filter((file) => !committed.includes(file));
    for (const file of lost) writeWhole(join(this.#original, file), readFileSync(join(this.#copy, file)));
    // Last, so that a restore that is cut short is done again.
    this.#marks.place();
    return lost;
  }

  /** For a team whose state is about to be deleted: leaves all of its memory in the checkout, and no marks. */
  release(): void {
    this.restore();
    if (this.#applies) this.#marks.remove();
  }

  /** Not outside git, nor where the project has just moved from, nor through a link that a repository ships. */
  get #applies(): boolean {
    const folder = join(this.#original, MEMORY_FOLDER);
    return existsSync(join(this.#root, '.git')) && resolveLinks(folder) === folder;
  }

  get #wasCleaned(): boolean {
    return !this.#marks.arePresent && existsSync(this.#copy);
  }

  #saveFile(file: string): void {
    const [from, to] = [join(this.#original, file), join(this.#copy, file)];
    const stamp = stampOf(ifPresent(() => lstatSync(from)));
    if (stamp && stamp === this.#stamps.get(file)) return;
    const content = ifPresent(() => readFileSync(from));
    if (content && !ifPresent(() => readFileSync(to))?.equals(content)) writeWhole(to, content);
    this.#stamps.set(file, stamp);
  }

  /** A file that a commit holds is missing because of `git rm`, `git stash` or a switch of branch, and git brings it back. */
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

  /** Without the user's `GIT_` variables, which could name another repository. */
  #git(...args: string[]): string {
    const env = { PATH: this.#env.PATH, HOME: this.#env.HOME };
    const options = { cwd: this.#root, env, extendEnv: false, reject: false, timeout: GIT_TIMEOUT_MS } as const;
    return execaSync('git', args, options).stdout ?? '';
  }
}

function stampOf(found: Stats | null): string | null {
  if (!found || Date.now() - found.ctimeMs < SETTLED_MS) return null;
  return [found.ino, found.size, found.mtimeMs, found.ctimeMs].join();
}
