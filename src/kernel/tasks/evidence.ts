import { heldText } from '../../protocol/held.ts';
import type { Task } from '../../protocol/task.ts';
import { paragraphs } from '../prose.ts';
import { concernsOf, flagged, rewritesOf } from './concerns.ts';

// `wait`, `landing`, Needs you and a pull request all say what they know of a result in these words.

export const NOTHING_CHANGED = 'Nothing changed, so no check was run.';

/** What is established about a task that is done. Empty for one that was never meant to change a file. */
export function evidenceOf({ state, commit, verification, evidence }: Task): string {
  if (state !== 'done') return '';
  if (evidence || !commit) return evidence ?? '';
  if (verification === 'passed') return 'Verified: the check passed.';
  return `Unverified: ${verification === 'waived' ? 'its check failed, and you waived it' : 'no check was run on this commit'}.`;
}

/** What was held back and what was flagged. */
export function warningsOf(task: Task, subtasks: Task[]): string {
  const isDone = task.state === 'done';
  return paragraphs(
    heldText(task.id, task.held ?? []),
    isDone && flagged(concernsOf(task, subtasks)),
    isDone && rewritesOf(task),
  );
}
