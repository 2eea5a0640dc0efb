import { existsSync, readdirSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ignoredWork } from '../../git/ignored-work.ts';
import { deleteRef, hasUncommittedWork, isLanded, listRefs, listWorktrees } from '../../git/landed-work.ts';
import { nameFiles } from '../../git/paths.ts';
import { refuseSubmoduleWork } from '../../git/submodules.ts';
import { ensureWorktree, removeWorktree } from '../../git/worktrees.ts';
import { agentNeed, findTask, taskNeed } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { DiskItem } from '../../protocol/landing.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { table } from '../../protocol/table.ts';
import { isOpen } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { isLive } from '../../protocol/worktree.ts';
import { bytesIn, megabytes } from '../../system/disk.ts';
import { ifPresent } from '../../system/files.ts';
import { worktreesFolder } from '../../system/project.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { preparedFolder } from '../worktrees/prepared.ts';
import { release } from '../worktrees/release.ts';

/** Matches the worktree names of agents and of `try`. Checks remove their own worktrees. */
const WORKED_IN = /^(a\d+|try-t\d+)$/;

export async function prune(runtime: Runtime, dryRun: boolean, withIgnored = false): Promise<Answer<Data['prune']>> {
  const { team } = runtime;
  const folder = worktreesFolder(team.project.state);
  const bytes = await bytesIn(team.project.state);
  const names = (ifPresent(() => readdirSync(folder)) ?? []).filter((name) => WORKED_IN.test(name));
  const items: DiskItem[] = [];
  for (const name of names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })))
    items.push(await pruneWorktree(runtime, name, dryRun, withIgnored));
  if (existsSync(join(team.project.root, '.git'))) items.push(...(await pruneBranches(team, items, dryRun)));
  items.push(...(await prunePrepared(runtime, dryRun)));
  const unremoved = dryRun ? [] : await runtime.remotes.sweep();
  const gone = items.filter(({ kept }) => kept === null);
  const freed = gone.reduce((sum, item) => sum + item.bytes, 0);
  const verb = dryRun ? 'would be removed' : 'removed';
  const rows = items.map(({ kind, name, bytes, kept }) => [
    kind === 'branch' ? name.replace('refs/heads/', '') : name.slice(team.project.state.length + 1),
    kind === 'branch' ? '' : megabytes(bytes),
    kept ? `kept: ${headline(kept, 200)}` : verb,
  ]);
  const total = `${team.project.state} ${dryRun ? 'takes' : 'took'} ${megabytes(bytes)}, of which ${megabytes(freed)} ${dryRun ? 'can be' : 'is'} freed.`;
  return {
    data: { bytes, freed, items },
    text: `${table(['WHAT', 'SIZE', 'OUTCOME'], rows, '')}\n\n${[...unremoved, total].join('\n')}`.trim(),
  };
}

/** Removes the worktrees of landed goals, unless they have uncommitted files. Returns false while an agent is stopping. */
export async function freeWorktrees(runtime: Runtime, goals: string[]): Promise<boolean> {
  const { state, project } = runtime.team;
  const agents = state.agents.filter(({ task, preview }) =>
    goals.includes(preview?.goal ?? findTask(state, task)?.goal ?? ''),
  );
  if (agents.some(({ stopped, process }) => stopped !== null && process)) return false;
  for (const { workspace } of agents) {
    const isOurs =
      workspace && dirname(workspace.path) === worktreesFolder(project.state) && existsSync(workspace.path);
    if (isOurs) await pruneWorktree(runtime, basename(workspace.path), false);
  }
  return true;
}

async function pruneWorktree(runtime: Runtime, name: string, dryRun: boolean, withIgnored = false): Promise<DiskItem> {
  const { team, jobs } = runtime;
  const path = join(worktreesFolder(team.project.state), name);
  const owner = (): Agent | undefined =>
    team.state.agents.find(({ workspace, key }) => key === name || workspace?.path === path);
  const need = (): string | null => {
    const agent = owner();
    return agent ? agentNeed(team.state, agent) : null;
  };
  const remove = async (): Promise<string | null> => {
    await ensureWorktree(team.checkout(), path, 'HEAD');
    if (await hasUncommittedWork(team.checkout(path), owner()?.preview?.seen)) return 'it has uncommitted files';
    const ignored = withIgnored ? [] : await ignoredWork(team.checkout(), team.checkout(path));
    if (ignored.length > 0) return `only --ignored removes its ignored files: ${nameFiles(ignored)}`;
    if (dryRun) await refuseSubmoduleWork(team.checkout(), team.checkout(path));
    // Check again whether the worktree is needed, since its agent may have been revived meanwhile.
    if (dryRun || need()) return need();
    await release(runtime, path);
    await removeWorktree(team.checkout(), path, keepRef(team, name));
    return null;
  };
  const bytes = await bytesIn(path);
  const lane = name.startsWith('try-') ? path : name;
  return { kind: 'worktree', name: path, bytes, kept: need() ?? (await jobs.take(lane, remove).catch(messageOf)) };
}

async function pruneBranches(team: Team, worktrees: DiskItem[], dryRun: boolean): Promise<DiskItem[]> {
  const project = team.checkout();
  const { teamId } = team.project;
  const checkouts = (await listWorktrees(project)).filter(
    ({ path }) => !worktrees.some(({ name, kept }) => name === path && kept === null),
  );
  const items: DiskItem[] = [];
  for (const ref of await listRefs(project, `refs/heads/nexus/${teamId}`)) {
    const id = /t\d+/.exec(ref.name.slice(ref.name.lastIndexOf('/')))?.[0];
    const user = checkouts.find((checkout) => checkout.ref === ref.name);
    const landed = await isLanded(project, teamId, ref.commit);
    const kept =
      taskNeed(
        team.state,
        team.state.tasks.find((task) => task.id === id),
      ) ??
      (landed ? null : 'it has work that is not landed') ??
      (user ? `it is checked out in ${user.path}` : null);
    if (kept === null && !dryRun) await deleteRef(project, ref);
    items.push({ kind: 'branch', name: ref.name, bytes: 0, kept });
  }
  return items;
}

async function prunePrepared({ team, runs }: Runtime, dryRun: boolean): Promise<DiskItem[]> {
  const name = preparedFolder(team.project);
  if (!existsSync(name)) return [];
  const bytes = await bytesIn(name);
  const isInUse = team.state.tasks.some(isOpen) || runs.checkouts.size > 0 || runs.all.some(isLive);
  const kept = isInUse ? 'work in progress is set up from it' : null;
  if (!kept && !dryRun) {
    // Rename first, so that a crash cannot leave a half-deleted cache that looks complete.
    const scratch = `${name}.tmp`;
    await rm(scratch, { recursive: true, force: true });
    await rename(name, scratch);
    await rm(scratch, { recursive: true });
  }
  return [{ kind: 'dependencies', name, bytes, kept }];
}
