import * as z from 'zod';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { headline } from '../../../protocol/text.ts';
import type { Repository } from './gh.ts';
import { Comment, OURS } from './issues.ts';

/** An issue is warned after so long a silence, and closed after as long again, since the warning breaks the first. */
export const STALE_DAYS = 30;

const WARNING = `${OURS}stale -->`;

const Listed = z.object({
  number: z.int(),
  title: z.string(),
  body: z.string().nullish(),
  state: z.string(),
  updated_at: z.iso.datetime(),
  pull_request: z.object({}).optional(),
});
type Listed = z.infer<typeof Listed>;

/** The longest silent first, from one page. */
export async function staleIssues(repository: Repository, state: State): Promise<Listed[]> {
  const open = await repository.request('issues?state=open&sort=updated&direction=asc&per_page=100', z.array(Listed));
  return open.filter((issue) => isStale(state, issue));
}

/** What may be done to an issue now. The model chooses the issue, and never the step. */
export async function stepFor(
  repository: Repository,
  state: State,
  id: string,
  reason: string,
): Promise<{ what: string; take(): Promise<unknown> }> {
  const number = /^#?(\d{1,9})$/.exec(id)?.[1];
  if (!number)
    throw new Refusal('invalid-input', `"${headline(id, 20)}" is no issue's number. \`chores\` lists the stale ones.`);
  const path = `issues/${number}`;
  if (!isStale(state, await repository.request(path, Listed)))
    throw new Refusal(
      'issue-not-stale',
      `#${number} is no open issue that has been silent for ${STALE_DAYS} days, or a goal is for it.`,
    );
  const comments = await repository.list(`${path}/comments`, Comment);
  if (comments.at(-1)?.body.startsWith(WARNING)) {
    const closed = { state: 'closed', state_reason: 'not_planned' };
    return { what: `closed issue #${number}`, take: () => repository.request(path, z.unknown(), closed, 'PATCH') };
  }
  // In a code block, a model's words mention nobody and link nowhere.
  const body = `${WARNING}\nA scheduled agent finds this issue stale. With no reply in ${STALE_DAYS} days, it may be closed.\n\n    ${headline(reason, 500)}`;
  return { what: `warned issue #${number}`, take: () => repository.request(`${path}/comments`, z.unknown(), { body }) };
}

function isStale({ tasks }: State, issue: Listed): boolean {
  return (
    issue.state === 'open' &&
    !issue.pull_request &&
    Date.now() - Date.parse(issue.updated_at) >= STALE_DAYS * 86_400_000 &&
    !tasks.some((task) => task.issue?.number === issue.number)
  );
}
