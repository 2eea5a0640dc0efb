import { commitTree, mergeTrees } from '../../../git/commits.ts';
import { git } from '../../../git/git.ts';
import { mergeBase } from '../../../git/history.ts';
import { landedRefs } from '../../../git/landed-work.ts';
import { readable } from '../../../git/paths.ts';
import { findTask } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { BranchPosition } from '../../../protocol/landing.ts';
import { messageOf } from '../../../protocol/refusal.ts';
import type { Task } from '../../../protocol/task.ts';
import { changingGoal, placeGoal } from '../../../supervisor/landing/finished-goal.ts';
import { freeWorktrees } from '../../../supervisor/landing/prune.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import type { Team } from '../../../supervisor/team.ts';
import { numberOf, type Pull } from '../records.ts';
import { type Fault, isAtRest, pullOf, whyNoFix } from '../rules/pulls.ts';
import { RateLimit, Repository } from './gh.ts';
import { requireGitHub } from './issues.ts';
import { fetchTip, proposeGoal, pushedRef, pushUrl, remotesOf } from './pull-request.ts';
import { PullReader, type PullReply } from './read-pull.ts';

/** After failures the time between polls doubles, up to this. */
const LONGEST_WAIT_MS = 15 * 60_000;
/** The operator hears of a failure only when it has come this many times in a row, since networks have hiccups. */
const QUIET_FAILURES = 2;

const UNVOUCHED =
  'GitHub does not tell your login who has write access, so no comment sets work going. `amend` passes one on';

type Watch = { reader: PullReader; dueAt: number; failures: number };

/** Follows each open pull request to its merge. */
export class PullFollower {
  readonly #runtime: Runtime;
  #watches = new Map<string, Watch>();
  /** A rate limit holds for the whole login. */
  #limitedUntil = 0;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  run(): number {
    const { team, jobs } = this.#runtime;
    const { github } = team.settings.config;
    if (!github || team.state.down) return Infinity;
    const before = this.#watches;
    this.#watches = new Map();
    const interval = github.pollSeconds * 1000;
    const waits = team.state.pulls.map((pull) => {
      const watch = before.get(pull.url) ?? {
        reader: new PullReader(),
        dueAt: Date.now() + Math.min(interval, 5000),
        failures: 0,
      };
      this.#watches.set(pull.url, watch);
      const wait = Math.max(pull.stage === 'pushing' ? 0 : watch.dueAt, this.#limitedUntil) - Date.now();
      if (wait > 0) return wait;
      jobs.start([pull.url], async (signal) => {
        let pause = interval;
        try {
          await this.#step(pull, watch.reader, signal);
          watch.failures = 0;
        } catch (error) {
          if (signal.aborted) return;
          pause = Math.min(interval * 2 ** ++watch.failures, Math.max(interval, LONGEST_WAIT_MS));
          if (error instanceof RateLimit) this.#limitedUntil = Date.now() + Math.max(error.waitMs, pause);
          else if (pull.stage === 'pushing') team.decide('pushFailed', { goal: pull.goal, fault: messageOf(error) });
          else if (watch.failures === QUIET_FAILURES + 1)
            team.decide('note', {
              to: OPERATOR,
              topic: 'trouble',
              text: `Pull request #${numberOf(pull)} of ${pull.goal} cannot be followed for now. ${messageOf(error)}`,
            });
        }
        watch.dueAt = Date.now() + pause;
      });
      return Infinity;
    });
    return Math.min(...waits);
  }

  async #step(pull: Pull, reader: PullReader, signal: AbortSignal): Promise<void> {
    const { team } = this.#runtime;
    const { goal } = pull;
    if (pull.stage === 'merged') {
      if (await freeWorktrees(this.#runtime, [goal, ...pull.within])) team.decide('pullForgotten', { goal });
      return;
    }
    const repository = new Repository(team.callersCheckout(), pull.url, signal);
    const reply = await reader.state(repository, pull);
    if (reply.merged) {
      const commit = reply.merge_commit_sha ?? reply.head.sha;
      await git(team.checkout(), ['update-ref', `${landedRefs(team.project.teamId)}/${commit}`, pull.commit]);
      return team.decide('pullMerged', { goal, commit });
    }
    if (reply.state !== 'open') return team.decide('pullClosed', { goal });
    if (pull.stage === 'pushing') {
      await proposeGoal(
        this.#runtime,
        { id: goal, message: pull.subject, isFix: true },
        { caller: OPERATOR, hungUp: signal },
      );
      return team.decide('note', { to: OPERATOR, text: `Pushed a fix of ${goal} to ${pull.url}: ${pull.subject}.` });
    }
    const { status, faults } = await reader.details(repository, pull, reply);
    team.decide('pullRead', { goal, status });
    const found = isAtRest(team.state, pull) && team.settings.config.github?.fixRounds ? await faults() : [];
    const unvouched = found.filter(({ isUnvouched }) => isUnvouched);
    if (unvouched.length > 0) team.decide('faultsLeft', { goal, faults: unvouched, why: UNVOUCHED });
    const rest = found.filter(({ isUnvouched }) => !isUnvouched);
    if (rest.length > 0) await this.#fix(pull, reply, rest);
  }

  async #fix(pull: Pull, reply: PullReply, faults: Fault[]): Promise<void> {
    const { team } = this.#runtime;
    const why = whyNoFix({ state: team.state, context: team.context(OPERATOR) }, pull);
    if (why) return team.decide('faultsLeft', { goal: pull.goal, faults, why });
    const tip = await fetchTip(team, await pushUrl(team, requireGitHub(team.settings.config).remote), pull.branch);
    const base = await fetchTip(team, await baseUrl(team, reply), reply.base.ref);
    const restingGoal = (): Task | undefined => {
      const now = pullOf(team.state, pull.goal);
      return now && isAtRest(team.state, now) ? findTask(team.state, pull.goal) : undefined;
    };
    const found = restingGoal();
    // What GitHub said is about an earlier push. The next poll will have caught up.
    if (tip !== reply.head.sha || !base || !found) return;
    await changingGoal(this.#runtime, found, async () => {
      const goal = restingGoal();
      if (!goal) return;
      const footing = await onPullBranch(
        team,
        goal,
        { tip, base, branch: reply.base.ref },
        faults.some(({ kind }) => kind === 'conflict'),
      );
      const fix = { goal: goal.id, faults, footing };
      team.rehearse('fixPull', fix, OPERATOR);
      await placeGoal(team, goal, footing.commit);
      // The goal now has what others have pushed, so the next push need not add that again.
      await git(team.checkout(), [
        'update-ref',
        pushedRef(team, goal),
        await commitTree(team.checkout(), `${tip}^{tree}`, [tip], `What ${goal.id} has`),
      ]);
      team.decide('fixPull', fix);
    });
  }
}

/** The operator's remote for the repository that the pull request is to, which has their way of logging in. */
async function baseUrl(team: Team, { base: { repo } }: PullReply): Promise<string> {
  return (await remotesOf(team, repo.full_name))[0]?.url ?? repo.clone_url;
}

/** A commit of the goal with the pull request's files, and with its base branch merged in if `merges` is set. */
async function onPullBranch(
  team: Team,
  goal: Task,
  { tip, base, branch }: { tip: string; base: string; branch: string },
  merges: boolean,
): Promise<BranchPosition> {
  const project = team.checkout();
  const start = merges ? base : ((await mergeBase(project, tip, base)) ?? base);
  const { tree, conflicts } = merges ? await mergeTrees(project, tip, base) : { tree: `${tip}^{tree}`, conflicts: [] };
  const parents = [goal.commit ?? tip, tip, ...(merges ? [base] : [])];
  const commit = await commitTree(project, tree, [...new Set(parents)], `Move ${goal.id} onto its pull request`);
  return {
    origin: { ...goal.origin, commit: start, branch, snapshot: null, isUpstream: true },
    base: start,
    commit,
    conflicts: conflicts.map(readable),
  };
}
