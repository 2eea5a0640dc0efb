import type { Concern } from '../../protocol/concern.ts';
import type { Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { covers } from './overlap.ts';

/** A list names this many, and counts the rest. */
const NAMED = 20;

/** A line of the result that lists criteria by number. Whatever follows the list is a remark. */
const CLAIM = /^[^\w\n]{0,8}(?:criteria )?met[*_`]{0,3}:[*_` ]{0,8}(all\W{0,4}$|(?:[\d,;#–\- ]|and){1,200})/gim;

export const HOW_TO_CLAIM = 'Give the numbers of those that you met on a line of your result, as `Met: 1, 2`.';

/** What is kept of a commit. `tampering`, `rewritten` and `hooks` are what the runner found in its diff. */
export function concernsIn(
  task: Task,
  files: string[],
  { tampering = [], rewritten = [], hooks = [] }: { tampering?: string[]; rewritten?: string[]; hooks?: string[] },
): Concern[] {
  const declared = task.output ? [...task.files, task.output] : task.files;
  const isBounded = task.origin !== null && task.files.length > 0;
  const stray = isBounded ? files.filter((file) => !declared.some((pattern) => covers(pattern, file))) : [];
  const rest = tampering.length > NAMED ? [`has ${tampering.length - NAMED} more changes to tests or the check`] : [];
  return [
    ...[...tampering.slice(0, NAMED), ...rest].map((text): Concern => ({ kind: 'tests', text })),
    ...(stray.length > 0
      ? [{ kind: 'scope', text: `changes ${fileList(stray)}, outside its declared files` } satisfies Concern]
      : []),
    ...(hooks.length > 0
      ? [{ kind: 'hooks', text: `changes what your git hooks run, in ${fileList(hooks)}` } satisfies Concern]
      : []),
    ...(rewritten.length > 0
      ? [{ kind: 'tests', text: `rewrites assertions in ${fileList(rewritten)}`, minor: true } satisfies Concern]
      : []),
  ];
}

/** All that is flagged on a task and its subtasks, a sentence each. A goal's own diff says what became of the tests. */
export function concernsOf(task: Task, subtasks: Task[]): string[] {
  const merged = subtasks.filter(({ state, commit }) => state === 'done' && commit !== null);
  return [task, ...merged].flatMap((each) => {
    const seen = (each.concerns ?? []).filter(({ kind, minor }) => !minor && (each === task || kind === 'scope'));
    return [...seen.map(({ text }) => text), ...unclaimed(each)].map((text) => `${each.id} ${text}.`);
  });
}

/** Honest work does this so often that a flag for it would teach its reader to pass over the others. */
export function rewritesOf({ id, concerns }: Task): string | null {
  const rewrites = concerns?.find(({ minor }) => minor);
  return rewrites ? `${id} ${rewrites.text}.` : null;
}

/** The numbers mean nothing to someone who reads the project's history. */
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

/** Code cannot judge a criterion in words. It can see that an agent passed one over in silence. */
function unclaimed({ criteria, closing }: Task): string[] {
  const claim = [...(closing?.summary ?? '').matchAll(CLAIM)].map(([, list]) => list).join(',');
  if (/all/i.test(claim)) return [];
  const ranges = [...claim.matchAll(/(\d+)(?:[-–](\d+))?/g)];
  const isClaimed = (number: number): boolean =>
    ranges.some(([, from, to = from]) => Number(from) <= number && number <= Number(to));
  const left = criteria.filter((_, index) => !isClaimed(index + 1)).map((text) => `"${headline(text, 100)}"`);
  return left.length > 0 ? [`does not claim to have met ${left.join(', ')}`] : [];
}
