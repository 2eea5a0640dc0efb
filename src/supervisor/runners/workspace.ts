import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Checkout } from '../../git/git.ts';
import { requireGit } from '../../git/git.ts';
import { commitId, describeBase, treeOfCommit } from '../../git/history.ts';
import { workingTree } from '../../git/snapshots.ts';
import { removeWorktree, resetWorktree } from '../../git/worktrees.ts';
import { findTask, followedCommit, openTaskOf } from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Origin } from '../../protocol/task.ts';
import { type Project, worktreesFolder } from '../../system/project.ts';
import { fingerprintOf } from '../folders.ts';
import type { Team } from '../team.ts';

/** Where a goal that the operator gives now would start. Null where agents share the folder. */
export async function originFor(team: Team, agent?: Agent, folder = agent?.workspace?.folder): Promise<Origin | null> {
  if (agent?.workspace?.shared) return null;
  const { commit, branch } = await describeBase(team.checkout());
  if (commit === null && !agent?.workspace) return null;
  await requireGit(team.env);
  return {
    commit: commit ?? (await commitId(workspaceOf(team, agent), 'HEAD')),
    branch,
    snapshot: null,
    folder,
  };
}

/** Brings a planner's or reader's worktree up to its goal's branch. */
export async function followGoal(team: Team, agent: Agent): Promise<void> {
  const task = openTaskOf(team.state, agent);
  const commit = task?.base && followedCommit(team.state, task);
  if (commit) await moveReader(team, agent, workspaceOf(team, agent), commit);
}

/** Once an agent has stopped: its scratch checkout goes, and what a planner or reader changed is set aside and reported. */
export async function clearUpAfter(team: Team, agent: Agent): Promise<void> {
  if (agent.preview || agent.workspace?.shared !== false || !existsSync(agent.workspace.path)) return;
  const scratch = scratchPath(team.project, agent);
  if (existsSync(scratch)) await removeWorktree(team.checkout(), scratch, keepRef(team, agent.key));
  if (agent.access === 'write') return;
  const task = findTask(team.state, agent.task);
  const worktree = workspaceOf(team, agent);
  await moveReader(
    team,
    agent,
    worktree,
    (task && (followedCommit(team.state, task) ?? task.base)) ?? (await commitId(worktree, 'HEAD')),
  );
}

export function scratchPath(project: Project, agent: Agent): string {
  return join(worktreesFolder(project.state), `${agent.key}-scratch`);
}

/** What an agent's closing speaks for. Null if it has no task under way. */
export async function treeOf(team: Team, agent: Agent): Promise<string | null> {
  const task = openTaskOf(team.state, agent);
  if (!task?.base) return null;
  // A reader's findings are about what it read, whatever has been merged since.
  if (task.access === 'read' || (task.access === 'plan' && !task.branch)) return task.base;
  if (!task.origin) return fingerprintOf(team, task.site);
  if (task.tip) return treeOfCommit(team.checkout(), task.tip);
  return workingTree(workspaceOf(team, agent));
}

export function workspaceOf(team: Team, agent: Agent | undefined): Checkout {
  if (!agent?.workspace) throw new Error(`${agent?.name ?? 'The agent'} has no worktree.`);
  return team.checkout(agent.workspace.path);
}

/** Beneath this ref goes whatever we clear out of a worktree. */
export function keepRef(team: Team, owner: string): string {
  return `refs/nexus/kept/${team.project.teamId}/${owner}`;
}

export async function moveReader(team: Team, agent: Agent, worktree: Checkout, commit: string): Promise<void> {
  const kept = await resetWorktree(worktree, commit, keepRef(team, agent.key), null);
  if (kept)
    team.decide('note', {
      to: OPERATOR,
      text: `${agent.name} changed files in a worktree that it may only read. They are not merged; \`git show ${kept}\` has them.`,
    });
}
