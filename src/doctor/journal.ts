import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Checkpoint } from '../store/checkpoint.ts';
import { Journal } from '../store/journal.ts';
import { type Finding, failed, ok } from './finding.ts';

/** A supervisor may append, and save a checkpoint, after we have opened the journal. */
class GrowingJournal extends Journal {
  override get size(): number {
    return statSync(this.path).size;
  }
}

/** Null where there is none, since opening it would create it. */
export function existingJournal(state: string): Journal | null {
  return existsSync(join(state, 'journal.jsonl')) ? new GrowingJournal(state) : null;
}

/** Reads every entry. A last line that a crash tore is no fault: the next supervisor cuts it off. */
export async function checkJournal(state: string): Promise<Finding> {
  const journal = existingJournal(state);
  if (!journal) {
    if (!existsSync(join(state, 'checkpoint.json'))) return ok('no journal yet');
    return failed(`${state} has lost journal.jsonl.`, 'Restore it, or move the folder away to start a new team.');
  }
  let last = 0;
  for await (const { seq } of journal.read()) {
    if (seq === ++last) continue;
    return failed(
      `${journal.path} is out of order at line ${last}, which holds entry ${seq}.`,
      'Mend that line, or move the folder away to start a new team.',
    );
  }
  new Checkpoint(state).load(journal);
  return ok(`the journal is in order up to entry ${last}`);
}
