import * as z from 'zod';
import type { Checkout } from '../../../git/git.ts';
import { paragraphs, type Quotation, unframed } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Config } from '../../../protocol/config.ts';
import { codeOf, messageOf, Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import type { Issue } from '../../../protocol/task.ts';
import { count, endAtWord, firstSentence, headline } from '../../../protocol/text.ts';
import { DAY_MS } from '../../../protocol/when.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import { screenText } from '../../../supervisor/screening/text.ts';
import type { GitHubConfig } from '../protocol.ts';
import { type IssueQuestion, issueQuestions } from '../rules.ts';
import { Repository } from './gh.ts';

/** GitHub refuses a body above 65,536 characters. This leaves room for our own lines. */
const BODY_CHARACTERS = 60_000;

/** Only this many of an issue's latest comments are used, since every agent on the goal pays to read them. */
const MAX_COMMENTS = 20;

/** Marks our own comments, which use the operator's login and could be mistaken for answers. */
export const OWN_COMMENT = '<!-- nexus-tui ';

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

/** `user` is null if the author's account was deleted. */
export const Comment = z.object({
  id: z.int(),
  body,
  user: z.object({ login: z.string().regex(/^[\w.[\]-]+$/), type: z.string() }).nullable(),
});

export function requireGitHub({ github }: Config): GitHubConfig {
  if (github) return github;
  throw new Refusal(
    'github-off',
    'GitHub is off for this project. Put "github": {} in .nexus/config.json to turn it on.',
  );
}

/** Turns an issue into a goal. Text from GitHub goes only in `quotations`, never in `task`. */
export async function readIssue(
  checkout: Checkout,
  number: number,
): Promise<{ issue: Issue; task: string; quotations: Quotation[] }> {
  const repository = await Repository.of(checkout);
  const found = await repository.request(`issues/${number}`, IssueReply).catch((error: unknown) => {
    throw codeOf(error) === 'not-found-on-github'
      ? new Refusal('issue-not-found', `There is no issue #${number}. \`gh issue list\` shows the open issues.`)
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
  return linkTo(await repository.request('issues', IssueReply, { title, body: truncated(goal) }));
}

export function truncated(text: string): string {
  const characters = [...text];
  return characters.length > BODY_CHARACTERS ? `${characters.slice(0, BODY_CHARACTERS).join('')}\n\n… cut here.` : text;
}

function linkTo({ number, html_url: url, title }: z.infer<typeof IssueReply>): Issue {
  return { number, url, title: headline(title, 200) };
}

/** The state of polling one issue for an answer. `passed` is the id of the last comment found not to be one. */
type Watch = { dueAt: number; passed: number; fault: string | null };

/** Posts agents' questions on their goal's issue, and polls for an answer while a question is open. */
export class IssueQuestions {
  readonly #runtime: Pick<Runtime, 'team' | 'jobs'>;
  #watches = new Map<string, Watch>();

  constructor(runtime: Pick<Runtime, 'team' | 'jobs'>) {
    this.#runtime = runtime;
  }

  run(): number {
    const { team, jobs } = this.#runtime;
    const { github } = team.settings.config;
    if (!github?.questions || team.state.down) return Infinity;
    const before = this.#watches;
    this.#watches = new Map();
    const waits = issueQuestions(team.state).map((question) => {
      const watch = before.get(question.decision.id) ?? { dueAt: 0, passed: 0, fault: null };
      this.#watches.set(question.decision.id, watch);
      if (watch.dueAt > Date.now()) return watch.dueAt - Date.now();
      jobs.start([question.issue.url], async (signal) => {
        await this.#look(question, watch, signal).catch((error: unknown) => {
          if (!signal.aborted) this.#report(question, watch, messageOf(error));
        });
        watch.dueAt = Date.now() + github.pollSeconds * 1000;
      });
      return Infinity;
    });
    return Math.min(...waits);
  }

  async #look(question: IssueQuestion, watch: Watch, signal: AbortSignal): Promise<void> {
    const { team } = this.#runtime;
    const { decision, issue } = question;
    const repository = new Repository(team.checkout(), issue.url, signal);
    const path = `issues/${issue.number}/comments`;
    const comments = await repository.list(path, Comment);
    let asked = decision.comment;
    if (asked === undefined) {
      if (!team.state.decisions.some(({ id }) => id === decision.id)) return;
      // After a crash, this label shows whether the question has been posted already.
      const label = `${OWN_COMMENT}${decision.id} ${decision.at} -->`;
      const posted = comments.find(({ body }) => body.startsWith(label));
      const body = `${label}\n${await screenText(team, wording(question))}`;
      asked = (posted ?? (await repository.request(path, Comment, { body }))).id;
      team.decide('questionPosted', { id: decision.id, comment: asked });
    }
    for (const { id, user, body } of comments) {
      if (id <= Math.max(asked, watch.passed) || user?.type !== 'User' || body.startsWith(OWN_COMMENT)) continue;
      if (await mayWrite(repository, user.login))
        return team.decide('answeredOnIssue', { id: decision.id, login: user.login, text: body });
      watch.passed = id;
    }
  }

  /** Reports only the first failure, since the operator can see and answer the question locally anyway. */
  #report({ decision, issue }: IssueQuestion, watch: Watch, fault: string): void {
    if (watch.fault !== null) return;
    watch.fault = fault;
    const text = `Question ${decision.id} cannot be answered on issue #${issue.number} for now. ${fault} Answer it in nexus-tui.`;
    this.#runtime.team.decide('note', { to: OPERATOR, text });
  }
}

function wording({ decision: { agent, text, options } }: IssueQuestion): string {
  return paragraphs(
    `**The agent \`${agent}\` asks:**`,
    truncated(unframed(text)),
    options.map((option) => `- ${option}`).join('\n'),
    '_The next comment by someone with write access is taken as the answer._',
  );
}

/** Looks up a user's permission. A comment's `author_association` is not enough: a member may have only read access. */
export async function mayWrite(repository: Repository, login: string): Promise<boolean> {
  try {
    const path = `collaborators/${encodeURIComponent(login)}/permission`;
    const { permission } = await repository.request(path, z.object({ permission: z.string() }));
    // GitHub reports the maintain role as write, and the triage role as read.
    return permission === 'admin' || permission === 'write';
  } catch (error) {
    if (codeOf(error) === 'not-found-on-github') return false;
    throw error;
  }
}

/** An issue gets a warning after this many days without activity, and may be closed after as many more. */
export const STALE_DAYS = 30;

const WARNING = `${OWN_COMMENT}stale -->`;

const Listed = IssueReply.omit({ html_url: true }).extend({ updated_at: z.iso.datetime() });
type Listed = z.infer<typeof Listed>;

export async function staleIssues(repository: Repository, state: State): Promise<Listed[]> {
  const open = await repository.request('issues?state=open&sort=updated&direction=asc&per_page=100', z.array(Listed));
  return open.filter((issue) => isStale(state, issue));
}

/** Prepares a warning on a stale issue, or its closure if it was already warned. The model does not pick which. */
export async function stepFor(
  repository: Repository,
  state: State,
  id: string,
  reason: string,
): Promise<{ what: string; take(): Promise<unknown> }> {
  const number = /^#?(\d{1,9})$/.exec(id)?.[1];
  if (!number)
    throw new Refusal(
      'invalid-input',
      `"${headline(id, 20)}" is not an issue number. \`chores\` lists the stale ones.`,
    );
  const path = `issues/${number}`;
  if (!isStale(state, await repository.request(path, Listed)))
    throw new Refusal(
      'issue-not-stale',
      `#${number} is not stale: it must be open, inactive for ${STALE_DAYS} days, and not linked to a goal.`,
    );
  const comments = await repository.list(`${path}/comments`, Comment);
  if (comments.at(-1)?.body.startsWith(WARNING)) {
    const closed = { state: 'closed', state_reason: 'not_planned' };
    return { what: `closed issue #${number}`, take: () => repository.request(path, z.unknown(), closed, 'PATCH') };
  }
  // The model's text goes in a code block, so that it cannot mention users or create links.
  const body = `${WARNING}\nA scheduled agent finds this issue stale. With no reply in ${STALE_DAYS} days, it may be closed.\n\n    ${headline(reason, 500)}`;
  return { what: `warned issue #${number}`, take: () => repository.request(`${path}/comments`, z.unknown(), { body }) };
}

function isStale({ tasks }: State, issue: Listed): boolean {
  return (
    issue.state === 'open' &&
    !issue.pull_request &&
    Date.now() - Date.parse(issue.updated_at) >= STALE_DAYS * DAY_MS &&
    !tasks.some((task) => task.issue?.number === issue.number)
  );
}
