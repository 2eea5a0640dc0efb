import * as z from 'zod';
import { applyChange, commitTree } from '../../../git/commits.ts';
import { type Checkout, git, tryGit } from '../../../git/git.ts';
import { containsCommit, mergeBase, resolveCommit } from '../../../git/history.ts';
import { treeOfCommit } from '../../../git/objects.ts';
import type { Series } from '../../../git/operator-commits.ts';
import { allowPush } from '../../../git/operator-commits.ts';
import { nameFiles } from '../../../git/paths.ts';
import {
  closingNothing,
  commitMessage,
  concernsOf,
  flagged,
  paragraphs,
  proofOf,
  requireLandable,
  unframed,
  withoutClaim,
} from '../../../kernel/index.ts';
import type { Answer, Data } from '../../../protocol/answers.ts';
import type { Input } from '../../../protocol/commands.ts';
import { proofLine, proofWarnings } from '../../../protocol/proof.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Origin, Task } from '../../../protocol/task.ts';
import { count, headline, plain, shortCommit } from '../../../protocol/text.ts';
import type { Caller } from '../../../supervisor/commands/handler.ts';
import { type Built, build, oneAtATime } from '../../../supervisor/landing/build.ts';
import { pushConfined } from '../../../supervisor/landing/confined-hooks.ts';
import { brokenText, landableGoal, leftOutText, passedCommit } from '../../../supervisor/landing/land.ts';
import { broughtBy, goalsWithin, sourcesOf } from '../../../supervisor/landing/lineage.ts';
import {
  type Plan,
  planLanding,
  requireNoConflict,
  requireShown,
  requireSomething,
  seriesFor,
} from '../../../supervisor/landing/plan.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import { screenText } from '../../../supervisor/screening/text.ts';
import type { Team } from '../../../supervisor/team.ts';
import { pullOf } from '../rules/pulls.ts';
import { Repository } from './gh.ts';
import { requireGitHub, truncated } from './issues.ts';

const PullRequest = z.object({ html_url: z.url() });

/** Builds a goal's commits as `land` does, pushes them, and opens a pull request if needed. */
export function proposeGoal(
  runtime: Runtime,
  input: Input<'pr'> & { isFix?: true },
  caller: Caller,
): Promise<Answer<Data['pr']>> {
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
        `${id} holds a snapshot of your uncommitted work, which a pull request would publish. Merge it with \`land\`, and push the result yourself.`,
      );
    if (!origin.branch)
      throw new Refusal(
        'no-branch',
        `${id} began on no branch (a detached HEAD), so a pull request has no base. Merge it with \`land\`, and push the result yourself.`,
      );
    const address = await tryGit(project, ['remote', 'get-url', '--push', '--', remote]);
    if (address.code !== 0)
      throw new Refusal(
        'remote-not-found',
        `There is no git remote "${remote}". Add it, or set github.remote in .nexus/config.json.`,
      );
    const page = pullOf(team.state, id)?.url ?? goal.issue?.url;
    const repository = page ? new Repository(project, page) : await Repository.of(project);
    // Task ids repeat in every clone, so the creation time is added to make the name unique on a shared remote.
    const branch = `nexus/${id}-${goal.createdAt.toString(36)}`;
    const head = `${ownerIn(address.stdout.toString()) ?? repository.owner}:${branch}`;
    // This request comes before the push, so that nothing is published if gh does not work.
    const [open] = await repository.request(`pulls?state=open&head=${encodeURIComponent(head)}`, z.array(PullRequest));

    const closed = new Refusal('pull-closed', `The pull request of ${id} is no longer open.`);
    if (input.isFix && !open) throw closed;
    const target = { remote, base: origin.branch, branch };
    const pull = await pullCommits(team, goal, origin, target, input.message);
    const { plan, series, tip } = pull;
    if (input.isFix && !tip) throw closed;
    requireShown(goal, plan, input.plan);
    const unpushed = await unpushedBeneath(team, goal, pull, target, repository);
    if (unpushed.length > 0 && !input.withUnpushed)
      throw new Refusal('unpushed-commits', [
        `${id} is built on ${count(unpushed.length, 'commit')} of yours that ${remote} lacks, and a pull request would publish ${unpushed.length > 1 ? 'them' : 'it'}: ${headline(unpushed.join('; '), 600)}.`,
        `Push ${origin.branch} first, or run \`pr ${id} --with-unpushed\`.`,
      ]);
    const push = async (scratch: Checkout, commit: string): Promise<void> => {
      if ((await landableGoal(runtime, id)).commit !== shown)
        throw new Refusal(
          'goal-changed',
          `${id} changed while its commits were built, so nothing was pushed. Try again.`,
        );
      const { signal } = control;
      const args = ['--no-follow-tags', '--', remote, `${commit}:refs/heads/${branch}`];
      if (!scratch.run) await allowPush(project, scratch, remote);
      const { code, stderr } =
        scratch.run && tip
          ? await pushConfined(project, scratch, { remote, branch, tip, commit, args }, signal)
          : await tryGit(scratch, ['push', ...args], { asOperator: true, signal });
      if (code !== 0)
        throw new Refusal('push-failed', `git could not push to ${remote}. Fix this, and try again:\n${stderr}`);
    };
    const order = { command: 'pr', goal, branch, series, unchecked, trusted: passedCommit(goal), push } as const;
    const built = await build(runtime, { ...order, isUnattended: input.isFix }, control);
    await notePush(team, goal, pull, built.commit);

    const title = await screenText(
      team,
      closingNothing(goal.issue?.title ?? (input.message ?? commitMessage(goal)).split('\n', 1).join('')),
    );
    const fields = { title, body: await screenText(team, description(goal, built)), head, base: origin.branch };
    const { html_url: url } = open ?? (await repository.request('pulls', PullRequest, fields));
    const within = (await goalsWithin(team, goal)).map((other) => other.id);
    team.decide('proposed', { goal: id, url, branch, commit: shown, within });
    const beneath =
      unpushed.length > 0
        ? [`The pull request includes ${count(unpushed.length, 'commit')} of yours that you had not pushed.`]
        : [];
    const said = [
      `Pushed ${id} to ${branch} on ${remote}.`,
      ...built.remarks,
      ...beneath,
      `Its pull request is ${url}`,
    ];
    return {
      data: { id, url, branch },
      text: paragraphs(said.join(' '), await brokenText(team, goal), leftOutText(plan.held)),
    };
  });
}

/** Lists the operator's commits beneath the goal that neither the remote nor the pull request's repository has. */
async function unpushedBeneath(
  team: Team,
  goal: Task,
  { plan, tip }: Commits,
  { remote, base }: PushTarget,
  repository: Repository,
): Promise<string[]> {
  const project = team.callersCheckout();
  const remotes = [remote, ...(await remotesOf(team, repository.fullName)).map(({ name }) => name)];
  const known = [...remotes.map((name) => `--remotes=${name}`), tip, pullOf(team.state, goal.id)?.base];
  const beyond = async (...more: (string | null)[]): Promise<string[]> => {
    const published = [...known, ...more].flatMap((each) => each ?? []);
    const args = ['log', '--ignore-missing', '--format=%h %s', plan.head, '--not', ...published, '--'];
    return (await git(project, args)).split('\n').filter(Boolean);
  };
  // The remote-tracking branch may be missing or old, so ask the remote before refusing.
  return (await beyond()).length > 0 ? beyond(await fetchTip(team, await pushUrl(team, remote), base)) : [];
}

/** The operator's remotes for a repository on GitHub, given as `owner/name`. */
export async function remotesOf(team: Team, fullName: string): Promise<{ name: string; url: string }[]> {
  const listed = await git(team.callersCheckout(), ['remote', '-v']);
  const repositoryAt = (url: string): string =>
    url
      .replace(/(\.git)?\/?$/, '')
      .split(/[/:]/)
      .slice(-2)
      .join('/');
  return [...listed.matchAll(/^(.*)\t(.*) \(fetch\)/gm)]
    .map(([, name = '', url = '']) => ({ name, url }))
    .filter(({ url }) => repositoryAt(url).toLowerCase() === fullName.toLowerCase());
}

function description(goal: Task, { commit, checked }: Built): string {
  const { issue, result, verification } = goal;
  const proof = proofOf(goal);
  const check = (checked ?? verification === 'passed') ? 'The check passed on' : 'No check has passed on';
  // An agent wrote the tests' names, so they must not act as Markdown or mention anyone.
  // The agent's result goes last, since an unclosed code block in it would hide later lines.
  return paragraphs(
    proof && closingNothing(proofLine(proof)).replace(/[<@`[]/g, (mark) => `&#${mark.charCodeAt(0)};&#8203;`),
    proof &&
      closingNothing(
        proofWarnings(proof)
          .map((line) => `    ${line}`)
          .join('\n'),
      ),
    issue && `Fixes #${issue.number}`,
    `${check} ${shortCommit(commit)}.`,
    truncated(closingNothing(unframed(plain(paragraphs(flagged(concernsOf(goal, [])), withoutClaim(result ?? '')))))),
  );
}

/** Extracts the owner from a remote's URL, since the remote may be a fork. A local path has no owner. */
function ownerIn(address: string): string | undefined {
  return /^(?:\w+:\/\/[^/]+\/|[^/]+:)([\w-]+)\/[^/]+\/?$/.exec(address.trim())?.[1];
}

type PushTarget = { remote: string; base: string; branch: string };

/** `tip` is the branch on the remote, if it is there, and `others` is the change that other people have pushed to it. */
type Commits = { plan: Plan; series: Series; tip: string | null; others: { from: string; to: string } | null };

/** Computes the commits to push. An existing remote branch is only appended to, so no force push is needed. */
async function pullCommits(
  team: Team,
  goal: Task,
  origin: Origin,
  target: PushTarget,
  message?: string,
): Promise<Commits> {
  const project = team.callersCheckout();
  const moved = pullOf(team.state, goal.id)?.base;
  const wanted = moved === origin.commit ? moved : await startOf(team, goal, origin, target);
  // An older start would undo what the pull request has taken from its base branch.
  const start = moved && !(await containsCommit(project, wanted, moved)) ? moved : wanted;
  const tip = await fetchTip(team, await pushUrl(team, target.remote), target.branch);
  // Update the pull request from the base branch only if it lacks base commits that the goal is built on.
  const isBehind =
    tip !== null && !(await containsCommit(project, tip, (await mergeBase(project, start, origin.commit)) ?? start));
  const plan = await planLanding(
    team,
    goal,
    !tip || isBehind ? start : ((await mergeBase(project, tip, start)) ?? start),
  );
  if (plan.conflicts.length > 0 && start !== (await resolveCommit(project, `refs/heads/${target.base}`)))
    throw new Refusal(
      'conflict',
      `${goal.id} conflicts in ${nameFiles(plan.conflicts)} with the pushed version of ${target.base}. Push ${target.base}, then try again.`,
    );
  requireNoConflict(goal, plan, target.base);
  if (!tip) {
    const series = await seriesFor(
      team,
      goal,
      plan,
      team.settings.config.landMethod === 'squash' ? 'squash' : 'rebase',
      message,
    );
    requireSomething(goal, plan, series);
    if (series.steps.length === 0)
      throw new Refusal('already-pushed', `${target.base} already has the work of ${goal.id}.`);
    return { plan, series, tip, others: null };
  }
  // Keep any commits that other people have pushed to the branch since our last push.
  // This holds even if they have rewritten it.
  const own =
    (await resolveCommit(project, pushedRef(team, goal))) ?? (await mergeBase(project, tip, goal.commit ?? tip));
  const others = { from: own ?? tip, to: tip };
  const { tree, conflicts } = await applyChange(project, { ...others, onto: plan.tree });
  if (conflicts.length > 0)
    throw new Refusal(
      'conflict',
      `Others have pushed to ${target.branch}, and ${goal.id} conflicts with their commits in ${nameFiles(conflicts)}.`,
    );
  const isSame = !isBehind && tree === (await treeOfCommit(project, tip));
  const steps = isSame ? [] : [{ tree, message: await screenText(team, message ?? commitMessage(goal)) }];
  return { plan, series: { head: tip, steps, ...(isBehind && { merge: { parent: start } }) }, tip, others };
}

/** Saves what we pushed without other people's changes, so that the next push can tell our work from theirs. */
async function notePush(team: Team, goal: Task, { others }: Commits, commit: string): Promise<void> {
  const project = team.callersCheckout();
  const { tree } = await applyChange(project, { from: others?.to ?? commit, to: others?.from ?? commit, onto: commit });
  const own = await commitTree(project, tree, [commit], `What ${goal.id} pushed`);
  await git(project, ['update-ref', pushedRef(team, goal), own]);
}

export function pushedRef(team: Team, goal: Task): string {
  return `refs/nexus/pushed/${team.project.teamId}/${goal.id}`;
}

/** The commit to base the pull request on: the base branch, without unpushed commits that the goal does not need. */
async function startOf(team: Team, goal: Task, origin: Origin, { remote, base }: PushTarget): Promise<string> {
  const project = team.callersCheckout();
  const [own, theirs] = await Promise.all(
    [`refs/heads/${base}`, `refs/remotes/${remote}/${base}`].map((ref) => resolveCommit(project, ref)),
  );
  if (!own || !theirs) {
    const only = own ?? theirs;
    if (only) return only;
    throw new Refusal(
      'branch-gone',
      `${goal.id} began on ${base}, which no longer exists, so a pull request has no base. Merge it with \`land\`, and push the result yourself.`,
    );
  }
  // Use the commit that the goal began on. Reopening it with `amend` may have moved it onto unrelated commits.
  let needed = (await dispatchedFrom(team, goal.id)) ?? origin.commit;
  for (const { goal: source } of await sourcesOf(team, goal))
    if (source.landed && (await containsCommit(project, source.landed, needed))) needed = source.landed;
  const shared = (await mergeBase(project, own, theirs)) ?? theirs;
  return (await containsCommit(project, own, needed)) && !(await containsCommit(project, shared, needed))
    ? needed
    : shared;
}

async function dispatchedFrom(team: Team, id: string): Promise<string | undefined> {
  for await (const entry of team.journal.about(id))
    if (entry.type === 'task.created' && entry.record.id === id) return entry.record.origin?.commit;
  return undefined;
}

export function pushUrl(team: Team, remote: string): Promise<string> {
  return git(team.callersCheckout(), ['remote', 'get-url', '--push', '--', remote]);
}

/** Fetches the head of a branch without moving any ref. Null if there is no such branch. */
export async function fetchTip(team: Team, url: string, branch: string): Promise<string | null> {
  const project = team.callersCheckout();
  const listed = await tryGit(project, ['ls-remote', '--', url, `refs/heads/${branch}`], { asOperator: true });
  if (listed.code !== 0)
    throw new Refusal(
      'remote-unreachable',
      `git could not reach the remote. Fix this, and try again:\n${listed.stderr}`,
    );
  const tip = /^\w+/.exec(listed.stdout.toString())?.[0];
  if (!tip) return null;
  if (!(await resolveCommit(project, tip))) {
    const options = ['-q', '--no-tags', '--no-write-fetch-head', '--recurse-submodules=no'];
    await git(project, ['fetch', ...options, '--', url, `refs/heads/${branch}`], { asOperator: true });
  }
  return tip;
}
