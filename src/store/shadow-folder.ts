import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Reflection } from '../protocol/oracle.ts';
import { writeWhole } from '../system/files.ts';
import { prepareIgnored } from '../system/ignored-folder.ts';
import { insideProject } from '../system/inside.ts';
import type { Project } from '../system/project.ts';

const SHADOW_FOLDER = '.nexus/agent-memory/shadow-mind';

/**
 * The Shadow Mind's folder, which is also its switch. A fresh clone has none either, so a mark in the team's state tells
 * a folder that was deleted from one that was never made.
 */
export class ShadowFolder {
  readonly path: string;
  readonly #root: string;
  readonly #mark: string;

  constructor({ root, state }: Project) {
    this.path = join(root, SHADOW_FOLDER);
    this.#root = root;
    this.#mark = join(state, 'shadow-mind-made');
  }

  get isNew(): boolean {
    return !existsSync(this.#mark);
  }

  get isOn(): boolean {
    return this.isNew || existsSync(this.path);
  }

  make(): void {
    prepareIgnored(insideProject(this.#root, this.path));
    writeWhole(this.#mark, '');
  }

  remove(): void {
    writeWhole(this.#mark, '');
    insideProject(this.#root, dirname(this.path));
    rmSync(this.path, { recursive: true, force: true });
  }

  /** For people and scripts to read. It comes from the journal, and is never read back. */
  save(reflection: Reflection): void {
    if (!existsSync(this.path)) return;
    prepareIgnored(insideProject(this.#root, this.path));
    writeWhole(join(this.path, 'reflection.json'), `${JSON.stringify(reflection, null, 2)}\n`);
  }
}
