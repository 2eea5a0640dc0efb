import { readFileSync } from 'node:fs';
import { Address } from '../protocol/wire.ts';
import { ifPresent } from './files.ts';
import { addressFile, type Project } from './project.ts';

/** Where the project's last supervisor listened. After a crash nothing answers there. */
export function readAddress(project: Project): Address | null {
  return ifPresent(() => Address.parse(JSON.parse(readFileSync(addressFile(project.state), 'utf8'))));
}
