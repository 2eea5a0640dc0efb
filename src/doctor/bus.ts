import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { count, headline } from '../protocol/text.ts';
import { busFolder } from '../store/bus.ts';
import { readAddress } from '../system/address.ts';
import { ifPresent } from '../system/files.ts';
import type { Project } from '../system/project.ts';
import { combine, type Finding, firstFew, ok, warning } from './finding.ts';
import { requireUsable } from './state.ts';
import { isAlive } from './supervisor.ts';

/** A supervisor takes a dropped file within five seconds, even an empty one. */
const STUCK_MS = 30_000;

export function checkBus(project: Project | null): Finding {
  if (!project) return ok('no team yet');
  const bus = busFolder(project.state);
  const drop = join(bus, 'drop');
  const rejected = join(bus, 'rejected');
  const inboxes = namesIn(bus)
    .map((name) => join(bus, name))
    .filter((path) => ifPresent(() => lstatSync(path))?.isDirectory());
  for (const folder of [bus, drop, rejected, join(project.state, 'claimed'), ...inboxes])
    if (ifPresent(() => lstatSync(folder))) requireUsable(folder);

  const address = readAddress(project);
  const stuck = address && isAlive(address) ? namesIn(drop).filter((name) => isOld(join(drop, name))) : [];
  return combine([
    ok(bus),
    ...troubleWith(
      namesIn(rejected),
      `set aside in ${rejected}`,
      '`nexus-tui log` says why. Correct each and move it to bus/drop, or delete it.',
    ),
    ...troubleWith(
      stuck,
      `stuck in ${drop}`,
      'Rename any that has a temporary name, such as NAME.tmp. For others, run `nexus-tui down`, then `nexus-tui up`.',
    ),
  ]);
}

/** Without hidden files, which editors and file browsers leave. */
function namesIn(folder: string): string[] {
  return (ifPresent(() => readdirSync(folder)) ?? []).filter((name) => !name.startsWith('.'));
}

function isOld(path: string): boolean {
  const stats = ifPresent(() => lstatSync(path));
  return stats !== null && Date.now() - stats.mtimeMs > STUCK_MS;
}

function troubleWith(names: string[], where: string, remedy: string): Finding[] {
  if (names.length === 0) return [];
  const shown = names.map((name) => headline(name));
  return [warning(`${count(names.length, 'file')} ${where}: ${firstFew(shown, ', ')}`, remedy)];
}
