import * as z from 'zod';
import { unframed } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { codeOf, messageOf } from '../../../protocol/refusal.ts';
import type { Runtime } from '../../../supervisor/runtime.ts';
import { screenText } from '../../../supervisor/screening/screen.ts';
import { type IssueQuestion, issueQuestions } from '../rules.ts';
import { Repository } from './gh.ts';
import { Comment, fitted, OURS } from './issues.ts';

/** `passed` is the last comment that was found to be no answer. */
type Watch = { dueAt: number; passed: number; fault: string | null };

/** Posts agents' questions on their goal's issue, and looks for the answer for as long as one is open. */
export class IssueQuestions {
  readonly #runtime: Pick<Runtime, 'team' | 'jobs'>;
  #watches = new Map<string, Watch>();

  constructor(runtime: Pick<Runtime, 'team' | 'jobs'>) {
    this.#runtime = runtime;
  }

  /** Gives the time after which to run again, should nothing change meanwhile. */
  run(): number {
    const { team, jobs } = this.#runtime;
    const { github } = team.settings.config;
    if (!github?.questions || team.state.down) return Number.POSITIVE_INFINITY;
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
      return Number.POSITIVE_INFINITY;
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
      // A crash between posting and journalling leaves the comment there, to be known by this.
      const label = `${OURS}${decision.id} ${decision.at} -->`;
      const posted = comments.find(({ body }) => body.startsWith(label));
      const body = `${label}\n${await screenText(team, wording(question))}`;
      asked = (posted ?? (await repository.request(path, Comment, { body }))).id;
      team.decide('questionPosted', { id: decision.id, comment: asked });
    }
    for (const { id, user, body } of comments) {
      if (id <= Math.max(asked, watch.passed) || user?.type !== 'User' || body.startsWith(OURS)) continue;
      if (await mayWrite(repository, user.login))
        return team.decide('answeredOnIssue', { id: decision.id, login: user.login, text: body });
      watch.passed = id;
    }
  }

  /** Once, however often it fails: the question is in front of the operator anyway. */
  #report({ decision, issue }: IssueQuestion, watch: Watch, fault: string): void {
    if (watch.fault !== null) return;
    watch.fault = fault;
    const text = `${decision.id} cannot be answered on issue #${issue.number} for now. ${fault} You can answer it here.`;
    this.#runtime.team.decide('note', { to: OPERATOR, text });
  }
}

function wording({ decision: { agent, text, options } }: IssueQuestion): string {
  return [
    `**The agent \`${agent}\` asks:**`,
    fitted(unframed(text)),
    options.map((option) => `- ${option}`).join('\n'),
    '_The next comment by someone with write access is taken as the answer._',
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** A comment's `author_association` will not do: a member or a collaborator may have only read access. */
async function mayWrite(repository: Repository, login: string): Promise<boolean> {
  try {
    const path = `collaborators/${encodeURIComponent(login)}/permission`;
    const { permission } = await repository.request(path, z.object({ permission: z.string() }));
    // GitHub gives maintain as write, and triage as read.
    return permission === 'admin' || permission === 'write';
  } catch (error) {
    if (codeOf(error) === 'not-found-on-github') return false;
    throw error;
  }
}
