import { applyChange, commitTree } from '../../git/commits.ts';
import { git } from '../../git/git.ts';
import { containsCommit, resolveCommit } from '../../git/history.ts';
import { isOnOwnBranch } from '../../git/landed-work.ts';
import { treeOfCommit } from '../../git/objects.ts';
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
import { screenText } from '../screening/text.ts';
import type { Team } from '../team.ts';
import { oneAtATime } from './build.ts';
import { holdingWorktree, placeGoal } from './finished-goal.ts';
import { type Landing, moveBranchTo } from './land.ts';

/**
 * Reverts a landed goal, and reopens it with its work as one new commit on top of the revert. After a crash, running
 * `unland` again finishes the job.
 */
export function unlandGoal(runtime: Runtime, input: Input<'unland'>, caller: Caller): Promise<Answer<Data['unland']>> {
  const { team } = runtime;
  const { id, comment, message, unchecked = false } = input;
  const project = team.checkout();
  return oneAtATime(runtime, caller, async (control) => {
    const goal = await lookUpTask(team, id);
    const landed = requireLanded(goal);
    const onto = await landedOn(team, goal, landed);
    // Find the other goals in this landing. Skip goals that were already on the branch before it.
    const within: string[] = [];
    for (const other of team.state.tasks.filter((task) => task.landed === landed && task.id !== id))
      if (await containsCommit(project, goal.commit, other.commit)) within.push(other.id);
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
      // No check is needed if the revert restores the branch's earlier files exactly.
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
      goal.origin?.snapshot &&
        'The uncommitted work that the goal started from was reverted too, and is now part of the goal.',
      comment
        ? `${id} has been sent back with your comment.`
        : `\`amend ${id} TEXT\` sends it back to work, and \`land ${id}\` lands it again.`,
    ];
    return { data: { id, commit }, text: text.filter(Boolean).join(' ') };
  });
}

async function revert(
  team: Team,
  goal: Task,
  { landed, onto, branch, head }: { landed: string; onto: string; branch: string; head: string },
  { comment, message: given }: Pick<Input<'unland'>, 'comment' | 'message'>,
): Promise<Series> {
  const project = team.checkout();
  const elsewhere = new Refusal(
    'landing-not-on-branch',
    `The goal's landing, ${shortCommit(landed)}, is not on ${branch}. Switch to the branch that has it, then try again.`,
  );
  if (!(await resolveCommit(project, landed))) throw elsewhere;
  // Apply the reverse diff instead of `git revert`, since the operator may have rebased the commit.
  const { tree, conflicts } = await applyChange(project, { from: landed, to: onto, onto: head });
  const isAbsent = tree === (await treeOfCommit(project, head));
  if (
    (isAbsent || conflicts.length > 0) &&
    !(await containsCommit(project, head, landed)) &&
    (await isOnOwnBranch(project, landed))
  )
    throw elsewhere;
  if (conflicts.length > 0)
    throw new Refusal(
      'conflict',
      `Later commits change the same lines in ${nameFiles(conflicts)}. Undo those commits first, with \`unland\` or \`git revert\`. \`git diff ${shortCommit(landed)} ${shortCommit(onto)}\` shows what there is to undo.`,
    );
  const isOne = (await resolveCommit(project, `${landed}^`)) === onto;
  // If the goal landed as several commits, quote the goal's subject and not the last commit's.
  const subject = isOne
    ? await git(project, ['log', '-1', '--format=%s', landed, '--'])
    : commitMessage(goal).split('\n', 1);
  const what = isOne ? `commit ${landed}` : `the commits ${shortCommit(onto)}..${shortCommit(landed)}`;
  const message = await screenText(team, given ?? paragraphs(`Revert "${subject}"`, comment, `This reverts ${what}.`));
  return { head, steps: isAbsent ? [] : [{ tree, message }] };
}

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
      ? `${goal.id} was landed as part of ${carrier.id}. Unland that goal instead.`
      : `${goal.id} did not reach your branch through \`land\`. Undo it with \`git revert\`.`,
  );
}
