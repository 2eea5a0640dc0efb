import { applyChange, commitTree } from '../../git/commits.ts';
import { git } from '../../git/git.ts';
import { holds, resolveCommit, treeOfCommit } from '../../git/history.ts';
import { isOnOwnBranch } from '../../git/landed-work.ts';
import type { Series } from '../../git/operator-commits.ts';
import { nameFiles } from '../../git/paths.ts';
import { commitMessage, paragraphs, type RuleInput, requireLanded } from '../../kernel/index.ts';
import type { Answer, Data } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { lookUpTask } from '../archive.ts';
import type { Caller } from '../commands/handler.ts';
import type { Runtime } from '../runtime.ts';
import { screenText } from '../screening/screen.ts';
import type { Team } from '../team.ts';
import { oneAtATime } from './build.ts';
import { holdingWorktree, placeGoal } from './footing.ts';
import { type Landing, moveBranchTo } from './move.ts';

/**
 * Reverts a landing. The goal then starts afresh from the revert, with its work as one new commit. After a crash that
 * follows the revert, the same command finishes the job.
 */
export function unlandGoal(runtime: Runtime, input: Input<'unland'>, caller: Caller): Promise<Answer<Data['unland']>> {
  const { team } = runtime;
  const { id, comment, message, unchecked = false } = input;
  const project = team.checkout();
  return oneAtATime(runtime, caller, async (control) => {
    const goal = await lookUpTask(team, id);
    const landed = requireLanded(goal);
    const onto = await landedOn(team, goal, landed);
    // One that the branch already had is recorded as landed at the same commit, and is no part of this landing.
    const within: string[] = [];
    for (const other of team.state.tasks.filter((task) => task.landed === landed && task.id !== id))
      if (await holds(project, goal.commit, other.commit)) within.push(other.id);
    const outcome = (branch: string | null, base: string, commit: string): RuleInput<'unlanded'> => ({
      goal,
      within,
      comment,
      footing: { origin: { commit: base, branch, snapshot: null }, base, commit, conflicts: [] },
    });
    team.rehearse('unlanded', outcome(null, landed, landed), caller.caller);
    const landing: Landing = {
      command: 'unland',
      goal,
      unchecked,
      // The branch is then just what it was before.
      trusted: onto,
      plan: async (branch, head) => ({
        series: await revert(team, goal, { landed, onto, branch, head }, { comment, message }),
        snapshot: null,
      }),
      confirm: async () => void team.rehearse('unlanded', outcome(null, landed, landed), caller.caller),
      async record({ branch, head, commit }) {
        const redone =
          commit === head
            ? (await applyChange(project, { from: onto, to: landed, onto: head })).tree
            : `${head}^{tree}`;
        const again = await commitTree(project, redone, [commit], await screenText(team, commitMessage(goal)));
        await holdingWorktree(runtime, goal, async () => {
          await placeGoal(team, goal, again);
          team.decide('unlanded', outcome(branch, commit, again), caller.caller);
        });
      },
    };
    const { branch, head, commit, remarks } = await moveBranchTo(runtime, landing, control);
    const ids = [id, ...within].join(', ');
    const text = [
      commit === head
        ? `${branch} no longer has the work of ${ids}, so no commit was made.`
        : `Reverted ${ids} on ${branch} in ${shortCommit(commit)}.`,
      ...remarks,
      goal.origin?.snapshot && 'The uncommitted work that it began from went with it, and is part of the goal.',
      comment
        ? `${goal.agent} is at work on it again.`
        : `\`amend ${id} TEXT\` sends it back to work, and \`land ${id}\` lands it again.`,
    ];
    return { data: { id, commit }, text: text.filter(Boolean).join(' ') };
  });
}

/** The commit that undoes the change from `onto` to `landed`, or none where the operator has already undone it. */
async function revert(
  team: Team,
  goal: Task,
  { landed, onto, branch, head }: { landed: string; onto: string; branch: string; head: string },
  { comment, message: given }: Pick<Input<'unland'>, 'comment' | 'message'>,
): Promise<Series> {
  const project = team.checkout();
  const elsewhere = new Refusal(
    'landing-not-on-branch',
    `Its landing, ${shortCommit(landed)}, is not on ${branch}. Switch to the branch that has it, then try again.`,
  );
  if (!(await resolveCommit(project, landed))) throw elsewhere;
  // By its change and not by its commit, which the operator may have rebased or reworded.
  const { tree, conflicts } = await applyChange(project, { from: landed, to: onto, onto: head });
  const isAbsent = tree === (await treeOfCommit(project, head));
  if (
    (isAbsent || conflicts.length > 0) &&
    !(await holds(project, head, landed)) &&
    (await isOnOwnBranch(project, landed))
  )
    throw elsewhere;
  if (conflicts.length > 0)
    throw new Refusal(
      'conflict',
      `Later commits change the same lines in ${nameFiles(conflicts)}. Unland or revert those first. \`git diff ${shortCommit(landed)} ${shortCommit(onto)}\` shows what there is to undo.`,
    );
  const isOne = (await resolveCommit(project, `${landed}^`)) === onto;
  // After a rebase, the last commit speaks for one task alone.
  const subject = isOne
    ? await git(project, ['log', '-1', '--format=%s', landed, '--'])
    : commitMessage(goal).split('\n', 1);
  const what = isOne ? `commit ${landed}` : `the commits ${shortCommit(onto)}..${shortCommit(landed)}`;
  const message = await screenText(team, given ?? paragraphs(`Revert "${subject}"`, comment, `This reverts ${what}.`));
  return { head, steps: isAbsent ? [] : [{ tree, message }] };
}

/** Where the operator's branch stood before the landing. A merge commit says so itself. */
async function landedOn(team: Team, goal: Task, landed: string): Promise<string> {
  if (goal.landedOn) return goal.landedOn;
  const [first, second] = await Promise.all(
    [1, 2].map((parent) => resolveCommit(team.checkout(), `${landed}^${parent}`)),
  );
  if (first && second === goal.commit) return first;
  const carrier = team.state.tasks.find((other) => other.landed === landed && other.landedOn);
  throw new Refusal(
    'landed-with-another',
    carrier
      ? `${goal.id} was landed as part of ${carrier.id}. Unland that.`
      : `${goal.id} did not reach your branch by a landing of its own. Undo it with \`git revert\`.`,
  );
}
