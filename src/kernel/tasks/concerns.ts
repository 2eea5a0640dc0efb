import { heldText } from '../../protocol/held.ts';
import type { Concern, Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { paragraphs } from '../prose.ts';
import { covers } from './overlap.ts';

const NAMED = 20;

/** Matches a result's `Met: 1, 2` line, which lists acceptance criteria by number. Text after the list is ignored. */
const CLAIM = /^[^\w\n]{0,8}(?:criteria )?met[*_`]{0,3}:[*_` ]{0,8}(all\W{0,4}$|(?:[\d,;#–\- ]|and){1,200})/gim;

export const HOW_TO_CLAIM = 'List the criteria that you met on a line of your result, as `Met: 1, 2`.';

/** Warnings about a commit. `tampering` and `hooks` come from a scan of its diff. */
export function concernsIn(
  task: Task,
  files: string[],
  { tampering = [], hooks = [] }: { tampering?: string[]; hooks?: string[] },
): Concern[] {
  const declared = task.output ? [...task.files, task.output] : task.files;
  const isBounded = task.origin !== null && task.files.length > 0;
  const stray = isBounded ? files.filter((file) => !declared.some((pattern) => covers(pattern, file))) : [];
  const rest = tampering.length > NAMED ? [`has ${tampering.length - NAMED} more changes to the check`] : [];
  return [
    ...[...tampering.slice(0, NAMED), ...rest].map((text): Concern => ({ kind: 'tests', text })),
    ...(stray.length > 0
      ? [{ kind: 'scope', text: `changes ${fileList(stray)}, outside its declared files` } satisfies Concern]
      : []),
    ...(hooks.length > 0
      ? [{ kind: 'hooks', text: `changes what your git hooks run, in ${fileList(hooks)}` } satisfies Concern]
      : []),
  ];
}

/** Warnings about a task and its merged subtasks. A subtask's diff is reported only for unexpected files. */
export function concernsOf(task: Task, subtasks: Task[]): string[] {
  const merged = subtasks.filter(({ state, commit }) => state === 'done' && commit !== null);
  return [task, ...merged].flatMap((each) => {
    const seen = (each.concerns ?? []).filter(({ kind }) => each === task || kind === 'scope');
    return [...seen.map(({ text }) => text), ...unclaimed(each)].map((text) => `${each.id} ${text}.`);
  });
}

/** Removes the `Met: 1, 2` line (acceptance criteria), which would mean nothing in `git log`. */
export function withoutClaim(summary: string): string {
  return summary.replace(/\n{1,2}[*`]{0,2}Met:[\d,*` -]{1,200}(?=\n|$)/i, '');
}

export function flagged(concerns: string[]): string {
  return concerns.length > 0 ? `Flagged by the supervisor:\n${concerns.map((text) => `- ${text}`).join('\n')}` : '';
}

export function fileList(files: string[]): string {
  const names = files.slice(0, NAMED).map((file) => headline(file, 120));
  return `${names.join(', ')}${files.length > NAMED ? ` and ${files.length - NAMED} more` : ''}`;
}

/** Reports the acceptance criteria that the agent did not claim to meet. Code cannot judge whether a claim is true. */
function unclaimed({ criteria, closing }: Task): string[] {
  const claim = [...(closing?.summary ?? '').matchAll(CLAIM)].map(([, list]) => list).join(',');
  if (/all/i.test(claim)) return [];
  const ranges = [...claim.matchAll(/(\d+)(?:[-–](\d+))?/g)];
  const isClaimed = (number: number): boolean =>
    ranges.some(([, from, to = from]) => Number(from) <= number && number <= Number(to));
  const left = criteria.filter((_, index) => !isClaimed(index + 1)).map((text) => `"${headline(text, 100)}"`);
  return left.length > 0 ? [`does not claim to have met ${left.join(', ')}`] : [];
}

export const NOTHING_CHANGED = 'Nothing changed, so no check was run.';

/**
 * What the supervisor verified about a done task, as `wait`, `landing` and pull requests show it. Empty if no change
 * was expected.
 */
export function evidenceOf({ state, commit, verification, evidence }: Task): string {
  if (state !== 'done') return '';
  if (evidence || !commit) return evidence ?? '';
  if (verification === 'passed') return 'Verified: the check passed.';
  return `Unverified: ${verification === 'waived' ? 'its check failed, and you waived it' : 'no check was run on this commit'}.`;
}

export function warningsOf(task: Task, subtasks: Task[]): string {
  const isDone = task.state === 'done';
  return paragraphs(heldText(task.id, task.held ?? []), isDone && flagged(concernsOf(task, subtasks)));
}
