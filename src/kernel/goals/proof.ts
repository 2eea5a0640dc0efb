import type { Gate } from '../../protocol/goal.ts';
import { type NamedTest, PROOF_GATE, type Proof, testTitle, unproven } from '../../protocol/proof.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { subtasksOf } from '../tasks/queries.ts';
import type { SubmissionStep } from '../tasks/steps.ts';
import type { Goal } from './settings.ts';

/** The proof of the commit that a goal has submitted, or has ended with. */
export function proofOf({ proof, submission, commit }: Task): Proof | undefined {
  if (!submission && proof?.reappliedAs === commit) return proof;
  return proof?.commit === (submission ? submission.commit : commit) ? proof : undefined;
}

/** Whether a goal has passed its check, and its proof is still to be gathered. `step` is its submission's next step. */
export function awaitsProof(task: Task, step: SubmissionStep): boolean {
  return step.type === 'accepted' && step.verification === 'passed' && isProvable(task) && !proofOf(task);
}

/** Whether a goal's proof is being gathered while it is reviewed. */
export function isProving(goal: Task): boolean {
  return isProvable(goal) && goal.submission?.results.at(-1)?.passed === true && !proofOf(goal);
}

function isProvable({ parent, origin, branch }: Task): boolean {
  return !parent && origin !== null && branch !== null;
}

export function proofOrNone(goal: Task): Proof {
  return proofOf(goal) ?? unproven(goal.submission?.commit ?? goal.commit ?? '', 'not-gathered');
}

/** The gate that `"proof": "required"` adds to a goal that changes files. */
export function proofGate(goal: Goal): Gate[] {
  if (
    goal.course.proof !== 'required' ||
    goal.submission?.files.length === 0 ||
    (goal.state === 'done' && !goal.commit)
  )
    return [];
  const isPassed = goal.state === 'done' || proofOrNone(goal).verdict !== 'unproven';
  const state = goal.course.waived.includes(PROOF_GATE)
    ? 'waived'
    : isPassed
      ? 'passed'
      : isProving(goal)
        ? 'reviewing'
        : 'open';
  return [{ name: PROOF_GATE, type: 'proof', state }];
}

/** With more broken tests than this, naming a test's file accepts the test. */
export const MAX_ACCEPTED_BY_NAME = 20;

/** The old tests that a goal breaks, and that neither `notes` nor an approval of the same commit names. */
export function unacceptedTests(
  state: State,
  goal: Task,
  notes = '',
  subtasks = subtasksOf(state, goal.id),
): NamedTest[] {
  const { broken = [], commit } = proofOf(goal) ?? {};
  if (broken.length === 0) return [];
  const approvals = subtasks.flatMap(({ review }) =>
    review?.verdict === 'approve' && review.commit === commit ? review.notes : [],
  );
  const normal = (text: string): string =>
    ` ${text
      .replace(/[^\p{L}\p{N}_]+/gu, ' ')
      .trim()
      .toLowerCase()} `;
  const said = normal([notes, ...approvals].join('\n'));
  const isNamed = ({ name, file }: NamedTest): boolean =>
    [name, name === file ? '' : testTitle(name), broken.length > MAX_ACCEPTED_BY_NAME ? file : ''].some(
      (each) =>
        each && (normal(each).trim() ? said.includes(normal(each)) : [notes, ...approvals].join().includes(each)),
    );
  return broken.filter((test) => !isNamed(test));
}
