import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Checkout, requireGit } from '../../git/git.ts';
import { commitId, describeBase } from '../../git/history.ts';
import { treeOfCommit } from '../../git/objects.ts';
import { workingTree } from '../../git/snapshots.ts';
import { removeWorktree, resetWorktree } from '../../git/worktrees.ts';
import { findTask, followedCommit, openTaskOf } from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Base } from '../../protocol/answers.ts';
import { memberInFolder } from '../../protocol/member.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Origin } from '../../protocol/task.ts';
import { fingerprint } from '../../system/digest.ts';
import { resolveLinks } from '../../system/files.ts';
import { expandHome, type Project, worktreesFolder } from '../../system/project.ts';
import type { Team } from '../team.ts';

/** Returns the commit and branch that a new goal would start from. Null if agents share the project folder. */
export async function originFor(team: Team, agent?: Agent, folder = agent?.workspace?.folder): Promise<Origin | null> {
  return agent?.workspace?.shared ? null : originAt(team, await describeBase(team.checkout()), folder, agent);
}

/** Like `originFor`, for a caller that has already described the checkout. */
export async function originAt(
  team: Team,
  { commit, branch }: Base,
  folder?: string,
  agent?: Agent,
): Promise<Origin | null> {
  if (commit === null && !agent?.workspace) return null;
  await requireGit(team.env);
  return {
    commit: commit ?? (await commitId(workspaceOf(team, agent), 'HEAD')),
    branch,
    snapshot: null,
    folder,
  };
}

/** Updates the worktree of an agent that edits no files to the tip of its goal's branch. */
export async function followGoal(team: Team, agent: Agent): Promise<void> {
  const task = openTaskOf(team.state, agent);
  const commit = task?.base && followedCommit(team.state, task);
  if (commit) await moveReader(team, agent, workspaceOf(team, agent), commit);
}

/** Removes a stopped agent's scratch checkout. Saves and reports a read-only agent's edits. */
export async function cleanUpAfter(team: Team, agent: Agent): Promise<void> {
  if (agent.preview || agent.workspace?.shared !== false || !existsSync(agent.workspace.path)) return;
  const scratch = scratchPath(team.project, agent);
  if (existsSync(scratch)) await removeWorktree(team.checkout(), scratch, keepRef(team, agent.key));
  if (agent.access === 'write') return;
  const task = findTask(team.state, agent.task);
  const worktree = workspaceOf(team, agent);
  const commit = task && (followedCommit(team.state, task) ?? task.base);
  await moveReader(team, agent, worktree, commit ?? (await commitId(worktree, 'HEAD')));
}

export function scratchPath(project: Project, agent: Agent): string {
  return join(worktreesFolder(project.state), `${agent.key}-scratch`);
}

/** Returns a hash of the files that an agent's final report is about. Null without a task. */
export async function treeOf(team: Team, agent: Agent): Promise<string | null> {
  const task = openTaskOf(team.state, agent);
  if (!task?.base) return null;
  // A read-only task reports on the commit that it read, even if more has been merged since.
  if (task.access === 'read' || (task.access === 'plan' && !task.branch)) return task.base;
  if (!task.origin) return fingerprintOf(team, task.site);
  if (task.tip) return treeOfCommit(team.checkout(), task.tip);
  return workingTree(workspaceOf(team, agent));
}

export function workspaceOf(team: Team, agent: Agent | undefined): Checkout {
  if (!agent?.workspace) throw new Error(`${agent?.name ?? 'The agent'} has no worktree.`);
  return team.checkout(agent.workspace.path);
}

export function keepRef(team: Team, owner: string): string {
  return `refs/nexus/kept/${team.project.teamId}/${owner}`;
}

export async function moveReader(team: Team, agent: Agent, worktree: Checkout, commit: string): Promise<void> {
  const kept = await resetWorktree(worktree, commit, keepRef(team, agent.key), null);
  if (kept)
    team.decide('note', {
      to: OPERATOR,
      text: `${agent.name} changed files in a worktree that it may only read. The changes are not merged. To see them, run \`git show ${kept}\`.`,
    });
}

/** Returns where an agent with no worktree works: its configured folders, or the project root. */
export function foldersOf({ project, env, settings }: Team, folder: string | undefined): [string, ...string[]] {
  if (folder === undefined) return [project.root];
  const locate = (path: string): string => resolveLinks(resolve(project.root, expandHome(path, env)));
  return [locate(folder), ...(memberInFolder(settings.config, folder)?.extraFolders ?? []).map(locate)];
}

export async function fingerprintOf(team: Team, folder: string | undefined): Promise<string> {
  return (await Promise.all(requireFolders(team, folder).map((path) => fingerprint(path)))).join('');
}

export function requireFolders(team: Team, folder: string | undefined): [string, ...string[]] {
  const folders = foldersOf(team, folder);
  const missing = folders.find((path) => !statSync(path, { throwIfNoEntry: false })?.isDirectory());
  if (missing)
    throw new Refusal(
      'not-a-folder',
      `${missing} is not a folder. Correct the path under "members" in .nexus/config.json.`,
    );
  return folders;
}
