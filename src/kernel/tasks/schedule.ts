import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { agentNamed } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { endTask } from './ending.ts';
import { findTask, subtasksOf } from './queries.ts';

/** Starts the queued tasks that can start, oldest first, and cancels those that never can. */
export function schedule(change: Change): void {
  for (const { id } of change.state.tasks.filter(({ state }) => state === 'queued')) {
    const task = change.task(id);
    if (task.state !== 'queued') continue;
    const unmet = task.dependsOn
      .flatMap((other) => findTask(change.state, other) ?? [])
      .filter(({ state }) => state !== 'done');
    const lost = unmet.find((other) => !isOpen(other));
    if (lost) endTask(change, id, { state: 'cancelled', result: `It depends on ${lost.id}, which is ${lost.state}.` });
    else if (unmet.length === 0 && hasRoom(change, task)) change.emit({ type: 'task.started', task: id });
  }
}

function hasRoom(change: Change, task: Task): boolean {
  const { state, context } = change;
  const started = state.tasks.filter((other) => isOpen(other) && other.state !== 'queued');
  if (writesInSharedFolder(task) && started.some(writesInSharedFolder)) return false;
  // The operator typed this one into a pane, and its turn is already under way.
  if (change.agent(task.agent).activity === 'working') return true;
  return started.filter((other) => holdsSlot(state, other)).length < context.config.maxWorking;
}

function writesInSharedFolder(task: Task): boolean {
  return task.access === 'write' && task.origin === null;
}

/** An agent that waits for others holds no slot, or a full team would wait for itself. */
function holdsSlot(state: State, task: Task): boolean {
  const agent = agentNamed(state, task.agent);
  if (agent.stopped !== null || subtasksOf(state, task.id).some(isOpen)) return false;
  return (
    task.state === 'checking' ||
    !task.briefed ||
    agent.activity !== 'idle' ||
    !state.mail.some(({ from, type }) => from === agent.name && type === 'question')
  );
}
