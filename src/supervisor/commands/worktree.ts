import { changedFiles, commitId, resolveCommit } from '../../git/history.ts';
import { startMerge, withConflictMarkers } from '../../git/merges.ts';
import { workingTree } from '../../git/snapshots.ts';
import { ensureWorktree, resetWorktree } from '../../git/worktrees.ts';
import { agentNamed, findTask, openTaskOf, taskWithId } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { count, headline, shortCommit } from '../../protocol/text.ts';
import { followGoal, keepRef, scratchPath, workspaceOf } from '../runners/workspace.ts';
import { commitWork } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import type { Handlers } from './handler.ts';

export const WORKTREE_COMMANDS: Handlers<'worktree'> = {
  worktree({ team, jobs }, { sync, scratch }, { caller }) {
    const agent = agentNamed(team.state, caller);
    if (agent.workspace?.shared !== false)
      throw new Refusal(
        'shared-folder',
        'The project has no git history, so the team shares its folder and has no worktrees.',
      );
    if (scratch !== undefined && agent.process?.place)
      throw new Refusal(
        'place-unfit',
        'You run on another machine, where there is no scratch checkout. Use `diff`, or `git worktree add` in /tmp.',
      );
    if (sync && scratch !== undefined) throw new Refusal('conflicting-options', 'Give sync or scratch, not both.');
    return jobs.take(agent.key, async () => {
      if (scratch !== undefined) return checkOut(team, agent, scratch);
      const news = sync ? await bringUpToDate(team, agent) : null;
      return {
        data: { path: workspaceOf(team, agent).path },
        text: [news, await describe(team, agent)].filter(Boolean).join('\n'),
      };
    });
  },
};

async function describe(team: Team, agent: Agent): Promise<string> {
  const worktree = workspaceOf(team, agent);
  const task = openTaskOf(team.state, agent);
  if (task?.access !== 'write' || !task.base)
    return `Your worktree is ${worktree.path}. Nothing that you change in it is merged.`;
  const files = await changedFiles(worktree, task.base, await workingTree(worktree));
  const { tip } = taskWithId(team.state, task.goal);
  const behind = tip && tip !== task.base ? " Other work has reached the goal's branch since; sync brings it in." : '';
  const changed = `${count(files.length, 'file')} changed${files.length > 0 ? `: ${headline(files.join(', '), 1000)}` : ''}`;
  return `Your worktree is ${worktree.path}, on ${task.branch}, from ${shortCommit(task.base)}.${behind}\n${changed}.`;
}

async function bringUpToDate(team: Team, agent: Agent): Promise<string> {
  const task = openTaskOf(team.state, agent);
  const tip = findTask(team.state, task?.goal ?? null)?.tip;
  const worktree = workspaceOf(team, agent);
  const before = await commitId(worktree, 'HEAD');
  await followGoal(team, agent);
  if (before !== (await commitId(worktree, 'HEAD'))) return "Your files now hold the goal's latest work.";
  if (task?.access !== 'write' || !task.branch || !task.base || !tip || tip === task.base)
    return 'There is nothing new to bring in from the goal branch.';
  const { goal, branch } = task;
  const save = async (base: string, message: string): Promise<string> =>
    (await commitWork(team, worktree, { goal, branch, base }, message)).commit;
  const own = await save(task.base, `Save ${task.id} before bringing in the goal's work`);
  const marked = await withConflictMarkers(worktree, own, task.conflicts);
  if (marked.length > 0)
    throw new Refusal(
      'unresolved-conflicts',
      `Conflict markers are still in ${marked.join(', ')}. Resolve them first.`,
    );
  const conflicts = await startMerge(worktree, tip);
  if (conflicts.length === 0) await save(tip, `Bring the goal's work into ${task.id}`);
  team.decide('synced', { task: task.id, base: tip, conflicts });
  return `The goal's work is merged into your files.${conflicts.length > 0 ? ` Resolve the conflict markers in ${conflicts.join(', ')}.` : ''}`;
}

async function checkOut(team: Team, agent: Agent, at: string): Promise<Answer<Data['worktree']>> {
  const task = findTask(team.state, at);
  const ref = task ? (task.commit ?? task.tip ?? (task.branch ? `refs/heads/${task.branch}` : task.base)) : at;
  const commit = ref && (await resolveCommit(workspaceOf(team, agent), ref));
  if (!commit) throw new Refusal('commit-not-found', `"${headline(at, 60)}" is not a commit, branch or started task.`);
  const path = scratchPath(team.project, agent);
  await ensureWorktree(team.checkout(), path, commit);
  await resetWorktree(team.checkout(path), commit, keepRef(team, agent.key), null);
  return {
    data: { path },
    text: `${path} now holds ${shortCommit(commit)}. Changes made there are never merged, and the folder is deleted when you stop.`,
  };
}
