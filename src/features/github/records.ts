import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { count, headline } from '../../protocol/text.ts';

/** How a pull request stood when it was last read. `mergeable` is null while GitHub works it out. */
export const PullStatus = z.object({
  checks: z.array(z.object({ name: z.string(), state: z.enum(['pending', 'passed', 'failed']) })),
  reviews: z.array(z.object({ login: z.string(), state: z.enum(['approved', 'changes']) })),
  mergeable: z.boolean().nullable(),
});
export type PullStatus = z.infer<typeof PullStatus>;

/** A goal's pull request, from `pr` until it is merged or closed. */
export const Pull = z.object({
  goal: z.string(),
  url: z.string(),
  branch: z.string(),
  /** The goal's commit that the pull request has. A later one is work that is not pushed. */
  commit: z.string(),
  /** The other goals whose work it includes. */
  within: z.array(z.string()),
  /** The commit of the base branch that the goal was moved onto for a fix. */
  base: z.string().nullable(),
  /** `asking` is for the operator's yes to a push. A `merged` one is kept until its worktrees are freed. */
  stage: z.enum(['watching', 'fixing', 'asking', 'pushing', 'merged']),
  status: PullStatus.nullable(),
  /** The failed checks, comments and conflicts that have been passed on. */
  handled: z.array(z.string()),
  rounds: z.int(),
  /** The subject of the commit for the current fix. */
  subject: z.string(),
  /** When the current fix began. */
  startedAt: z.number(),
  /** The operator has asked for something since the last push. */
  isAmended: z.boolean(),
  /** The commit of a fix that the operator chose not to push. */
  declined: z.string().nullable(),
  /** The operator has allowed later fixes to be pushed. */
  mayPush: z.boolean(),
  /** Why the last push failed. */
  fault: z.string().nullable(),
});
export type Pull = z.infer<typeof Pull>;

export const PullEvent = z.discriminatedUnion('type', [
  event('pull.opened', { task: z.string(), pull: Pull }),
  event('pull.changed', { task: z.string(), fields: Pull.partial() }),
  event('pull.dropped', { task: z.string() }),
]);

export function numberOf({ url }: Pick<Pull, 'url'>): string {
  return url.slice(url.lastIndexOf('/') + 1);
}

const STAGES = {
  watching: '',
  fixing: 'being fixed',
  asking: 'a fix waits for your yes',
  pushing: 'pushing a fix',
  merged: 'merged',
};

export function pullText(pull: Pull): string {
  const { checks = [], reviews = [], mergeable = null } = pull.status ?? {};
  const named = (state: string): string[] => checks.filter((check) => check.state === state).map(({ name }) => name);
  const by = (state: string, words: string): string => {
    const logins = reviews.filter((review) => review.state === state).map(({ login }) => login);
    return logins.length > 0 ? `${words} ${logins.join(', ')}` : '';
  };
  const [failed, pending, passed] = [named('failed'), named('pending'), named('passed')];
  const facts = [
    failed.length > 0 && `${headline(failed.join(', '), 100)} failed`,
    pending.length > 0 && `${count(pending.length, 'check')} running`,
    passed.length > 0 && `${count(passed.length, 'check')} passed`,
    by('changes', 'changes asked for by'),
    by('approved', 'approved by'),
    mergeable !== null && (mergeable ? 'no conflict' : 'conflicts'),
    STAGES[pull.stage],
  ];
  return `Pull request #${numberOf(pull)}: ${facts.filter(Boolean).join('; ') || 'open'}`;
}
