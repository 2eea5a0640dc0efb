import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../protocol/refusal.ts';
import { namesIn, syncToDisk } from '../system/files.ts';

export const Variables = z.record(z.string(), z.string());
export type Variables = z.infer<typeof Variables>;

const CIPHER = 'aes-256-gcm';
const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

/**
 * Stored environment variables can hold API keys, so a set is deleted after this long unused. The
 * delay lets the operator still reopen a recent goal.
 */
const UNUSED_MS = 14 * 24 * 60 * 60_000;

/**
 * Stores each set of environment variables in a file. The file mode keeps other users out. Encryption, with the key in
 * the same folder, only keeps values out of searches of the state folder and out of bug reports.
 */
export class EnvironmentFiles {
  readonly #folder: string;

  constructor(state: string) {
    this.#folder = join(state, 'environments');
  }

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

  sweep(used: Set<string | undefined>): string[] {
    const now = new Date();
    for (const id of this.#ids()) if (used.has(id)) utimesSync(join(this.#folder, id), now, now);
    const old = this.#ids().filter((id) => now.getTime() - statSync(join(this.#folder, id)).mtimeMs > UNUSED_MS);
    for (const id of old) rmSync(join(this.#folder, id));
    return old;
  }

  #ids(): string[] {
    return namesIn(this.#folder).filter((name) => /^[\da-f]+$/.test(name));
  }

  #key(): Buffer {
    const file = join(this.#folder, 'key');
    if (!existsSync(file) || statSync(file).size !== KEY_BYTES) this.#writeSynced('key', randomBytes(KEY_BYTES));
    return readFileSync(file);
  }

  /** Syncs the file, so that after a power cut the journal never names an environment that is missing. */
  #writeSynced(name: string, bytes: Buffer): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const draft = join(this.#folder, 'draft');
    writeFileSync(draft, bytes, { mode: 0o600 });
    syncToDisk(draft);
    renameSync(draft, join(this.#folder, name));
    syncToDisk(this.#folder);
  }
}
