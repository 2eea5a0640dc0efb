import * as z from 'zod';
import type { Checkout } from '../../../git/git.ts';
import type { Quotation } from '../../../kernel/index.ts';
import type { Config } from '../../../protocol/config.ts';
import { codeOf, Refusal } from '../../../protocol/refusal.ts';
import type { Issue } from '../../../protocol/task.ts';
import { count, endAtWord, firstSentence, headline } from '../../../protocol/text.ts';
import type { GitHubConfig } from '../protocol.ts';
import { Repository } from './gh.ts';

/** GitHub refuses a body above 65,536 characters. This leaves room for our own lines. */
const BODY_CHARACTERS = 60_000;

/** Every agent that is given the goal pays for them. The latest say where the matter stands. */
const MAX_COMMENTS = 20;

/** How each comment of ours begins. They go out under the operator's login, and must not pass for an answer. */
export const OURS = '<!-- nexus-tui ';

const body = z
  .string()
  .nullish()
  .transform((text) => text ?? '');

const IssueReply = z.object({
  number: z.int(),
  html_url: z.url(),
  title: z.string(),
  body,
  state: z.string(),
  pull_request: z.object({}).optional(),
});

/** The user is null once their account is deleted. */
export const Comment = z.object({
  id: z.int(),
  body,
  user: z.object({ login: z.string().regex(/^[\w.[\]-]+$/), type: z.string() }).nullable(),
});
export type Comment = z.infer<typeof Comment>;

export function requireGitHub({ github }: Config): GitHubConfig {
  if (github) return github;
  throw new Refusal(
    'github-off',
    'GitHub is off for this project. Put "github": {} in .nexus/config.json to turn it on.',
  );
}

/** An issue as a goal: `task` is in our words, and all that its authors wrote is quoted. */
export async function readIssue(
  checkout: Checkout,
  number: number,
): Promise<{ issue: Issue; task: string; quotations: Quotation[] }> {
  const repository = await Repository.of(checkout);
  const found = await repository.request(`issues/${number}`, IssueReply).catch((error: unknown) => {
    throw codeOf(error) === 'not-found-on-github'
      ? new Refusal('issue-not-found', `There is no issue #${number}. \`gh issue list\` shows them.`)
      : error;
  });
  if (found.pull_request)
    throw new Refusal('not-an-issue', `#${number} is a pull request. Give the number of an issue.`);
  if (found.state !== 'open')
    throw new Refusal('issue-closed', `Issue #${number} is closed. Reopen it, or give the goal as text.`);
  const all = await repository.list(`issues/${number}/comments`, Comment);
  const comments = all.slice(-MAX_COMMENTS);
  while (comments.reduce((sum, comment) => sum + comment.body.length, 0) > BODY_CHARACTERS) comments.shift();
  const omitted = all.length - comments.length;
  return {
    issue: linkTo(found),
    task: `Resolve issue #${found.number}${omitted > 0 ? `\n\nLeft out here: its first ${count(omitted, 'comment')}.` : ''}`,
    quotations: [
      { source: `issue #${found.number}`, text: `${found.title}\n\n${found.body}`.trim() },
      ...comments.map(({ user, body: text }) => ({
        source: `a comment by ${user?.login ?? 'a deleted user'} on issue #${found.number}`,
        text,
      })),
    ],
  };
}

export async function openIssue(checkout: Checkout, goal: string): Promise<Issue> {
  const repository = await Repository.of(checkout);
  const title = endAtWord(firstSentence(goal), 100);
  return linkTo(await repository.request('issues', IssueReply, { title, body: fitted(goal) }));
}

export function fitted(text: string): string {
  const characters = [...text];
  return characters.length > BODY_CHARACTERS ? `${characters.slice(0, BODY_CHARACTERS).join('')}\n\n… cut here.` : text;
}

function linkTo({ number, html_url: url, title }: z.infer<typeof IssueReply>): Issue {
  return { number, url, title: headline(title, 200) };
}
