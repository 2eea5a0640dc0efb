import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Role } from '../protocol/role.ts';
import { plain } from '../protocol/text.ts';
import { ifPresent } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { readRoleFile } from './role-file.ts';

/**
 * The built-in roles, overridden by name by the project's. A broken file withholds the role of its name: the operator
 * meant to replace the built-in one, so running that instead would be a silent change.
 */
export function loadRoles(projectRoot: string): { roles: Role[]; faults: string[] } {
  const roles = new Map<string, Role>();
  const faults = [
    ...addFolder(roles, packagePath('agents'), 'built-in'),
    ...addFolder(roles, join(projectRoot, '.nexus/agents'), 'project'),
  ];
  return { roles: [...roles.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), faults: faults.map(plain) };
}

/** Lays a folder's roles over `roles`, and gives its faults. */
function addFolder(roles: Map<string, Role>, folder: string, source: Role['source']): string[] {
  const faults: string[] = [];
  const paths = new Map<string, string>();
  const withheld: string[] = [];
  for (const path of roleFiles(folder)) {
    const file = readRoleFile(path);
    if ('fault' in file) {
      faults.push(file.fault);
      withheld.push(...file.names);
    } else if (paths.has(file.name)) {
      faults.push(`${path}: name is "${file.name}", as in ${paths.get(file.name)}; expected a name of its own.`);
      withheld.push(file.name);
    } else {
      paths.set(file.name, path);
      roles.set(file.name, { ...file, access: file.access ?? roles.get(file.name)?.access ?? 'write', source });
    }
  }
  for (const name of withheld) roles.delete(name);
  return faults;
}

/** Names that start with a dot are editors' locks and macOS's resource forks. */
function roleFiles(folder: string): string[] {
  return (ifPresent(() => readdirSync(folder)) ?? [])
    .filter((name) => /^[^.].*\.md$/is.test(name))
    .sort()
    .map((name) => join(folder, name));
}
