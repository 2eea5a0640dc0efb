import { setTimeout } from 'node:timers/promises';
import { isAncestor, treeOfCommit } from '../../../git/history.ts';
import { resetWorktree } from '../../../git/worktrees.ts';
import { agentNamed, taskWithId } from '../../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../../protocol/agent.ts';
import { messageOf, Refusal } from '../../../protocol/refusal.ts';
import { keepRef, workspaceOf } from '../../../supervisor/runners/workspace.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import { commitWork } from '../../../supervisor/screening/hold-back.ts';
import type { Team } from '../../../supervisor/team.ts';
import { nextTransfer } from '../rules/given.ts';
import { linkNamed } from '../rules/queries.ts';
import { fetchCommit, pushCommit } from './git-transfer.ts';
import { backOff, linesOf } from './lines.ts';

/** Fewer failures than this are a line going down, which mends itself. */
const FAILURES_TO_TELL = 3;

/** Sends a task's base to the team that is to do it, or fetches its work, for as long as the line is up. */
export function transfer({ team, jobs }: Runtime, { name, key }: Agent): void {
  const isDue = (): boolean => {
    const agent = agentNamed(team.state, name);
    return (
      nextTransfer(team.state, agent) !== null && linesOf(team).rowOf(linkNamed(team.state, agent.link ?? '')).connected
    );
  };
  if (!isDue()) return;
  jobs.start([`transfer ${key}`], async (signal) => {
    for (let failures = 1; !signal.aborted && isDue(); failures++) {
      try {
        return await moveWork(team, agentNamed(team.state, name));
      } catch (error) {
        const text = `git cannot move ${name}'s work. It keeps trying; \`kill ${name}\` ends that. ${messageOf(error)}`;
        if (failures === FAILURES_TO_TELL) team.decide('note', { to: OPERATOR, text });
        await Promise.allSettled([setTimeout(backOff(failures), null, { signal })]);
      }
    }
  });
}

async function moveWork(team: Team, agent: Agent): Promise<void> {
  const { place, given } = linkNamed(team.state, agent.link ?? '');
  const { id, goal, base, branch } = taskWithId(team.state, agent.task ?? '');
  const worktree = workspaceOf(team, agent);
  const kept = keepRef(team, agent.key);
  if (!place || !base) throw new Error(`${id} is not ready to leave.`);
  const back = given.find(({ task }) => task === id)?.back;
  if (!back) {
    // After a send-back its files may hold a merge with the goal's branch, markers and all.
    const message = `Merge the goal's work into ${id}`;
    const commit = branch ? (await commitWork(team, worktree, { goal, branch, base }, message)).commit : base;
    await pushCommit(worktree, place, commit);
    return team.decide('pushed', { agent: agent.name, base: commit });
  }
  if (back.commit && branch) {
    await fetchCommit(worktree, place, back.commit, kept);
    if (!(await isAncestor(worktree, base, back.commit)))
      throw new Refusal('base-missing', 'What came back lacks the base it was given.');
    await resetWorktree(worktree, back.commit, kept, branch);
  }
  team.decide('fetched', { agent: agent.name, tree: await treeOfCommit(worktree, 'HEAD') });
}
