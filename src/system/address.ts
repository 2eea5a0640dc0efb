import { readFileSync } from 'node:fs';
import { Address } from '../protocol/wire.ts';
import { ifPresent } from './files.ts';
import { addressFile, type Project } from './project.ts';

export function readAddress(project: Project): Address | null {
  return ifPresent(() => Address.parse(JSON.parse(readFileSync(addressFile(project.state), 'utf8'))));
}
