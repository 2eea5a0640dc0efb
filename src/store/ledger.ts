import { join } from 'node:path';
import { LowSync } from 'lowdb';
import { JSONFileSync } from 'lowdb/node';
import type { Standing } from '../protocol/trust.ts';
import { writeWhole } from '../system/files.ts';

/** The standings, in the project, for people and scripts to read. They come from the journal, and are never read back. */
export function writeLedger(projectRoot: string, standings: Standing[]): void {
  const folder = join(projectRoot, '.nexus/agent-memory/trust-ledger');
  // Its own ignore file keeps `git status` clean where `init` was never run.
  writeWhole(join(folder, '.gitignore'), '*\n');
  new LowSync(new JSONFileSync<Standing[]>(join(folder, 'standings.json')), standings).write();
}
