import { heldLines } from '../../protocol/held.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { headline, shortCommit } from '../../protocol/text.ts';
import { paragraphs, quoted } from '../prose.ts';
import { withCaveats } from '../tasks/caveats.ts';
import { concernsOf, rewritesOf } from '../tasks/concerns.ts';
import { subtasksOf } from '../tasks/queries.ts';
import type { Goal } from './course.ts';

/** A gate's task: what was asked, what is claimed, and how to give the verdict. `earlier` is this role's last review. */
export function reviewText(state: State, goal: Goal, commit: string, earlier: Task | undefined): string {
  const changed = (goal.submission?.files.length ?? 0) > 0;
  const what = !changed
    ? 'It changed no file, so judge its result'
    : goal.origin
      ? `Your worktree holds ${shortCommit(commit)}, which has been through the check`
      : 'The work is in the project folder';
  const builders = state.tasks.filter(
    (task) => task.goal === goal.id && task.parent && task.access === 'write' && task.commit,
  );
  const fixes = earlier
    ? subtasksOf(state, goal.id).filter(
        (task) => task.source === 'gate' && !task.review && task.createdAt >= earlier.createdAt,
      )
    : [];
  return paragraphs(
    `Review goal ${goal.id} from your role's point of view; it cannot be landed until you approve. ${what}.`,
    'Give your verdict with the `review` syscall, and then close. Choose `changes` only for a fault that must be mended before landing, and give its file, line and remedy in `notes`. Matters of taste go in the notes of an approval.',
    section('The goal', [goal.text, ...goal.amendments.map((text) => `Amended by the operator: ${text}`)]),
    section('Its acceptance criteria', goal.criteria),
    section('Flagged by the supervisor; judge each', concernsOf(goal, subtasksOf(state, goal.id))),
    section('Held back from the commit, for the operator to decide about', heldLines(goal.held ?? [])),
    section('See that these tests ask as much as before', [rewritesOf(goal) ?? '']),
    section('What the operator told its agents', goal.course.remarks),
    section(`What ${goal.agent} claims, which is not evidence`, [
      quoted(withCaveats(state, goal, goal.closing?.summary ?? '')),
    ]),
    section(
      'Who built what; name one as `builder`',
      builders.map(
        ({ id, title, text, criteria, touched }) =>
          `${id}: ${[headline(title ?? text, 100), ...criteria].join('; ')}${touched.length > 0 ? ` (${headline(touched.join(', '), 200)})` : ''}`,
      ),
    ),
    section(
      `Your role's last review, of ${shortCommit(earlier?.review?.commit ?? '')}`,
      earlier?.review ? [`${earlier.review.verdict}: ${earlier.review.notes}`] : [],
    ),
    section(
      'What the builders say to it',
      fixes.map(({ result }) => result ?? ''),
    ),
  );
}

export function fixText(reviews: Task[]): string {
  return reviews
    .map(
      ({ id, role, review }) =>
        `${role} (${id}) asks for changes to ${shortCommit(review?.commit ?? '')}:\n${review?.notes}`,
    )
    .join('\n\n');
}

function section(title: string, items: string[]): string {
  const lines = items.filter(Boolean);
  return lines.length > 0 ? `## ${title}\n${lines.join('\n')}` : '';
}
