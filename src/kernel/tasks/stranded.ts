import { OPERATOR } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';
import { endTask } from './ending.ts';
import { dependenciesOf, findTask, lostDependency } from './queries.ts';

/** It waits, at first or second hand, for a task that has failed or was cancelled. */
export function isStranded(state: State, task: Task): boolean {
  return (
    task.state === 'queued' &&
    (lostDependency(state, task) !== undefined || dependenciesOf(state, task).some((other) => isStranded(state, other)))
  );
}

/** A task whose dependency is lost stays queued, and its dispatcher is told once, to retry, reassign or cancel. */
export function reportStranded(change: Change): void {
  for (const { id } of change.state.tasks.filter(({ state }) => state === 'queued')) {
    const task = change.task(id);
    const lost = task.state === 'queued' ? lostDependency(change.state, task) : undefined;
    const parent = findTask(change.state, task.parent);
    // Once its dispatcher has closed or gone, nobody will mend it.
    if (lost && parent && parent.state !== 'running' && parent.state !== 'queued') {
      endTask(change, id, {
        state: 'cancelled',
        result: `It depends on ${lost.id}, which is ${lost.state}.`,
        quiet: isOpen(parent),
      });
    } else if ((lost?.id ?? null) !== task.strandedBy) {
      change.emit({ type: 'task.stranded', task: id, by: lost?.id ?? null });
      withdraw(change, (decision) => decision.task === id && decision.subject.type === 'stranded');
      if (lost) report(change, task, lost);
    }
  }
}

function report(change: Change, task: Task, lost: Task): void {
  const cause = `${task.id} (${task.agent}) cannot start: it depends on ${lost.id}, which is ${lost.state}.`;
  if (task.dispatcher !== OPERATOR) {
    tell(
      change,
      task.dispatcher,
      `${cause} Retry with \`revive ${lost.agent}\`, give ${lost.id} to a new agent with \`reassign\`, or \`cancel\` ${task.id}. It is cancelled if you close.`,
    );
    return;
  }
  const detail = `"retry" revives ${lost.agent}. \`nexus-tui reassign ${lost.id}\` gives it to a new agent.`;
  openDecision(change, {
    subject: { type: 'stranded' },
    agent: null,
    task: task.id,
    text: cause,
    detail,
    options: ['retry', 'cancel'],
  });
}
