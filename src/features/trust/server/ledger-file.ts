import { join } from 'node:path';
import { LowSync } from 'lowdb';
import { JSONFileSync } from 'lowdb/node';
import type { Standing } from '../../../protocol/standing.ts';
import { prepareIgnored } from '../../../system/ignored-folder.ts';
import { insideProject } from '../../../system/inside.ts';

/** The standings, in the project, for people and scripts to read. They come from the journal, and are never read back. */
export function writeLedger(projectRoot: string, standings: Standing[]): void {
  const folder = join(projectRoot, '.nexus/agent-memory/trust-ledger');
  prepareIgnored(insideProject(projectRoot, folder));
  new LowSync(new JSONFileSync<Standing[]>(join(folder, 'standings.json')), standings).write();
}
