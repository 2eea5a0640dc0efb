import type { Task } from '../../protocol/task.ts';
import { endAtWord, firstSentence, headline, plain } from '../../protocol/text.ts';
import { withoutOutside } from '../outside/frame.ts';
import { paragraphs } from '../prose.ts';
import { withoutClaim } from './concerns.ts';

/** The longest commit subject that `git log --oneline` and GitHub show in full. */
const SUBJECT_LENGTH = 72;

/** The maximum length of a commit subject that an agent wrote. Conventions such as commitlint's allow 100. */
const WRITTEN_SUBJECT_LENGTH = 100;

/** The longest commit body: a screen or two of `git log`. */
const BODY_LENGTH = 4000;

/** A line of instructions that shows an agent the project's commit style. Null if the task makes no commit. */
export function askForMessage({ branch, subjects = [] }: Task): string | null {
  const examples = subjects.map((subject) => JSON.stringify(headline(subject, WRITTEN_SUBJECT_LENGTH))).join(', ');
  return branch && examples ? `Copy only the style of these subjects in COMMIT MESSAGE: ${examples}.` : null;
}

/** A task's commit message: what its agent wrote, or its title, or its first sentence. Not yet screened for secrets. */
export function commitMessage(task: Task): string {
  const { subject, body } = written(task);
  const fixes = task.issue && `Fixes #${task.issue.number}`;
  const title = task.title ?? task.issue?.title;
  const given = title ? headline(withoutOutside(title), 200) : firstSentence(withoutOutside(task.text));
  const fallback = endAtWord(given, SUBJECT_LENGTH) || 'Update files';
  // Keep "fixes #7" if the operator wrote it, since they meant to close that issue.
  const isOwn = !task.parent && !task.issue;
  return paragraphs(
    closingNothing(subject) || (isOwn ? fallback : closingNothing(fallback)),
    closingNothing(body),
    fixes,
  );
}

function written(task: Task): { subject: string; body: string } {
  const text = withoutClaim(withoutOutside(plain(task.commitMessage ?? ''))).trim();
  const unfenced = /^(`{3,}|~{3,}).*\n([\s\S]*?)\n\1/.exec(text)?.[2] ?? text;
  const [first = '', ...rest] = unfenced.trim().split('\n');
  const line = first.replace(/^(#+ +|subject: *)/i, '').replace(/^(`|\*\*|")((?:(?!\1).)+)\1$/, '$2');
  const names = [task.id, task.goal, ...(task.role.includes('-') ? [task.role] : [])].join('|');
  const subject = headline(
    line.replace(new RegExp(`^(task )?(${names}): *| *\\((task )?(${names})\\)`, 'gi'), ''),
    400,
  );
  const isChat = new RegExp(`(?<![\\w\`/.-])(${names})(?![\\w\`/(-]|\\.\\w)`);
  const body = rest
    .join('\n')
    .slice(0, 2 * BODY_LENGTH)
    .replace(/(?:[^.!?\n]|[.!?](?!\s|$)|\n(?= *\p{Ll}))+[.!?]? */gu, (sentence) =>
      isChat.test(sentence) ? '' : sentence,
    )
    .replace(/ +$/gm, '')
    .replace(/\n{3,}/g, '\n\n')
    .replace(/^\n+|\s+$/g, '');
  return { subject: endAtWord(subject, WRITTEN_SUBJECT_LENGTH), body: endAtWord(body, BODY_LENGTH) };
}

/** Rewrites phrases such as "fixes #7", so that text from an agent cannot make GitHub close an issue. */
export function closingNothing(text: string): string {
  return text.replace(
    /\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?=[\w./-]{0,140}#\d|GH-\d|https?:\S{1,200}\/issues\/\d)/gi,
    '$1 issue ',
  );
}
