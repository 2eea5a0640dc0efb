import { join } from 'node:path';
import { LowSync } from 'lowdb';
import { JSONFileSync } from 'lowdb/node';
import * as z from 'zod';
import { Refusal } from '../protocol/refusal.ts';
import { EMPTY_STATE, State } from '../protocol/state.ts';
import { STATE_FORMAT } from '../protocol/version.ts';
import { type Journal, requireKnownFormat } from './journal.ts';

const Header = z.object({ v: z.int(), offset: z.int().nonnegative().catch(0) });
const Saved = z.object({ offset: z.int().nonnegative(), state: State });
type Saved = z.infer<typeof Saved>;

/** A cache of the state at some journal offset. A missing or corrupt checkpoint is rebuilt from the journal. */
export class Checkpoint {
  readonly #path: string;
  readonly #db: LowSync<unknown>;

  constructor(state: string) {
    this.#path = join(state, 'checkpoint.json');
    this.#db = new LowSync<unknown>(new JSONFileSync(this.#path), null);
  }

  load(journal: Journal): Saved {
    try {
      this.#db.read();
    } catch (error) {
      // Ignore invalid JSON: lowdb does not fsync, so a power cut can leave half a file.
      if (!(error instanceof SyntaxError)) throw error;
    }
    const { v, offset } = Header.safeParse(this.#db.data).data ?? { v: STATE_FORMAT, offset: 0 };
    requireKnownFormat(v, this.#path);
    if (offset > journal.size) {
      throw new Refusal('journal-shortened', [
        `${journal.path} is shorter than it was.`,
        `Restore the journal from a backup, or delete ${this.#path} to continue with the remaining entries.`,
      ]);
    }
    // Discard a checkpoint from an earlier release, since its state may lack newer fields.
    return (v === STATE_FORMAT && Saved.safeParse(this.#db.data).data) || { offset: 0, state: EMPTY_STATE };
  }

  save(saved: Saved): void {
    this.#db.data = { v: STATE_FORMAT, ...saved };
    this.#db.write();
  }
}
