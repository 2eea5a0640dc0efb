import { basename, dirname, join } from 'node:path';
import type { Role, RoleOverrides } from '../protocol/role.ts';
import { plain } from '../protocol/text.ts';
import { packagePath } from '../system/package.ts';
import type { Environment } from '../system/project.ts';
import type { BrokenFile } from './folders.ts';
import { importedFolder, isImported, markdownFiles, ownFolder, usersFolder } from './folders.ts';
import { freeName } from './names.ts';
import { type RoleFile, readRoleFiles, stemOf, type UsableFile } from './role-file.ts';

type LoadedRoles = {
  roles: Role[];
  disabled: string[];
  /** Roles that are unavailable because their file is broken. */
  withheld: string[];
  faults: string[];
  broken: BrokenFile[];
  /** Files that are not roles, or that another file overrides. */
  skipped: string[];
  /** Notes on files that load under a different name or model than they state. */
  notes: string[];
};

type Loading = Pick<LoadedRoles, 'broken' | 'skipped' | 'notes'> & {
  roles: Map<string, Role>;
  builtIn: Set<string>;
  withheld: Set<string>;
  /** For each role name, the first file that declared it, not counting built-in files. */
  declared: Map<string, UsableFile>;
};

/** Loads all roles. Only `.nexus/agents` can replace a built-in role. Otherwise project files beat the user's. */
export function loadRoles(projectRoot: string, env: Environment, overrides: RoleOverrides = {}): LoadedRoles {
  const loading: Loading = {
    roles: new Map(),
    builtIn: new Set(),
    withheld: new Set(),
    declared: new Map(),
    broken: [],
    skipped: [],
    notes: [],
  };
  for (const { role } of usable(loading, readFolder(loading, packagePath('agents'), 'built-in'))) {
    loading.roles.set(role.name, role);
    loading.builtIn.add(role.name);
  }
  const project = readFolder(loading, ownFolder(projectRoot), 'project', projectRoot);
  const own = project.filter(({ path }) => !isImported(path));
  addOwn(loading, own);
  const users = usersFolder(env, 'agents');
  for (const files of [
    project.filter(({ path }) => isImported(path)),
    readFolder(loading, join(projectRoot, '.claude/agents'), 'claude-project', projectRoot),
    users ? readFolder(loading, users, 'claude-user') : [],
  ])
    place(loading, usable(loading, files), false);

  const lines = (texts: string[]): string[] => [...new Set(texts)].map(plain);
  const loaded = {
    roles: [...loading.roles.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    withheld: [...loading.withheld],
    faults: lines(loading.broken.map(({ fault }) => fault)),
    broken: loading.broken,
    skipped: lines(loading.skipped),
    notes: lines(loading.notes),
  };
  return withOverrides(loaded, overrides);
}

export function builtInRoles(): Role[] {
  const folder = packagePath('agents');
  const files = readRoleFiles(folder, markdownFiles(folder, 0).paths, 'built-in');
  return files.flatMap((file) => ('role' in file ? file.role : []));
}

export function builtInNames(): string[] {
  return markdownFiles(packagePath('agents'), 0).paths.map(stemOf);
}

function readFolder(loading: Loading, folder: string, source: Role['source'], projectRoot?: string): RoleFile[] {
  const { paths, faults } = markdownFiles(folder, source === 'built-in' ? 0 : Infinity, projectRoot);
  loading.broken.push(...faults.map((fault) => ({ path: folder, fault: plain(fault) })));
  return readRoleFiles(folder, paths, source);
}

function usable(loading: Loading, files: RoleFile[]): UsableFile[] {
  for (const file of files) {
    if ('fault' in file) loading.broken.push({ path: file.path, fault: plain(file.fault) });
    if ('skipped' in file) loading.skipped.push(`${file.path}: ${file.skipped}`);
  }
  return files.filter((file) => 'role' in file);
}

/** Adds the project's roles. A broken file disables its role, so that the built-in one does not silently run. */
function addOwn(loading: Loading, found: RoleFile[]): void {
  const files = found.map((file) => {
    const name = stemOf(file.path);
    if (!('skipped' in file && loading.builtIn.has(name))) return file;
    const reason = `${file.skipped} Add front matter, or rename the file.`;
    return { path: file.path, fault: `${file.path}: ${reason}`, reason, names: [name] };
  });
  place(loading, usable(loading, files), true);
  for (const name of files.flatMap((file) => ('fault' in file ? file.names : []))) {
    if (loading.declared.has(name)) continue;
    loading.roles.delete(name);
    loading.withheld.add(name);
  }
}

/** Adds one folder's roles. A role whose name is taken is given a similar name. */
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
    loading.notes.push(
      `${path}: ${holder ?? 'Another file'} has the name ${role.name}, so this role is loaded as ${name}.`,
    );
    roles.set(name, { ...role, name });
  }
}

/** A role that replaces a built-in one inherits its access, tier and domains, unless the file sets them. */
function replacing(builtIn: Role, { role, statesAccess }: UsableFile): Role {
  return {
    ...role,
    access: statesAccess || builtIn.access === 'write' ? role.access : builtIn.access,
    tier: role.tier ?? builtIn.tier,
    domains: role.domains.length > 0 ? role.domains : builtIn.domains,
  };
}

export function withOverrides<Loaded extends Pick<LoadedRoles, 'roles' | 'withheld' | 'faults' | 'broken'>>(
  loaded: Loaded,
  overrides: RoleOverrides,
): Loaded & { disabled: string[] } {
  const known = [...loaded.roles.map(({ name }) => name), ...loaded.withheld];
  const unknown = Object.keys(overrides).filter((name) => !known.includes(name));
  const isDisabled = ({ name }: Role): boolean => overrides[name]?.disabled === true;
  const overridden = (role: Role): Role => {
    const { model = role.model, engine = role.engine } = overrides[role.name] ?? {};
    return Object.hasOwn(overrides, role.name) ? { ...role, engine, model: model === 'inherit' ? null : model } : role;
  };
  const path = '.nexus/config.json';
  const broken = unknown.map((name) => ({
    path,
    fault: `${path}: roles.${name} names no role. Correct or remove that key.`,
  }));
  return {
    ...loaded,
    roles: loaded.roles.filter((role) => !isDisabled(role)).map(overridden),
    disabled: loaded.roles.filter(isDisabled).map(({ name }) => name),
    faults: [...loaded.faults, ...broken.map(({ fault }) => fault)],
    broken: [...loaded.broken, ...broken],
  };
}
