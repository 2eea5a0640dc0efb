import { join } from 'node:path';
import { recentSubjects, resolveCommit } from '../../git/history.ts';
import { ensureBranch } from '../../git/merges.ts';
import { ensureWorktree, switchBranch } from '../../git/worktrees.ts';
import { findAgent, findTask, followedCommit, openTaskOf, taskWithId } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Task } from '../../protocol/task.ts';
import { worktreesFolder } from '../../system/project.ts';
import { requireDiskSpace } from '../disk-space.ts';
import { sourcesOf, startWith } from '../landing/lineage.ts';
import { placeForRun } from '../remote/choice.ts';
import { keptSnapshot } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { copyLoadedFiles, removeCopiesFor } from '../worktrees/loaded-files.ts';
import { folderIn } from '../worktrees/ready.ts';
import { fingerprintOf, moveReader, originFor, requireFolders, workspaceOf } from './workspace.ts';

export function needsWorkspace(team: Team, agent: Agent): boolean {
  const task = openTaskOf(team.state, agent);
  return task ? task.state === 'running' && (task.base === null || !agent.workspace) : agent.workspace === null;
}

/** Gives an agent its folder or worktree, at the commit where its task starts. Safe to repeat after a crash. */
export async function prepareWorkspace(team: Team, agent: Agent): Promise<void> {
  if (!needsWorkspace(team, agent)) return;
  await findOrigin(team, agent);
  const task = openTaskOf(team.state, agent);
  // Check the disk space here too, since schedules, tickets and other teams start goals without any command.
  if (task && !task.parent && !agent.workspace) requireDiskSpace(team.project, { starts: 'new work' });
  const site = task ? task.site : siteOfSpawned(team, agent);
  const start = agent.argv || site ? null : await (task ? startOfTask(team, task) : startOfSpawned(team, agent));
  const path = start === null ? requireFolders(team, site)[0] : join(worktreesFolder(team.project.state), agent.key);
  const isNew = task?.base === null && start !== null;
  const [, branch, subjects] = await Promise.all([
    start !== null && ensureWorktree(team.checkout(), path, start),
    isNew ? branchFor(team, task, start) : null,
    isNew && task.origin && hasBranch(task) ? recentSubjects(team.checkout(), task.origin.commit) : undefined,
  ]);
  const folder = start === null ? undefined : folderIn(path, task?.origin?.folder ?? agent.folder);
  if (!agent.workspace)
    team.decide('workspaceAssigned', { agent: agent.name, workspace: { path, shared: start === null, folder, site } });
  // A goal that was handed over has its base and branch already, and the launch checks them out.
  if (!task || task.base !== null) return;
  if (start === null)
    return team.decide('based', { task: task.id, base: await fingerprintOf(team, site), branch: null });
  await removeCopiesFor(team.checkout(path), start);
  if (branch && task.access === 'write') await switchBranch(team.checkout(path), branch, start);
  else if (branch) await ensureBranch(team.checkout(), branch, start);
  if (task.access !== 'write') await moveReader(team, agent, team.checkout(path), start);
  // Update the files that Claude Code loads. An agent that is not running gets them at launch.
  if (agent.process && !agent.process.place) await copyLoadedFiles(team.checkout(), team.checkout(path));
  team.decide('based', { task: task.id, base: start, branch, subjects });
}

function hasBranch({ access, parent }: Task): boolean {
  return access === 'write' || (access === 'plan' && !parent);
}

/** Chooses a task's branch name. Skips any existing branch that points at a different commit. */
async function branchFor(team: Team, task: Task, start: string): Promise<string | null> {
  if (!hasBranch(task)) return null;
  for (let number = 1; ; number++) {
    const branch = `nexus/${team.project.teamId}/${task.id}${number === 1 ? '' : `-${number}`}`;
    const tip = await resolveCommit(team.checkout(), `refs/heads/${branch}`);
    if (tip === null || tip === start) return branch;
  }
}

/** Records the starting commit and place of a task that the kernel created, as it cannot run git. */
async function findOrigin(team: Team, agent: Agent): Promise<void> {
  const task = openTaskOf(team.state, agent);
  if (!task?.duty || task.parent || task.origin || task.site) return;
  const origin = await originFor(team, agent);
  if (origin) team.decide('originated', { task: task.id, origin, place: await placeForRun(team, agent, origin) });
}

async function startOfTask(team: Team, task: Task): Promise<string | null> {
  if (!task.origin) return null;
  if (task.base !== null) return task.tip ?? task.base;
  if (task.review) return task.review.commit;
  if (task.parent) return workOf(team, taskWithId(team.state, task.parent));
  return startWith(team, task.id, task.origin, await sourcesOf(team, task));
}

function siteOfSpawned({ state }: Team, { member, parent }: Agent): string | undefined {
  return member ? (member.folder ?? undefined) : findAgent(state, parent ?? '')?.workspace?.site;
}

async function startOfSpawned(team: Team, agent: Agent): Promise<string | null> {
  const task = findTask(team.state, findAgent(team.state, agent.parent ?? '')?.task ?? null);
  if (task) return task.origin && workOf(team, task);
  return (await originFor(team))?.commit ?? null;
}

/** Returns the commit where subtasks of `task` start: a snapshot of its worktree, if `task` edits files. */
async function workOf(team: Team, task: Task): Promise<string> {
  // Never snapshot a read-only agent's worktree, since its shell commands may have changed files.
  const given = task.access !== 'write' && (followedCommit(team.state, task) ?? task.base);
  if (given) return given;
  const worktree = workspaceOf(team, findAgent(team.state, task.agent));
  return (await keptSnapshot(team, worktree, `Snapshot of ${task.id} for a reader`)).commit;
}
