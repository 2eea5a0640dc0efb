import { OPERATOR } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { revive } from '../agents/control.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';
import { isCutOff } from '../teams.ts';
import { endTask } from './ending.ts';
import { findTask, lostDependency, openTasks } from './queries.ts';
import { holdOf } from './waits.ts';

/** A task whose dependency is lost stays queued, and its dispatcher is told once, to retry, reassign or cancel. */
export function reportStranded(change: Change): void {
  for (const { id } of openTasks(change.state).filter(({ state }) => state === 'queued')) {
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

/** A killed agent's workers go on, but for those that could start only with it: nobody is asked to release them. */
export function cancelOrphans(change: Change): void {
  for (const { id, goal, parent } of openTasks(change.state).filter((task) => task.state === 'queued' && task.parent)) {
    const above = change.task(goal);
    if (isOpen(above) || !isOpen(change.task(id))) continue;
    if (findTask(change.state, parent)?.base === null || holdOf(change.state, change.task(id)))
      endTask(change, id, {
        state: 'cancelled',
        result: `It had not started, and its goal ${goal} is ${above.state}.`,
      });
  }
}

export function retryDependency(change: Change, id: string): void {
  const lost = change.task(change.task(id).strandedBy ?? '');
  const { name, task, stopped } = change.agent(lost.agent);
  if (task !== lost.id || stopped === null)
    throw new Refusal(
      'agent-moved-on',
      `${name} has moved on from ${lost.id}. \`nexus-tui reassign ${lost.id}\` gives it to a new agent.`,
    );
  // It would fail again at once, and nobody would be asked a second time.
  if (isCutOff(change.state, change.agent(name)))
    throw new Refusal(
      'link-ended',
      `${lost.id} went to a team that is no longer linked. \`nexus-tui link\` it again, or answer cancel.`,
    );
  revive(change, { agent: name });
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
