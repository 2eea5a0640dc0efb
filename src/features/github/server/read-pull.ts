// What GitHub says about a pull request.
import * as z from 'zod';
import { codeOf, messageOf } from '../../../protocol/refusal.ts';
import { headline, plain } from '../../../protocol/text.ts';
import { numberOf, type Pull, type PullStatus } from '../records.ts';
import type { Fault } from '../rules/pulls.ts';
import { allPages, type Cache, type Repository } from './gh.ts';
import { Comment, mayWrite, OWN_COMMENT } from './issues.ts';

const sha = z.string().regex(/^[\da-f]{40,64}$/);
const text = z.string().nullish();

const PullReply = z.object({
  state: z.string(),
  merged: z.boolean(),
  merge_commit_sha: sha.nullable(),
  mergeable: z.boolean().nullable(),
  head: z.object({ sha }),
  base: z.object({ ref: z.string(), repo: z.object({ full_name: z.string(), clone_url: z.url() }) }),
});
export type PullReply = z.infer<typeof PullReply>;

const CheckRuns = z.object({
  check_runs: z.array(
    z.object({
      id: z.int(),
      name: z.string(),
      conclusion: text,
      app: z.object({ slug: text }).nullish(),
      output: z.object({ title: text, summary: text, text }),
    }),
  ),
});
const Statuses = z.object({
  statuses: z.array(z.object({ context: z.string(), state: z.string(), description: text })),
});
const ReviewReply = Comment.extend({ state: z.string() });
const LineComment = Comment.extend({
  path: z.string(),
  line: z.int().nullish(),
  original_line: z.int().nullish(),
  diff_hunk: z.string(),
  pull_request_review_id: z.int().nullable(),
});

/** One round of fixes takes at most this many checks, and this many comments. The rest wait for the next. */
const MOST = { checks: 5, comments: 50 };
const QUOTED_CHARACTERS = 6000;

/** A check that was cancelled, or that waits for someone, is not a fault in the code. */
const FAILED = ['failure', 'timed_out', 'error'];

type Check = PullStatus['checks'][number] & { job?: number; report: string };
type Remark = z.infer<typeof Comment> & { key: string };

/** Reads one pull request again and again, remembering what it has read. */
export class PullReader {
  #cache: Cache = new Map();
  /** The comments whose authors have no write access. */
  readonly #passed = new Set<string>();
  #head = '';
  #found = '';

  async state(repository: Repository, pull: Pull): Promise<PullReply> {
    const reply = await repository.poll(`pulls/${numberOf(pull)}`, PullReply, this.#cache);
    if (reply.head.sha !== this.#head)
      this.#cache = new Map([...this.#cache].filter(([path]) => !path.startsWith('commits/')));
    this.#head = reply.head.sha;
    return reply;
  }

  /** `faults` costs further requests, so call it only when a fix can start. */
  async details(
    repository: Repository,
    pull: Pull,
    reply: PullReply,
  ): Promise<{ status: PullStatus; faults(): Promise<Fault[]> }> {
    const checks = await this.#checks(repository, reply.head.sha);
    const reviews = await this.#list(repository, `pulls/${numberOf(pull)}/reviews`, z.array(ReviewReply));
    const verdicts = reviews.filter(({ state }) => ['APPROVED', 'CHANGES_REQUESTED', 'DISMISSED'].includes(state));
    const latest = [...new Map(verdicts.map(({ user, state }) => [user?.login ?? 'a deleted user', state]))];
    const status: PullStatus = {
      checks: checks.map(({ name, state }) => ({ name, state })),
      reviews: latest.flatMap(([login, state]) =>
        state === 'DISMISSED' ? [] : { login, state: state === 'APPROVED' ? 'approved' : 'changes' },
      ),
      mergeable: reply.mergeable,
    };
    const faults = async (): Promise<Fault[]> => {
      const isNew = (key: string): boolean => !pull.handled.includes(key);
      const conflict = `conflict ${reply.head.sha}`;
      const found = await this.#fromWriters(
        repository,
        pull,
        (await this.#remarks(repository, pull, reviews)).filter(({ key }) => isNew(key)),
      );
      if (reply.mergeable === false && isNew(conflict)) found.push({ key: conflict, kind: 'conflict' });
      // Wait for the other checks, so that one round covers every failure.
      if (found.every(({ isUnvouched }) => isUnvouched) && checks.some(({ state }) => state === 'pending'))
        return found;
      const keyOf = ({ name }: Check): string => `check ${reply.head.sha} ${name}`;
      const failed = checks.filter((each) => each.state === 'failed' && isNew(keyOf(each)));
      // Comments come in bursts, and rounds are few. So act only when a poll finds nothing that the last did not.
      const [before, now] = [this.#found, [...found.map(({ key }) => key), ...failed.map(keyOf)].join()];
      this.#found = now;
      if (now !== before) return [];
      for (const [index, check] of failed.entries()) {
        const log = index < MOST.checks ? await logOf(repository, check) : 'Its log is left out.';
        const source = `a failed check of pull request #${numberOf(pull)}`;
        found.push({ key: keyOf(check), kind: 'check', quotation: { source, text: `${check.name}\n\n${log}` } });
      }
      return found;
    };
    return { status, faults };
  }

  #list<Item>(repository: Repository, path: string, reply: z.ZodType<Item[]>): Promise<Item[]> {
    return allPages(path, (page) => repository.poll(page, reply, this.#cache));
  }

  async #checks(repository: Repository, commit: string): Promise<Check[]> {
    const stateOf = (word: string | null | undefined): Check['state'] =>
      !word || word === 'pending' ? 'pending' : FAILED.includes(word) ? 'failed' : 'passed';
    const runs = await this.#list(
      repository,
      `commits/${commit}/check-runs`,
      CheckRuns.transform((page) => page.check_runs),
    );
    const statuses = await this.#list(
      repository,
      `commits/${commit}/status`,
      Statuses.transform((page) => page.statuses),
    );
    return [
      ...runs
        .filter(({ conclusion }) => !conclusion || conclusion === 'success' || FAILED.includes(conclusion))
        .map(({ id, name, conclusion, app, output }) => ({
          name: headline(name, 100),
          state: stateOf(conclusion),
          job: app?.slug === 'github-actions' ? id : undefined,
          report: [output.title, output.summary, output.text].filter(Boolean).join('\n'),
        })),
      ...statuses.map(({ context, state, description }) => ({
        name: headline(context, 100),
        state: stateOf(state),
        report: description ?? '',
      })),
    ];
  }

  async #remarks(repository: Repository, pull: Pull, reviews: z.infer<typeof ReviewReply>[]): Promise<Remark[]> {
    const onLines = await this.#list(repository, `pulls/${numberOf(pull)}/comments`, z.array(LineComment));
    const general = await this.#list(repository, `issues/${numberOf(pull)}/comments`, z.array(Comment));
    // The operator's own login also sees the review that they are still writing.
    const given = reviews.filter(({ state }) => state !== 'PENDING' && state !== 'DISMISSED');
    return [
      ...given.filter(({ state }) => state !== 'APPROVED').map((review) => ({ ...review, key: `review ${review.id}` })),
      ...onLines
        .filter(({ pull_request_review_id: review }) => review === null || given.some(({ id }) => id === review))
        .map(({ id, user, body, path, line, original_line: first, diff_hunk: hunk }) => ({
          id,
          user,
          key: `line ${id}`,
          body: `${path}:${line ?? first ?? 1}\n${hunk.split('\n').slice(-4).join('\n').slice(-1000)}\n\n${body}`,
        })),
      ...general.map((comment) => ({ ...comment, key: `comment ${comment.id}` })),
    ];
  }

  async #fromWriters(repository: Repository, pull: Pull, remarks: Remark[]): Promise<Fault[]> {
    const writers = new Map<string, boolean | null>();
    const faults: Fault[] = [];
    for (const { key, user, body } of remarks) {
      if (user?.type !== 'User' || !body.trim() || body.startsWith(OWN_COMMENT) || this.#passed.has(key)) continue;
      if (!writers.has(user.login)) writers.set(user.login, await mayWrite(repository, user.login).catch(ifHidden));
      const source = `a comment by ${user.login} on pull request #${numberOf(pull)}`;
      if (writers.get(user.login))
        faults.push({ key, kind: 'comment', quotation: { source, text: body.slice(0, QUOTED_CHARACTERS) } });
      else if (writers.get(user.login) === null) faults.push({ key, kind: 'comment', isUnvouched: true });
      else this.#passed.add(key);
    }
    return faults.slice(0, MOST.comments);
  }
}

/** GitHub tells who has write access only to those who have it. */
function ifHidden(error: unknown): null {
  if (codeOf(error) === 'github-failed' && messageOf(error).includes('HTTP 403')) return null;
  throw error;
}

/** The end of a job's log, up to its last error. What follows that is the runner clearing up. */
async function logOf(repository: Repository, { job, report }: Check): Promise<string> {
  const log = await (job === undefined ? null : repository.text(`actions/jobs/${job}/logs`))?.catch(
    (error: unknown) => {
      // A log expires, and a token may not read it.
      if (codeOf(error) === 'not-found-on-github' || codeOf(error) === 'github-failed') return null;
      throw error;
    },
  );
  if (!log) return report.slice(0, QUOTED_CHARACTERS) || 'It gives no log.';
  const error = log.lastIndexOf('##[error]');
  const end = error === -1 ? log.length : `${log}\n`.indexOf('\n', error);
  return plain(log.slice(Math.max(0, end - 3 * QUOTED_CHARACTERS), end))
    .replace(/^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, '')
    .slice(-QUOTED_CHARACTERS);
}
