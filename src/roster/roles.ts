import { basename, dirname, join } from 'node:path';
import type { Role, RoleOverrides } from '../protocol/role.ts';
import { plain } from '../protocol/text.ts';
import { packagePath } from '../system/package.ts';
import type { Environment } from '../system/project.ts';
import { importedFolder, isImported, markdownFiles, ownFolder, usersFolder } from './folders.ts';
import { freeName } from './names.ts';
import { type RoleFile, readRoleFiles, stemOf, type UsableFile } from './role-file.ts';

export type LoadedRoles = {
  roles: Role[];
  disabled: string[];
  /** Roles that are off the roster because their file is broken. */
  withheld: string[];
  /** Files that cannot be used, each with its cause and remedy. */
  faults: string[];
  /** Files that are no roles, or that another file stands in for. */
  skipped: string[];
  /** Files that load under another name or model than they give. */
  notes: string[];
};

type Loading = Pick<LoadedRoles, 'faults' | 'skipped' | 'notes'> & {
  roles: Map<string, Role>;
  builtIn: Set<string>;
  withheld: Set<string>;
  /** The file that first gave each name, among the user's folders read so far. */
  declared: Map<string, UsableFile>;
};

/** Every role. Only the project's own files replace a built-in one; among the rest, the nearer folder wins. */
export function loadRoles(projectRoot: string, env: Environment, overrides: RoleOverrides = {}): LoadedRoles {
  const loading: Loading = {
    roles: new Map(),
    builtIn: new Set(),
    withheld: new Set(),
    declared: new Map(),
    faults: [],
    skipped: [],
    notes: [],
  };
  for (const { role } of usable(loading, readFolder(loading, packagePath('agents'), 'built-in'))) {
    loading.roles.set(role.name, role);
    loading.builtIn.add(role.name);
  }
  const project = readFolder(loading, ownFolder(projectRoot), 'project');
  addOwn(
    loading,
    project.filter(({ path }) => !isImported(path)),
  );
  const users = usersFolder(env, 'agents');
  for (const files of [
    project.filter(({ path }) => isImported(path)),
    readFolder(loading, join(projectRoot, '.claude/agents'), 'claude-project'),
    users ? readFolder(loading, users, 'claude-user') : [],
  ])
    place(loading, usable(loading, files), false);

  const disabled = override(loading, overrides);
  const lines = (texts: string[]): string[] => [...new Set(texts)].map(plain);
  return {
    roles: [...loading.roles.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    disabled,
    withheld: [...loading.withheld],
    faults: lines(loading.faults),
    skipped: lines(loading.skipped),
    notes: lines(loading.notes),
  };
}

export function builtInNames(): string[] {
  return markdownFiles(packagePath('agents'), 0).paths.map(stemOf);
}

function readFolder(loading: Loading, folder: string, source: Role['source']): RoleFile[] {
  const { paths, faults } = markdownFiles(folder, source === 'built-in' ? 0 : Infinity);
  loading.faults.push(...faults);
  return readRoleFiles(folder, paths, source);
}

function usable(loading: Loading, files: RoleFile[]): UsableFile[] {
  for (const file of files) {
    if ('fault' in file) loading.faults.push(file.fault);
    if ('skipped' in file) loading.skipped.push(`${file.path}: ${file.skipped}`);
  }
  return files.filter((file) => 'role' in file);
}

/** A broken file withholds the role of its name: it was meant to replace that, so running it would be a silent change. */
function addOwn(loading: Loading, found: RoleFile[]): void {
  const files = found.map((file) => {
    const name = stemOf(file.path);
    if (!('skipped' in file && loading.builtIn.has(name))) return file;
    return { path: file.path, fault: `${file.path}: ${file.skipped} Add it, or rename the file.`, names: [name] };
  });
  place(loading, usable(loading, files), true);
  for (const name of files.flatMap((file) => ('fault' in file ? file.names : []))) {
    if (loading.declared.has(name)) continue;
    loading.roles.delete(name);
    loading.withheld.add(name);
  }
}

/** Gives each of one folder's files a name: its own if that is free, and otherwise the nearest to it. */
function place(loading: Loading, files: UsableFile[], replaces: boolean): void {
  const { roles, builtIn, withheld, declared } = loading;
  const nearer = new Map(declared);
  const isTaken = (name: string): boolean => roles.has(name) || withheld.has(name);
  const isNamesake = (file: UsableFile): number => Number(stemOf(file.path) === file.role.name);
  const clashing: UsableFile[] = [];

  for (const file of files.toSorted((a, b) => isNamesake(b) - isNamesake(a))) {
    const { name, prompt } = file.role;
    const winner = nearer.get(name);
    if (winner) {
      if (winner.role.prompt !== prompt) loading.skipped.push(`${file.path}: ${winner.path} has its name, ${name}.`);
      continue;
    }
    if (file.note) loading.notes.push(`${file.path}: ${file.note}`);
    const replaced = roles.get(name);
    if (replaces && replaced?.source === 'built-in') roles.set(name, replacing(replaced, file));
    else if (isTaken(name)) clashing.push(file);
    else roles.set(name, file.role);
    if (!declared.has(name)) declared.set(name, file);
  }

  for (const { path, role } of clashing) {
    const parent = basename(dirname(path));
    const isNested = !['agents', basename(importedFolder(''))].includes(parent);
    const prefixes = [...(isNested ? [parent] : []), ...(builtIn.has(role.name) ? ['my'] : [])];
    const name = freeName(role.name, [stemOf(path), ...prefixes.map((prefix) => `${prefix}-${role.name}`)], isTaken);
    const holder = builtIn.has(role.name) && !replaces ? 'A built-in role' : roles.get(role.name)?.path;
    loading.notes.push(`${path}: ${holder ?? 'Another file'} has the name ${role.name}, so this one is ${name}.`);
    roles.set(name, { ...role, name });
  }
}

/** Unless the file says otherwise, a reviewer's replacement does not become a writer, and is routed to as before. */
function replacing(builtIn: Role, { role, statesAccess }: UsableFile): Role {
  return {
    ...role,
    access: statesAccess || builtIn.access === 'write' ? role.access : builtIn.access,
    tier: role.tier ?? builtIn.tier,
    domains: role.domains.length > 0 ? role.domains : builtIn.domains,
  };
}

/** Applies the config, and gives the names that it disables. */
function override({ roles, withheld, faults }: Loading, overrides: RoleOverrides): string[] {
  const disabled: string[] = [];
  for (const [name, { model, engine, disabled: isDisabled }] of Object.entries(overrides)) {
    const role = roles.get(name);
    if (!role) {
      if (!withheld.has(name)) faults.push(`.nexus/config.json: roles.${name} names no role. Correct or remove it.`);
    } else if (isDisabled) {
      roles.delete(name);
      disabled.push(name);
    } else {
      const chosen = model === 'inherit' ? null : (model ?? role.model);
      roles.set(name, { ...role, engine: engine ?? role.engine, model: chosen });
    }
  }
  return disabled.sort();
}
