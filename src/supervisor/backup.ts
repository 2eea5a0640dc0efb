import { type FSWatcher, watch } from 'node:fs';
import { messageOf } from '../protocol/refusal.ts';
import { MemoryBackup } from '../store/memory-backup.ts';
import { ifPresent } from '../system/files.ts';
import type { Environment, Project } from '../system/project.ts';

/** A change is copied once the folders have been quiet for this long, so that a clean has ended by then. */
const QUIET_MS = 100;

/** How many restored files the note names. */
const NAMED = 8;

/** Runs the memory's backup for a supervisor. A failure is reported once, and stops no command. */
export class BackupKeeper {
  readonly #backup: MemoryBackup;
  readonly #faults = new Set<string>();
  /** Notes from before `start`, when the journal cannot take them yet. */
  readonly #early: string[] = [];
  #tell: ((text: string) => void) | null = null;
  #watchers: FSWatcher[] = [];
  #watched = '';
  #timer: NodeJS.Timeout | undefined;

  constructor(project: Pick<Project, 'root' | 'state'>, env: Environment) {
    this.#backup = new MemoryBackup(project, env);
  }

  /** Follows changes to the files, whoever makes them. Gives the function that stops it. */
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

  /** To be called before the files are read or written. Unless git has cleaned, it costs a few stats. */
  restore(): void {
    const files = this.#attempt(() => this.#backup.restore())?.filter((file) => !file.endsWith('.gitignore')) ?? [];
    if (files.length === 0) return;
    const more = files.length > NAMED ? ` and ${files.length - NAMED} more` : '';
    this.#note(
      `Files of the team were removed from .nexus/, as by \`git clean\`, and have been restored: ${files.slice(0, NAMED).join(', ')}${more}. To drop one, delete that file.`,
    );
    // The folders are new ones, whatever their names.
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
      // A folder may have been replaced by another of the same name.
      this.#watch([]);
      this.save();
    }, QUIET_MS);
  }

  #attempt<Value>(step: () => Value): Value | null {
    try {
      return step();
    } catch (error) {
      const fault = messageOf(error);
      if (!this.#faults.has(fault)) this.#note(`The team's memory may not survive \`git clean\`. ${fault}`);
      this.#faults.add(fault);
      return null;
    }
  }

  #note(text: string): void {
    if (this.#tell) this.#tell(text);
    else this.#early.push(text);
  }
}
