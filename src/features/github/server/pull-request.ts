import * as z from 'zod';
import { type Checkout, git, tryGit } from '../../../git/git.ts';
import { allowPush } from '../../../git/scratch-repository.ts';
import {
  closingNothing,
  commitMessage,
  concernsOf,
  flagged,
  paragraphs,
  requireLandable,
  unframed,
  withoutClaim,
} from '../../../kernel/index.ts';
import type { Answer, Data } from '../../../protocol/answers.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Task } from '../../../protocol/task.ts';
import { count, plain, shortCommit } from '../../../protocol/text.ts';
import type { Caller } from '../../../supervisor/commands/handler.ts';
import { type Built, build, oneAtATime } from '../../../supervisor/landing/build.ts';
import { landableGoal, leftOutText, passedCommit } from '../../../supervisor/landing/land.ts';
import { broughtBy } from '../../../supervisor/landing/lineage.ts';
import { requireShown } from '../../../supervisor/landing/plan.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import { screenText } from '../../../supervisor/screening/screen.ts';
import type { Team } from '../../../supervisor/team.ts';
import { Repository } from './gh.ts';
import { fitted, requireGitHub } from './issues.ts';
import { notePush, pullCommits, type Target } from './pull-commits.ts';

const PullRequest = z.object({ html_url: z.url() });

/** Builds a goal's commits as a landing does, pushes them, and opens a pull request unless one is open. */
export function proposeGoal(runtime: Runtime, input: Input<'pr'>, caller: Caller): Promise<Answer<Data['pr']>> {
  const { team } = runtime;
  const { id, unchecked = false } = input;
  const project = team.callersCheckout();
  const { remote } = requireGitHub(team.settings.config);
  return oneAtATime(runtime, caller, async (control) => {
    const goal = await landableGoal(runtime, id);
    const { origin, commit: shown } = requireLandable(goal);
    if ([goal, ...(await broughtBy(team, goal)).map(({ task }) => task)].some((task) => task.origin?.snapshot))
      throw new Refusal(
        'holds-snapshot',
        `${id} holds a snapshot of your uncommitted work, which would be published. Land it, and push that.`,
      );
    if (!origin.branch)
      throw new Refusal(
        'no-branch',
        `${id} began on no branch, so a pull request has no base. Land it, and push that.`,
      );
    const address = await tryGit(project, ['remote', 'get-url', '--push', '--', remote]);
    if (address.code !== 0)
      throw new Refusal(
        'remote-not-found',
        `There is no git remote "${remote}". Add it, or set github.remote in .nexus/config.json.`,
      );
    const repository = goal.issue ? new Repository(project, goal.issue.url) : await Repository.of(project);
    // Every clone has a t1, so the id alone would collide on a shared remote.
    const branch = `nexus/${id}-${goal.createdAt.toString(36)}`;
    const head = `${ownerIn(address.stdout.toString()) ?? repository.owner}:${branch}`;
    // Before the push, so that nothing is published if gh cannot be used.
    const [open] = await repository.request(`pulls?state=open&head=${encodeURIComponent(head)}`, z.array(PullRequest));

    const target = { remote, base: origin.branch, branch };
    const pull = await pullCommits(team, goal, origin, target, input.message);
    const { plan, series } = pull;
    requireShown(goal, plan, input.plan);
    const unpushed = await countUnpushed(team, plan.head, target);
    const push = async (scratch: Checkout, commit: string): Promise<void> => {
      if ((await landableGoal(runtime, id)).commit !== shown)
        throw new Refusal('goal-changed', `${id} has changed meanwhile, so nothing was pushed.`);
      await allowPush(project, scratch, remote);
      const args = ['push', '--no-follow-tags', '--', remote, `${commit}:refs/heads/${branch}`];
      const { code, stderr } = await tryGit(scratch, args, { asOperator: true, signal: control.signal });
      if (code !== 0)
        throw new Refusal('push-failed', `git could not push to ${remote}. Mend this, and try again:\n${stderr}`);
    };
    const order = { command: 'pr', goal, branch, series, unchecked, trusted: passedCommit(goal), push } as const;
    const built = await build(runtime, order, control);
    await notePush(team, goal, pull, built.commit);

    const title = await screenText(
      team,
      closingNothing(goal.issue?.title ?? (input.message ?? commitMessage(goal)).split('\n', 1).join('')),
    );
    const fields = { title, body: await screenText(team, description(goal, built)), head, base: origin.branch };
    const { html_url: url } = open ?? (await repository.request('pulls', PullRequest, fields));
    team.decide('proposed', { task: id, url });
    const beneath = unpushed > 0 ? [`It rests on ${count(unpushed, 'commit')} of yours that you had not pushed.`] : [];
    const said = [
      `Pushed ${id} to ${branch} on ${remote}.`,
      ...built.remarks,
      ...beneath,
      `Its pull request is ${url}`,
    ];
    return { data: { id, url, branch }, text: paragraphs(said.join(' '), leftOutText(plan.held)) };
  });
}

async function countUnpushed(team: Team, commit: string, { remote }: Target): Promise<number> {
  const known = await git(team.checkout(), ['for-each-ref', '--count=1', `refs/remotes/${remote}`]);
  return known
    ? Number(await git(team.checkout(), ['rev-list', '--count', commit, '--not', `--remotes=${remote}`, '--']))
    : 0;
}

function description(goal: Task, { commit, checked }: Built): string {
  const { issue, result, verification } = goal;
  const check = (checked ?? verification === 'passed') ? 'The check passed on' : 'No check has passed on';
  // First, where a code block that the result leaves open cannot swallow them.
  return paragraphs(
    issue && `Fixes #${issue.number}`,
    `${check} ${shortCommit(commit)}.`,
    fitted(closingNothing(unframed(plain(paragraphs(flagged(concernsOf(goal, [])), withoutClaim(result ?? '')))))),
  );
}

/** The remote may be a fork. A folder's path names no owner. */
function ownerIn(address: string): string | undefined {
  return /^(?:\w+:\/\/[^/]+\/|[^/]+:)([\w-]+)\/[^/]+\/?$/.exec(address.trim())?.[1];
}
