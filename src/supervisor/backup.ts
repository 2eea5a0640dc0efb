import { type FSWatcher, watch } from 'node:fs';
import { messageOf } from '../protocol/refusal.ts';
import { MemoryBackup } from '../store/memory-backup.ts';
import { ifPresent } from '../system/files.ts';
import type { Environment, Project } from '../system/project.ts';

/** The backup waits until the folders have been unchanged for this long, so that a `git clean` has finished. */
const QUIET_MS = 100;

const NAMED = 8;

/** Backs up and restores the team's memory files. Errors are reported once, and never thrown. */
export class BackupKeeper {
  readonly #backup: MemoryBackup;
  readonly #faults = new Set<string>();
  readonly #early: string[] = [];
  #tell: ((text: string) => void) | null = null;
  #watchers: FSWatcher[] = [];
  #watched = '';
  #timer: NodeJS.Timeout | undefined;

  constructor(project: Pick<Project, 'root' | 'state'>, env: Environment) {
    this.#backup = new MemoryBackup(project, env);
  }

  start(tell: (text: string) => void): () => void {
    this.#tell = tell;
    for (const text of this.#early.splice(0)) tell(text);
    this.save();
    return () => {
      this.#tell = null;
      clearTimeout(this.#timer);
      this.#watch([]);
      this.save();
    };
  }

  restore(): void {
    const files = this.#attempt(() => this.#backup.restore())?.filter((file) => !file.endsWith('.gitignore')) ?? [];
    if (files.length === 0) return;
    const more = files.length > NAMED ? ` and ${files.length - NAMED} more` : '';
    this.#note(
      `The team's files were removed from .nexus/, probably by \`git clean\`, and have been restored: ${files.slice(0, NAMED).join(', ')}${more}. To remove a file permanently, delete only that file.`,
    );
    // Restart the watchers, which are still attached to the deleted folders.
    this.#watch([]);
    this.save();
  }

  save(): void {
    this.#attempt(() => {
      const folders = this.#backup.save();
      if (this.#tell) this.#watch(folders);
    });
  }

  #watch(folders: string[]): void {
    if (folders.join('\0') === this.#watched) return;
    for (const watcher of this.#watchers.splice(0)) watcher.close();
    this.#watched = folders.join('\0');
    for (const folder of folders) {
      const watcher = ifPresent(() => watch(folder, () => this.#saveWhenQuiet()));
      if (watcher) this.#watchers.push(watcher.on('error', console.error));
    }
  }

  #saveWhenQuiet(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      // Restart the watchers, since a folder may have been replaced by another of the same name.
      this.#watch([]);
      this.save();
    }, QUIET_MS);
  }

  #attempt<Value>(step: () => Value): Value | null {
    try {
      return step();
    } catch (error) {
      const fault = messageOf(error);
      if (!this.#faults.has(fault))
        this.#note(`The backup of the team's memory failed, so \`git clean\` could delete that memory. ${fault}`);
      this.#faults.add(fault);
      return null;
    }
  }

  #note(text: string): void {
    if (this.#tell) this.#tell(text);
    else this.#early.push(text);
  }
}
