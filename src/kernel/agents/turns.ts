import type { Agent } from '../../protocol/agent.ts';
import { MAX_RETURNS } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { openDecision, withdrawForAgent, withdrawPrompts } from '../decisions/open.ts';
import { dutyKind, features } from '../extensions.ts';
import { resultsSeen } from '../goals/reviews.ts';
import { updateGoalSettings } from '../goals/settings.ts';
import { relayTypedPrompt } from '../goals/steering.ts';
import { type Attachment, attached } from '../mail/inbox.ts';
import { mailForHook, news, wakeFor } from '../mail/notices.ts';
import { goesByHook, hasNewOperatorMail, tell } from '../mail/post.ts';
import { bounceQuestion, type ClosingState, owedBy, questionList, remindOfQuestions } from '../mail/questions.ts';
import { paragraphs } from '../prose.ts';
import { holdClosing } from '../supervision/breakers.ts';
import { brief } from '../tasks/brief.ts';
import { CLOSING_REMINDER, NO_SIGNALS, parseClosing, submit } from '../tasks/closing.ts';
import { endTask, retract } from '../tasks/ending.ts';
import { passOnSignals } from '../tasks/flags.ts';
import { openTaskOf, openTasks } from '../tasks/queries.ts';
import { awaited, waitsOnOthers } from '../tasks/waits.ts';
import { haltOf } from './halt.ts';

/** Text that a hook adds to the model's context, or null for none. The model treats it as the user's words. */
type HookText = string | null;

type TurnStart = {
  agent: string;
  /** The operator's prompt, if one started the turn. */
  typed: string | null;
  /** The turn started with no prompt. */
  woken?: boolean;
  attachment?: Omit<Attachment, 'text'>;
};

export function turnStarted(change: Change, input: TurnStart): HookText {
  const agent = beginTurn(change, input.agent);
  if (input.typed !== null) change.emit({ type: 'turn.addressed', agent: agent.name });
  const task = openTaskOf(change.state, agent);
  if (task && input.typed !== null) relayTypedPrompt(change, task, input.typed);
  const text =
    task?.state === 'running' && task.base !== null && !task.briefed ? brief(change, task, input.typed) : null;
  const told = paragraphs(text, input.attachment && attached(change, agent.name, input.attachment));
  return paragraphs(told, mailForHook(change, agent.name, input.woken ? 'wake' : 'turn', told.length)) || null;
}

/** Marks the agent as working on every tool call, as a user's Stop hook can continue a turn that seemed over. */
export function working(change: Change, input: { agent: string; typed?: boolean }): void {
  // The operator typed in the pane of an agent that was waiting for an answer, so close its question.
  if (input.typed && change.agent(input.agent).activity !== 'working') withdrawForAgent(change, input.agent, 'ask');
  beginTurn(change, input.agent);
}

/** Runs before the model request that follows tool calls. A review that has its verdict ends here, without that request. */
export function toolsFinished(change: Change, input: { agent: string }): HookText {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return null;
  if (agent.waiting) beginTurn(change, agent.name);
  withdrawForAgent(change, agent.name, 'pane');
  resultsSeen(change, agent.name);
  const task = openTaskOf(change.state, agent);
  const isFree = !hasNewOperatorMail(change.state, agent.name) && !waitsOnOthers(change.state, agent);
  if (task?.state !== 'running' || !task.review?.verdict || !isFree || owedBy(change.state, agent.name).length > 0)
    return mailForHook(change, agent.name, 'tools', 0);
  submit(change, task, { summary: task.review.notes, signals: NO_SIGNALS, tree: task.base ?? '' });
  change.emit({ type: 'turn.ended', agent: agent.name, background: false });
  return null;
}

/** Makes the caller idle, as the end of a turn does, but inside its call of `wait`. */
export function beginWait(change: Change, _input: null): void {
  const { name, background } = change.agent(change.context.caller);
  const owed = owedBy(change.state, name).filter(({ state }) => state !== 'queued');
  if (owed.length > 0)
    throw new Refusal(
      'question-unanswered',
      `Answer ${questionList(owed)} with \`send\` and \`replyTo\` before you wait.`,
    );
  change.emit({ type: 'turn.ended', agent: name, background, waiting: true });
}

/** Whether an agent's call of `wait` should return. */
export function hasWaited(state: State, agent: Agent): boolean {
  if (!agent.waiting || wakeFor(state, agent) !== null) return true;
  const isHeld = agent.stopped !== null || agent.paused || agent.restart !== null || haltOf(state, agent) !== null;
  return !isHeld && !waitsOnOthers(state, agent) && news(state, agent.name).length === 0;
}

export type TurnEnd = {
  agent: string;
  text: string;
  /** The git tree id of the agent's files. Null if the agent has no task. */
  tree: string | null;
  background: boolean;
  /**
   * For engines that report a turn's end twice. At `tentative` the agent can be sent back, but the user's hooks may
   * still extend the turn, so nothing is concluded. At `final` only mail can reach the agent.
   */
  stage?: 'tentative' | 'final';
  /** The engine can attach mail to a prompt, so a new turn costs a request less than a notice of that mail would. */
  attaches?: boolean;
};

/** Handles an agent's attempt to end its turn. Returns a reminder if the agent must keep working. */
export function turnEnded(change: Change, end: TurnEnd): HookText {
  if (change.agent(end.agent).stopped !== null) return null;
  beginTurn(change, end.agent);
  const task = openTaskOf(change.state, change.agent(end.agent));
  const due = task?.state === 'running' && task.briefed && end.tree !== null;
  const closedNow = due && (isRecorded(task, end) || recordClosing(change, task, end.text, end.tree ?? ''));
  const settle = (): HookText =>
    due
      ? settleTask(change, change.task(task.id), end, closedNow)
      : remindOfQuestions(change, end.agent, end.text, 'no task');
  const waiting = news(change.state, end.agent);
  const isWokenNext = end.attaches && waiting.length > 0 && !waiting.some(goesByHook);
  if (isWokenNext && end.stage === 'tentative') return null;
  if (isWokenNext || end.stage === 'final') {
    const sentBack = waiting.length > 0 ? null : settle();
    if (sentBack) tell(change, end.agent, sentBack);
  } else {
    const sentBack = mailForHook(change, end.agent, 'stop', 0) ?? settle();
    if (sentBack || end.stage === 'tentative') return sentBack;
  }
  change.emit({ type: 'turn.ended', agent: end.agent, background: end.background });
  return null;
}

/** Ends a turn that was interrupted or hit an API error. This does not close the task or count against the agent. */
export function turnCut(change: Change, input: { agent: string; reason: string; detail: string }): void {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return;
  withdrawPrompts(change, agent.name);
  withdrawForAgent(change, agent.name, 'reply');
  change.emit({ type: 'turn.ended', agent: agent.name, background: agent.background });
  if (openTaskOf(change.state, agent) || input.detail)
    awaitOperator(change, agent.name, `${agent.name} ${input.reason}`, input.detail);
  // Nothing will give it another turn in which to answer, so the asker's task would never go on.
  else
    for (const question of owedBy(change.state, agent.name))
      if (question.state !== 'queued' && openTasks(change.state).some((task) => task.agent === question.from))
        bounceQuestion(change, question, `${agent.name} ${input.reason} before it answered.`);
}

function beginTurn(change: Change, name: string): Agent {
  const agent = change.agent(name);
  if (agent.activity === 'working') return agent;
  change.emit({ type: 'turn.started', agent: name });
  withdrawForAgent(change, name, 'reply', 'pane');
  const task = openTaskOf(change.state, agent);
  // The agent may change files in this turn, so take back any submission that is being checked.
  if (task) retract(change, task);
  if (task?.course?.fixing) updateGoalSettings(change, task.id, { fixing: null });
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

function settleTask(change: Change, task: Task, end: TurnEnd, closedNow: boolean): HookText {
  const reminder = remindOfQuestions(change, end.agent, end.text, closingStateOf(change, task, end, closedNow));
  if (reminder) return reminder;
  const owed = owedBy(change.state, end.agent);
  if (owed.length === 0) return settleTurn(change, task, end, closedNow);
  if (end.stage !== 'tentative') holdClosing(change, end.agent, owed, end.text);
  return null;
}

/** Returns `closing` if the agent gave its final report in this turn, or gave it earlier and changed nothing since. */
function closingStateOf(change: Change, task: Task, end: TurnEnd, closedNow: boolean): ClosingState {
  const agent = change.agent(end.agent);
  const { subtasks, questions, others } = awaited(change.state, agent);
  const waits = agent.addressed || end.background || [...subtasks, ...questions, ...others].length > 0;
  return closedNow || (task.closing?.tree === end.tree && !waits) ? 'closing' : 'open';
}

function settleTurn(change: Change, task: Task, end: TurnEnd, closedNow: boolean): HookText {
  const agent = change.agent(end.agent);
  const stands = task.closing?.tree === end.tree;
  const { subtasks, questions, others, operator } = awaited(change.state, agent);
  // A pending restart that brings mail will wake the agent, so treat the agent as waiting.
  const restarts = Boolean(agent.restart?.notes.length);
  if (subtasks.length > 0 || others.length > 0 || operator || ((questions.length > 0 || restarts) && !closedNow))
    return resetReminders(change, task);
  if (end.background) return closedNow ? closedTooSoon(change, task, end) : resetReminders(change, task);
  const owed = dutyKind(task)?.owes?.(change.state, task);
  // An answer to a question needs no headings, and a review's verdict has its report in its notes.
  const plain = task.review?.verdict
    ? task.review.notes
    : task.course?.question && task.returns === 0 && end.text.trim();
  if (plain && !closedNow && (!stands || agent.addressed)) {
    if (end.stage !== 'tentative') submit(change, task, { summary: plain, signals: NO_SIGNALS, tree: end.tree ?? '' });
    return null;
  }
  // If the operator spoke to the agent in this turn, only a new final report closes the task.
  const closed = (closedNow || (stands && !agent.addressed)) && task.review?.verdict !== null && !owed;
  if (!closed && !agent.addressed && task.reminders < MAX_RETURNS) {
    change.emit({ type: 'task.reminded', task: task.id, reminders: task.reminders + 1 });
    if (owed)
      return `[NEXUS] ${task.id} is not done until you have called the \`${owed}\` tool. Call it, then give your final report.`;
    if (task.review?.verdict === null)
      return `[NEXUS] ${task.id} is a review, and has no verdict yet. Give it with the \`review\` tool.`;
    return `[NEXUS] ${task.closing ? 'Files have changed since your closing' : `Task ${task.id} is still open`}. ${CLOSING_REMINDER}`;
  }
  if (end.stage === 'tentative') return null;
  if (closed) {
    change.emit({ type: 'task.submitted', task: task.id, submission: change.state.seq + 1 });
    return null;
  }
  if (agent.addressed) {
    awaitOperator(change, agent.name, `${agent.name} waits for you`, end.text);
    return resetReminders(change, task);
  }
  const missing = owed ? `calling \`${owed}\`` : task.review?.verdict === null ? 'a verdict' : 'a closing';
  endTask(change, task.id, {
    state: 'failed',
    result: `${agent.name} stopped without ${missing}. Its last message was:\n\n${end.text}`,
  });
  return null;
}

/** Delays a task's check while a background job may change files. Reminds the agent once, then asks the operator. */
function closedTooSoon(change: Change, task: Task, end: TurnEnd): HookText {
  if (task.reminders === 0) {
    change.emit({ type: 'task.reminded', task: task.id, reminders: 1 });
    return `[NEXUS] Task ${task.id} cannot be checked while your background job runs. Stop the job if you no longer need it, or end your turn to wait for it.`;
  }
  awaitOperator(change, end.agent, `${end.agent} has closed ${task.id}, but its background job still runs`, end.text);
  return null;
}

function resetReminders(change: Change, task: Task): null {
  if (task.reminders > 0) change.emit({ type: 'task.reminded', task: task.id, reminders: 0 });
  return null;
}

function awaitOperator(change: Change, agent: string, text: string, detail: string): void {
  if (hasNewOperatorMail(change.state, agent)) return;
  openDecision(change, { subject: { type: 'reply' }, agent, text: `${text}.`, detail, options: ['continue'] });
}

/** Stores the final report in `message`, if any. Its warnings and advice reach the dispatcher by the time the result does. */
function recordClosing(change: Change, task: Task, message: string, tree: string): boolean {
  const parsed = parseClosing(message);
  if (!parsed) return false;
  const before = task.closing;
  // Keep the earlier summary if the agent repeats only the headings, as it may after a reminder.
  const closing = { ...parsed, summary: parsed.summary || (before?.summary ?? ''), tree };
  const doubts = features().flatMap(({ caveats }) => caveats?.doubts(change.state, task) ?? []);
  change.emit({ type: 'task.closed', task: task.id, role: task.role, closing, ...(doubts.length > 0 && { doubts }) });
  passOnSignals(change, task, closing.signals, before?.signals);
  return true;
}
