import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { features } from '../extensions.ts';
/** What a task's agent wrote, after any warning that a feature has about it. */
export function withCaveats(state: State, task: Task, text: string): string {
  return features().reduce((marked, { caveats }) => caveats?.onResult(state, task, marked) ?? marked, text);
}

/** The same for what an agent says while it is still at work. */
export function withSendersCaveats(state: State, agent: string, text: string): string {
  return features().reduce((marked, { caveats }) => caveats?.onMessage(state, agent, marked) ?? marked, text);
}

/** A gate's review as its builder is to read it. */
export function withMarkedNotes(state: State, task: Task): Task {
  return { ...task, review: task.review && { ...task.review, notes: withCaveats(state, task, task.review.notes) } };
}
