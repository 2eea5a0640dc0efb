import { basename, dirname, join, resolve } from 'node:path';
import { changedBlobs } from '../../git/blobs.ts';
import { listNames, readable } from '../../git/paths.ts';
import { headline } from '../../protocol/text.ts';
import { isWithin, resolveLinks } from '../../system/files.ts';
import { worktreesFolder } from '../../system/project.ts';
import type { Team } from '../team.ts';
import { textsOf } from './change.ts';
import { checkFiles, scriptsAt } from './settings.ts';

/**
 * Finds the ways in which a commit could pass its check that running the tests does not show. `tampering` lists changes
 * to the check itself. `fault` is set if the commit relies on files that will not land with it.
 */
export async function findTampering(
  team: Team,
  { from, to, worktree, isRemote }: { from: string; to: string; worktree: string; isRemote?: boolean },
  checks: string[],
): Promise<{ tampering: string[]; fault: string | null }> {
  const project = team.checkout();
  // A holder's root is not known once it has gone, but each has the same folders in it.
  const worktrees = isRemote
    ? join(worktreesFolder('/state'), basename(worktree))
    : `${worktreesFolder(team.project.state)}/`;
  const search = ['diff-tree', '-r', '-z', '--name-only', '--diff-filter=AM', `-S${worktrees}`];
  const [blobs, { scripts, includes }, naming] = await Promise.all([
    changedBlobs(project, from, to),
    checkFiles(project, from, checks),
    listNames(project, [...search, '--end-of-options', from, to, '--']),
  ]);
  const files = checks.length > 0 ? blobs.map(({ path }) => readable(path)) : [];
  const now = files.includes('package.json') ? await scriptsAt(project, to) : scripts;
  const links = blobs.filter(({ isLink }) => isLink);
  const targets = await textsOf(
    project,
    links.map(({ after }) => after),
  );
  const outward = links.flatMap(({ path, before, after, wasLink }) => {
    const target = targets.get(after) ?? '';
    if (!target.startsWith('/') && !join(dirname(readable(path)), target).startsWith('../')) return [];
    const place = resolveLinks(resolve(worktree, dirname(readable(path)), target));
    const isLocal =
      target.includes(worktrees) || [team.project.state, team.project.root].some((folder) => isWithin(place, folder));
    const replacesFile = before !== null && !wasLink;
    return { name: headline(readable(path), 120), target: headline(target, 200), isFault: isLocal || replacesFile };
  });
  const faults = [
    ...outward.filter(({ isFault }) => isFault).map(({ name, target }) => `${name} is a link to ${target}.`),
    ...naming
      .filter((file) => !outward.some(({ name }) => name === file))
      .map((file) => `${headline(file, 120)} has the path of an agent's worktree in it.`),
  ];
  const remedy = 'Nothing outside the commit will land, so put the content in the commit, and use relative paths.';
  return {
    tampering: [
      ...[...scripts]
        .filter(([name, script]) => script !== now.get(name))
        .map(([name]) => `changes the script "${headline(name)}" in package.json, which the check runs`),
      ...files.filter(includes).map((file) => `changes ${headline(file, 120)}, which is part of the check`),
      ...outward.map(({ name, target }) => `links ${name} to ${target}, which is outside the repository`),
    ],
    fault: faults.length > 0 ? [...faults.slice(0, 10), remedy].join(' ') : null,
  };
}
