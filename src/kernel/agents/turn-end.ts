import { OPERATOR } from '../../protocol/agent.ts';
import { MAX_RETURNS } from '../../protocol/limits.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { openDecision } from '../decisions/open.ts';
import { dutyKind } from '../extensions.ts';
import { chaseQuestions, type Footing, owedBy } from '../mail/questions.ts';
import { holdClosing } from '../supervision/unanswered.ts';
import { CLOSING_REMINDER } from '../tasks/closing.ts';
import { endTask } from '../tasks/ending.ts';
import { awaited } from '../tasks/waits.ts';
import type { HookText, TurnEnd } from './turns.ts';

/** What the end of a turn means for its task. Gives the text that sends the agent back, if it may not stop. */
export function settleTask(change: Change, task: Task, end: TurnEnd, closedNow: boolean): HookText {
  const reminder = chaseQuestions(change, end.agent, end.text, footingOf(change, task, end, closedNow));
  if (reminder) return reminder;
  const owed = owedBy(change.state, end.agent);
  if (owed.length === 0) return settleTurn(change, task, end, closedNow);
  if (end.stage !== 'tentative') holdClosing(change, end.agent, owed, end.text);
  return null;
}

/** An earlier closing that still stands closes the task too, unless the agent has stopped only to wait. */
function footingOf(change: Change, task: Task, end: TurnEnd, closedNow: boolean): Footing {
  const agent = change.agent(end.agent);
  const { subtasks, questions, others } = awaited(change.state, agent);
  const waits = agent.addressed || end.background || [...subtasks, ...questions, ...others].length > 0;
  return closedNow || (task.closing?.tree === end.tree && !waits) ? 'closing' : 'open';
}

function settleTurn(change: Change, task: Task, end: TurnEnd, closedNow: boolean): HookText {
  const agent = change.agent(end.agent);
  const stands = task.closing?.tree === end.tree;
  const { subtasks, questions, others, operator } = awaited(change.state, agent);
  // The notes of a restart wake it.
  const restarts = Boolean(agent.restart?.notes.length);
  if (subtasks.length > 0 || others.length > 0 || operator || ((questions.length > 0 || restarts) && !closedNow))
    return excuse(change, task);
  if (end.background) return closedNow ? closedTooSoon(change, task, end) : excuse(change, task);
  const owed = dutyKind(task)?.owes?.(change.state, task);
  // An earlier closing does not speak for a turn in which the operator stepped in.
  const closed = (closedNow || (stands && !agent.addressed)) && task.review?.verdict !== null && !owed;
  if (!closed && !agent.addressed && task.reminders < MAX_RETURNS) {
    change.emit({ type: 'task.reminded', task: task.id, reminders: task.reminders + 1 });
    if (owed) return `[NEXUS] ${task.id} is not done until you have called the \`${owed}\` syscall. Do so, then close.`;
    if (task.review?.verdict === null)
      return `[NEXUS] ${task.id} is a review, and has no verdict yet. Give it with the \`review\` syscall, then close.`;
    return `[NEXUS] ${task.closing ? 'Files have changed since your closing' : `Task ${task.id} is still open`}. ${CLOSING_REMINDER}`;
  }
  if (end.stage === 'tentative') return null;
  if (closed) {
    change.emit({ type: 'task.submitted', task: task.id, submission: change.state.seq + 1 });
    return null;
  }
  if (agent.addressed) {
    awaitOperator(change, agent.name, `${agent.name} waits for you`, end.text);
    return excuse(change, task);
  }
  endTask(change, task.id, {
    state: 'failed',
    result: `${agent.name} stopped without a closing. Its last message was:\n\n${end.text}`,
  });
  return null;
}

/** A job that still runs may still change files. It may also be a server that never ends, so nobody just waits for it. */
function closedTooSoon(change: Change, task: Task, end: TurnEnd): HookText {
  if (task.reminders === 0) {
    change.emit({ type: 'task.reminded', task: task.id, reminders: 1 });
    return `[NEXUS] Task ${task.id} cannot be checked while your background job runs. Stop the job if you no longer need it, or end your turn to wait for it.`;
  }
  awaitOperator(change, end.agent, `${end.agent} has closed ${task.id}, but its background job still runs`, end.text);
  return null;
}

function excuse(change: Change, task: Task): null {
  if (task.reminders > 0) change.emit({ type: 'task.reminded', task: task.id, reminders: 0 });
  return null;
}

export function awaitOperator(change: Change, agent: string, text: string, detail: string): void {
  // Words of theirs that are already on the way are the reply.
  if (
    change.state.mail.some(
      ({ to, from, state, notices }) => to === agent && from === OPERATOR && state === 'queued' && notices === 0,
    )
  )
    return;
  openDecision(change, { subject: { type: 'reply' }, agent, text: `${text}.`, detail, options: ['continue'] });
}
