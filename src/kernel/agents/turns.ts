import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { MAX_RETURNS } from '../../protocol/limits.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw, withdrawPrompts } from '../decisions/open.ts';
import { handOver } from '../mail/notices.ts';
import { chaseQuestions } from '../mail/questions.ts';
import { brief } from '../tasks/brief.ts';
import { CLOSING_REMINDER } from '../tasks/closing.ts';
import { endTask } from '../tasks/ending.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { recordClosing } from '../tasks/signals.ts';
import { awaited } from './status.ts';

/** What a hook tells the model, with the user's authority. Null lets it go on, or stop, undisturbed. */
export type HookText = string | null;

/** `typed` is the operator's own prompt, if that is what began the turn. */
export function turnStarted(change: Change, input: { agent: string; typed: string | null }): HookText {
  const agent = beginTurn(change, input.agent);
  if (input.typed !== null) change.emit({ type: 'turn.addressed', agent: agent.name });
  const task = openTaskOf(change.state, agent);
  const text =
    task?.state === 'running' && task.base !== null && !task.briefed ? brief(change, task, input.typed) : null;
  return [text, handOver(change, agent.name, 'turn', text?.length ?? 0)].filter(Boolean).join('\n\n') || null;
}

/** A turn is under way, as a tool call shows even of one that the user's own Stop hook has prolonged. */
export function working(change: Change, input: { agent: string }): void {
  beginTurn(change, input.agent);
}

export function toolsFinished(change: Change, input: { agent: string }): HookText {
  withdraw(change, (decision) => decision.agent === input.agent && decision.subject.type === 'pane');
  return handOver(change, input.agent, 'tools', 0);
}

export type TurnEnd = {
  agent: string;
  /** Its last message. */
  text: string;
  /** Its files now. Null if it has no task. */
  tree: string | null;
  background: boolean;
};

/** The agent wants to stop. Gives the text that sends it back, if it may not. */
export function turnEnded(change: Change, end: TurnEnd): HookText {
  if (change.agent(end.agent).stopped !== null) return null;
  beginTurn(change, end.agent);
  const task = openTaskOf(change.state, change.agent(end.agent));
  const due = task?.state === 'running' && task.briefed && end.tree !== null;
  const closedNow = due && recordClosing(change, task, end.text, end.tree ?? '');
  const sentBack =
    handOver(change, end.agent, 'turn', 0) ??
    chaseQuestions(change, end.agent, end.text) ??
    (due ? settleTurn(change, change.task(task.id), end, closedNow) : null);
  if (sentBack === null) change.emit({ type: 'turn.ended', agent: end.agent, background: end.background });
  return sentBack;
}

/** The turn was interrupted, or the API failed. That is neither a closing nor a fault of the agent's. */
export function turnCut(change: Change, input: { agent: string; reason: string; detail: string }): void {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return;
  withdrawPrompts(change, agent.name);
  change.emit({ type: 'turn.ended', agent: agent.name, background: agent.background });
  if (openTaskOf(change.state, agent) || input.detail)
    awaitOperator(change, agent.name, `${agent.name} ${input.reason}`, input.detail);
}

function beginTurn(change: Change, name: string): Agent {
  const agent = change.agent(name);
  if (agent.activity === 'working') return agent;
  change.emit({ type: 'turn.started', agent: name });
  withdraw(change, ({ agent, subject }) => agent === name && (subject.type === 'reply' || subject.type === 'pane'));
  const task = openTaskOf(change.state, agent);
  // It may change files now, so what is being checked is no longer its last word.
  if (task?.state === 'checking' && !task.submission?.merge)
    change.emit({ type: 'task.reopened', task: task.id, state: 'running' });
  return change.agent(name);
}

function settleTurn(change: Change, task: Task, end: TurnEnd, closedNow: boolean): HookText {
  const agent = change.agent(end.agent);
  const stands = task.closing?.tree === end.tree;
  const { subtasks, questions, operator } = awaited(change.state, agent);
  if (subtasks.length > 0 || operator || (questions.length > 0 && !closedNow)) return excuse(change, task);
  if (end.background) return closedNow ? closedTooSoon(change, task, end) : excuse(change, task);
  // An earlier closing does not speak for a turn in which the operator stepped in.
  if (closedNow || (stands && !agent.addressed)) {
    change.emit({ type: 'task.submitted', task: task.id, submission: change.state.seq + 1 });
    return null;
  }
  if (agent.addressed) {
    awaitOperator(change, agent.name, `${agent.name} waits for you`, end.text);
    return excuse(change, task);
  }
  if (task.reminders < MAX_RETURNS) {
    change.emit({ type: 'task.reminded', task: task.id, reminders: task.reminders + 1 });
    return `[NEXUS] ${task.closing ? 'Files have changed since your closing' : `Task ${task.id} is still open`}. ${CLOSING_REMINDER}`;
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

function awaitOperator(change: Change, agent: string, text: string, detail: string): void {
  // Words of theirs that are already on the way are the reply.
  if (
    change.state.mail.some(
      ({ to, from, state, notices }) => to === agent && from === OPERATOR && state === 'queued' && notices === 0,
    )
  )
    return;
  openDecision(change, { subject: { type: 'reply' }, agent, text: `${text}.`, detail, options: ['continue'] });
}
