import type { Agent } from '../../protocol/agent.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { withdraw, withdrawPrompts } from '../decisions/open.ts';
import { overheard } from '../goals/steering.ts';
import { handOver, news } from '../mail/notices.ts';
import { tell } from '../mail/post.ts';
import { chaseQuestions } from '../mail/questions.ts';
import { paragraphs } from '../prose.ts';
import { brief } from '../tasks/brief.ts';
import { parseClosing } from '../tasks/closing.ts';
import { retract } from '../tasks/ending.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { recordClosing } from '../tasks/signals.ts';
import { awaitOperator, settleTask } from './turn-end.ts';

/** What a hook tells the model, with the user's authority. Null lets it go on, or stop, undisturbed. */
export type HookText = string | null;

/** `typed` is the operator's own prompt, if that is what began the turn. `woken` says that no prompt did. */
export function turnStarted(change: Change, input: { agent: string; typed: string | null; woken?: boolean }): HookText {
  const agent = beginTurn(change, input.agent);
  if (input.typed !== null) change.emit({ type: 'turn.addressed', agent: agent.name });
  const task = openTaskOf(change.state, agent);
  if (task && input.typed !== null) overheard(change, task, input.typed);
  const text =
    task?.state === 'running' && task.base !== null && !task.briefed ? brief(change, task, input.typed) : null;
  const mail = handOver(change, agent.name, input.woken ? 'wake' : 'turn', text?.length ?? 0);
  return paragraphs(text, mail) || null;
}

/** A turn is under way, as a tool call shows even of one that the user's own Stop hook has prolonged. */
export function working(change: Change, input: { agent: string; typed?: boolean }): void {
  // It had stopped to wait for an answer, and the operator has typed one in its pane.
  if (input.typed && change.agent(input.agent).activity !== 'working')
    withdraw(change, ({ agent, subject }) => agent === input.agent && subject.type === 'ask');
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
  /**
   * Set when an end is reported in two parts. At `tentative` the agent can be sent back, but the user's own hooks may
   * yet prolong the turn, so nothing is concluded. At `final` the turn is over, and only mail can reach the agent.
   */
  stage?: 'tentative' | 'final';
};

/** The agent wants to stop. Gives the text that sends it back, if it may not. */
export function turnEnded(change: Change, end: TurnEnd): HookText {
  if (change.agent(end.agent).stopped !== null) return null;
  beginTurn(change, end.agent);
  const task = openTaskOf(change.state, change.agent(end.agent));
  const due = task?.state === 'running' && task.briefed && end.tree !== null;
  const closedNow = due && (isRecorded(task, end) || recordClosing(change, task, end.text, end.tree ?? ''));
  const settle = (): HookText =>
    due
      ? settleTask(change, change.task(task.id), end, closedNow)
      : chaseQuestions(change, end.agent, end.text, 'no task');
  if (end.stage === 'final') {
    const sentBack = news(change.state, end.agent).length > 0 ? null : settle();
    if (sentBack) tell(change, end.agent, sentBack);
  } else {
    const sentBack = handOver(change, end.agent, 'turn', 0) ?? settle();
    if (sentBack || end.stage === 'tentative') return sentBack;
  }
  change.emit({ type: 'turn.ended', agent: end.agent, background: end.background });
  return null;
}

/** The turn was interrupted, or the API failed. That is neither a closing nor a fault of the agent's. */
export function turnCut(change: Change, input: { agent: string; reason: string; detail: string }): void {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return;
  withdrawPrompts(change, agent.name);
  withdraw(change, (decision) => decision.agent === agent.name && decision.subject.type === 'reply');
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
  if (task) retract(change, task);
  return change.agent(name);
}

function isRecorded({ closing }: Task, end: TurnEnd): boolean {
  const parsed = parseClosing(end.text);
  if (!parsed || closing?.tree !== end.tree) return false;
  return (
    closing.commitMessage === parsed.commitMessage &&
    [closing.summary, ''].includes(parsed.summary) &&
    JSON.stringify(parsed.signals) === JSON.stringify(closing.signals)
  );
}
