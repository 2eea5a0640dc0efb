import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { stringify } from 'yaml';
import { Refusal } from '../protocol/refusal.ts';
import type { Access } from '../protocol/role.ts';
import { plain } from '../protocol/text.ts';
import { ifPresent, insideProject, isWithin, readText, resolveLinks } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { importedFolder, markdownFiles, ownFolder } from './folders.ts';
import { requireRoleName } from './names.ts';
import { isOurs, readRoleFiles } from './role-file.ts';
import { loadRoles } from './roles.ts';

type Skipped = { file: string; reason: string };

/** Copies Claude Code agent files into the project unchanged, and overwrites nothing. */
export function importRoles(from: string, projectRoot: string): { imported: string[]; skipped: Skipped[] } {
  const origin = resolve(from);
  const { folder, paths, faults } = filesAt(origin, projectRoot);
  const skipped: Skipped[] = faults.map((reason) => ({ file: origin, reason }));
  const own = loadRoles(projectRoot, {}).roles.filter(
    ({ source, path }) => source === 'project' && isOurs(source, path ?? ''),
  );
  const copies = new Set<string | null>();

  for (const file of readRoleFiles('import', paths, 'claude-project')) {
    const copy = join(importedFolder(projectRoot), relative(folder, file.path));
    const holder = 'role' in file && own.find(({ name }) => name === file.role.name);
    let reason: string | null = null;
    if ('fault' in file) reason = file.reason;
    else if ('skipped' in file) reason = file.skipped;
    else if (holder) reason = `${holder.path} already uses the name ${holder.name}. Rename one of the two roles.`;
    else if (create(insideProject(projectRoot, copy), readFileSync(file.path))) copies.add(copy);
    else reason = `${copy} exists, and was not overwritten.`;
    if (reason) skipped.push({ file: file.path, reason });
  }
  return {
    imported: loadRoles(projectRoot, {}).roles.flatMap(({ name, path }) => (copies.has(path) ? name : [])),
    skipped: skipped.map(({ file, reason }) => ({ file: plain(file), reason: plain(reason) })),
  };
}

export function newRole(name: string, access: Access, projectRoot: string): string {
  requireRoleName(name);
  const holder = loadRoles(projectRoot, {}).roles.find((role) => role.name === name);
  if (holder) throw new Refusal('name-taken', `The role ${name} exists, in ${holder.path}. Choose another name.`);
  const path = insideProject(projectRoot, join(ownFolder(projectRoot), `${name}.md`));
  const template = readText(packagePath('agents/shared/template.md'));
  if (!create(path, template.replace('---\n', `---\n${stringify({ name, access })}`)))
    throw new Refusal('file-exists', `${path} exists. Edit it, or choose another name.`);
  return path;
}

function filesAt(origin: string, projectRoot: string): { folder: string; paths: string[]; faults: string[] } {
  const found = ifPresent(() => statSync(origin));
  if (!found)
    throw new Refusal('file-not-found', `${origin} does not exist. Give an agent file, or a folder of agent files.`);
  if (isWithin(resolveLinks(origin), resolveLinks(ownFolder(projectRoot))))
    throw new Refusal(
      'already-imported',
      `${origin} is among the project's roles already. Give a path outside .nexus/agents.`,
    );
  const isOwn = isWithin(origin, projectRoot);
  if (isOwn) insideProject(projectRoot, origin);
  if (!found.isDirectory()) {
    if (!/^[^.].*\.md$/is.test(basename(origin)))
      throw new Refusal(
        'not-a-role-file',
        `${origin} is not an agent file. Give a NAME.md file, or a folder of such files.`,
      );
    return { folder: dirname(origin), paths: [origin], faults: [] };
  }
  const { paths, faults } = markdownFiles(origin, Infinity, isOwn ? projectRoot : undefined);
  if (paths.length + faults.length === 0)
    throw new Refusal(
      'no-role-files',
      `${origin} holds no .md file. Give the folder of agent files itself, such as .claude/agents.`,
    );
  return { folder: origin, paths, faults };
}

function create(path: string, content: string | Buffer): boolean {
  mkdirSync(dirname(path), { recursive: true });
  return ifPresent(() => writeFileSync(path, content, { flag: 'wx' }), 'EEXIST') !== null;
}

export function saveRole(name: string, text: string, projectRoot: string): string {
  requireRoleName(name);
  const path = insideProject(projectRoot, join(ownFolder(projectRoot), `${name}.md`));
  if (!create(path, text))
    throw new Refusal('file-exists', `${path} exists, and was not overwritten. Move it, or do not save this role.`);
  return path;
}
