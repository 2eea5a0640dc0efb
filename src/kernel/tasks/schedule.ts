import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { agentNamed } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { isWaitedOn } from '../mail/queries.ts';
import { bounceQuestion } from '../mail/questions.ts';
import { endTask } from './ending.ts';
import { dependenciesOf, lostDependency, subtasksOf } from './queries.ts';

/** Starts the queued tasks that can start, oldest first, and cancels those that never can. */
export function schedule(change: Change): void {
  for (const { id } of change.state.tasks.filter(({ state }) => state === 'queued')) {
    const task = change.task(id);
    if (task.state !== 'queued') continue;
    const lost = lostDependency(change.state, task);
    const ahead = taskAhead(change.state, task);
    if (lost) endTask(change, id, { state: 'cancelled', result: `It depends on ${lost.id}, which is ${lost.state}.` });
    else if (ahead) bounceQuestions(change, task, ahead);
    else if (hasRoom(change, task)) change.emit({ type: 'task.started', task: id });
  }
}

/** A task that must end before this one starts: a dependency, or the writer whose turn it is in a shared folder. */
function taskAhead(state: State, task: Task): Task | undefined {
  const writer = writesInSharedFolder(task) ? startedTasks(state).find(writesInSharedFolder) : undefined;
  return dependenciesOf(state, task).find(isOpen) ?? writer;
}

/** An asker sleeps until the answer comes, and it may be the very agent that this task is waiting for. */
function bounceQuestions(change: Change, task: Task, ahead: Task): void {
  for (const question of change.state.mail.filter(({ to, from }) => to === task.agent && from !== OPERATOR)) {
    if (isWaitedOn(change.state, question))
      bounceQuestion(
        change,
        question,
        `${task.agent} does not start until ${ahead.id} has ended, so it cannot answer.`,
      );
  }
}

function hasRoom(change: Change, task: Task): boolean {
  const { state, context } = change;
  // A writer that was killed writes on until its process has gone.
  const lingers = ({ access, workspace, stopped, process }: Agent): boolean =>
    access === 'write' && workspace?.shared === true && stopped !== null && process !== null;
  if (writesInSharedFolder(task) && state.agents.some(lingers)) return false;
  // The operator typed this one into a pane, and its turn is already under way.
  if (change.agent(task.agent).activity === 'working') return true;
  return startedTasks(state).filter((other) => holdsSlot(state, other)).length < context.config.maxWorking;
}

function startedTasks(state: State): Task[] {
  return state.tasks.filter((task) => isOpen(task) && task.state !== 'queued');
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
