import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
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
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../protocol/refusal.ts';
import { ifPresent } from '../system/files.ts';

export const Variables = z.record(z.string(), z.string());
export type Variables = z.infer<typeof Variables>;

const CIPHER = 'aes-256-gcm';
const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

/** A goal that has left the live state can still be landed or amended, but keys should not lie about for ever. */
const UNUSED_MS = 14 * 24 * 60 * 60_000;

/**
 * A file for each environment. The key lies beside them, so it is their mode that keeps other users out. They are
 * encrypted so that a search of the state folder, by an agent or for a bug report, prints no value.
 */
export class EnvironmentFiles {
  readonly #folder: string;

  constructor(state: string) {
    this.#folder = join(state, 'environments');
  }

  /** Leaves out any that is damaged. */
  readAll(): Map<string, Variables> {
    const all = new Map<string, Variables>();
    for (const id of this.#ids()) {
      try {
        const bytes = readFileSync(join(this.#folder, id));
        const decipher = createDecipheriv(CIPHER, this.#key(), bytes.subarray(0, NONCE_BYTES));
        decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
        const text = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
        all.set(id, Variables.parse(JSON.parse(text.toString())));
      } catch (error) {
        console.error(`The environment ${id} cannot be read: ${messageOf(error)}`);
      }
    }
    return all;
  }

  write(id: string, variables: Variables): void {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key(), nonce);
    const body = [cipher.update(JSON.stringify(variables)), cipher.final()];
    this.#writeSynced(id, Buffer.concat([nonce, ...body, cipher.getAuthTag()]));
  }

  /** Deletes those that have long been out of use, and gives their ids. */
  sweep(used: Set<string | undefined>): string[] {
    const now = new Date();
    for (const id of this.#ids()) if (used.has(id)) utimesSync(join(this.#folder, id), now, now);
    const old = this.#ids().filter((id) => now.getTime() - statSync(join(this.#folder, id)).mtimeMs > UNUSED_MS);
    for (const id of old) rmSync(join(this.#folder, id));
    return old;
  }

  #ids(): string[] {
    return (ifPresent(() => readdirSync(this.#folder)) ?? []).filter((name) => /^[\da-f]+$/.test(name));
  }

  #key(): Buffer {
    const file = join(this.#folder, 'key');
    if (!existsSync(file) || statSync(file).size !== KEY_BYTES) this.#writeSynced('key', randomBytes(KEY_BYTES));
    return readFileSync(file);
  }

  /** The journal entry that names it follows, and must not outlive it in a power cut. */
  #writeSynced(name: string, bytes: Buffer): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const draft = join(this.#folder, 'draft');
    writeFileSync(draft, bytes, { mode: 0o600 });
    sync(draft);
    renameSync(draft, join(this.#folder, name));
    sync(this.#folder);
  }
}

function sync(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
