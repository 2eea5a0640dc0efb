import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent, writeWhole } from '../system/files.ts';

const SELF_IGNORE = '# When this file is gone, nexus-tui restores the memory that went with it.\n/.gitignore\n';

/**
 * Tells a folder that git has cleaned from one in which a person deleted a file. Neither mark shows in `git status`.
 * There are two because `git clean -X` removes only what is ignored, and `git clean -d` only what is not.
 */
export class CleanMarks {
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

  /** An ignore file that the user wrote stays. */
  remove(): void {
    if (ifPresent(() => readFileSync(this.#ignoredFile, 'utf8')) === SELF_IGNORE) rmSync(this.#ignoredFile);
    if (ifPresent(() => readdirSync(this.#emptyFolder))?.length === 0) rmdirSync(this.#emptyFolder);
  }
}
