import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import { ifPresent } from '../system/files.ts';
import type { Team } from './team.ts';

/**
 * Keeps one JSON note for each operation in progress, so that the supervisor can recover after a
 * crash. Changes are synced, so that a power cut neither loses a note nor brings one back.
 */
export function crashNotes<Note>({ project }: Team, kind: 'landings' | 'setups' | 'checks', schema: z.ZodType<Note>) {
  const folder = join(project.state, kind);
  const has = (name: string): boolean => existsSync(join(folder, name));
  return {
    has,
    names: (): string[] => (ifPresent(() => readdirSync(folder)) ?? []).filter((name) => /^[\w-]+$/.test(name)),
    read: (name: string): Note => schema.parse(JSON.parse(readFileSync(join(folder, name), 'utf8'))),
    write(name: string, note: Note): void {
      const draft = join(folder, `.${name}.tmp`);
      if (mkdirSync(folder, { recursive: true })) sync(project.state);
      writeFileSync(draft, JSON.stringify(note));
      sync(draft);
      renameSync(draft, join(folder, name));
      sync(folder);
    },
    remove(name: string): void {
      if (!has(name)) return;
      rmSync(join(folder, name));
      sync(folder);
    },
  };
}

function sync(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
