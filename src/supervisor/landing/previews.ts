import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { applyChange, commitTree } from '../../git/commits.ts';
import { keep } from '../../git/keeping.ts';
import { differingPaths, nameFiles, sameIn } from '../../git/paths.ts';
import { ensureWorktree } from '../../git/worktrees.ts';
import { awaitsSettling, canReopen, findAgent, findTask, previewOf } from '../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { worktreesFolder } from '../../system/project.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { screenedSnapshot } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { changingGoal, placeGoal } from './footing.ts';

export function previewPath(team: Team, goal: string): string {
  return join(worktreesFolder(team.project.state), `try-${goal}`);
}

/** Once the program of a `try` has ended, what was edited there joins the goal. */
export function settlePreviews(runtime: Runtime): void {
  const { team, jobs } = runtime;
  if (team.state.down) return;
  for (const agent of team.state.agents.filter((candidate) => awaitsSettling(team.state, candidate)))
    jobs.start([agent.key], async () => {
      await joinEdits(runtime, agent).catch((error) => {
        team.decide('previewSettled', { agent: agent.name, seen: agent.preview?.seen ?? '', footing: null });
        const text = `Your edits stay in ${agent.workspace?.path}, since they could not join the goal: ${messageOf(error)}`;
        team.decide('note', { to: OPERATOR, text });
      });
    });
}

/** The operator means what they last saw running, so edits that have not joined a goal do so now, and hold it back. */
export async function requireNoEdits(runtime: Runtime, goal: string): Promise<void> {
  const { team, jobs } = runtime;
  const agent = previewOf(team.state, goal);
  const news = agent && (await jobs.take(agent.key, () => joinEdits(runtime, agent)));
  if (news) throw new Refusal('edits-added', news);
}

/** Gives what became of the edits, or null if there are none. */
async function joinEdits(runtime: Runtime, { name }: Agent): Promise<string | null> {
  const { team } = runtime;
  const { preview, workspace } = findAgent(team.state, name) ?? {};
  if (!preview || !workspace) return null;
  const project = team.checkout();
  const message = `Edit ${preview.goal} while trying it`;
  const present = existsSync(workspace.path);
  if (present) await ensureWorktree(project, workspace.path, preview.seen);
  const goal = findTask(team.state, preview.goal);
  const order = { message, base: preview.seen, letIn: goal?.course?.letIn, spare: true };
  const { commit: now, held } = present
    ? await screenedSnapshot(team, team.checkout(workspace.path), order)
    : { commit: preview.seen, held: [] };
  if (goal) team.decide('held', { goal: goal.id, worktree: basename(workspace.path), files: held });
  const edited = await differingPaths(project, preview.seen, now);
  // A file that was let in from here is in the goal already.
  if (edited.every(await sameIn(project, now, goal?.commit ?? preview.seen))) {
    if (!preview.settled) team.decide('previewSettled', { agent: name, seen: preview.seen, footing: null });
    return null;
  }
  const kept = await keep(project, keepRef(team, `try-${preview.goal}`), now);
  const obstacle = await addToGoal(runtime, name, preview, now, message);
  if (!obstacle)
    return `Your edits in ${workspace.path} have joined ${preview.goal}, which is being checked again. \`wait ${preview.goal}\` tells when it is done.`;
  const text = `Your edits did not join ${preview.goal}, because ${obstacle}. \`git show ${kept}\` has them.`;
  team.decide('previewSettled', { agent: name, seen: now, footing: null });
  team.decide('note', { to: OPERATOR, text });
  return text;
}

/** Gives why not, if they cannot be added. */
async function addToGoal(
  runtime: Runtime,
  agent: string,
  preview: NonNullable<Agent['preview']>,
  now: string,
  message: string,
): Promise<string | null> {
  const { team } = runtime;
  const closed = 'it can no longer be changed';
  const found = findTask(team.state, preview.goal);
  if (!found || !canReopen(team.state, found)) return closed;
  return changingGoal(runtime, found, async () => {
    const goal = findTask(team.state, preview.goal);
    if (!goal?.commit || !goal.origin || !goal.base || !canReopen(team.state, goal)) return closed;
    const { tree, conflicts } = await applyChange(team.checkout(), { from: preview.seen, to: now, onto: goal.commit });
    if (conflicts.length > 0) return `it has since changed the same lines in ${nameFiles(conflicts)}`;
    const commit = await commitTree(team.checkout(), tree, [goal.commit], message);
    const settled = { agent, seen: now, footing: { origin: goal.origin, base: goal.base, commit, conflicts: [] } };
    team.rehearse('previewSettled', settled, OPERATOR);
    await placeGoal(team, goal, commit);
    team.decide('previewSettled', settled);
    return null;
  });
}
