import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import { MAX_RETURNS } from '../../protocol/limits.ts';
import { reportsToSupervisor, type Task } from '../../protocol/task.ts';
import type { Change } from '../change.ts';
import { openDecision, withdrawForAgent, withdrawPrompts } from '../decisions/open.ts';
import { dutyKind, features } from '../extensions.ts';
import { resultsSeen } from '../goals/reviews.ts';
import { relayTypedPrompt } from '../goals/steering.ts';
import { handOver, news } from '../mail/notices.ts';
import { hasNewOperatorMail, post, tell } from '../mail/post.ts';
import { type ClosingState, owedBy, remindOfQuestions } from '../mail/questions.ts';
import { paragraphs } from '../prose.ts';
import { holdClosing } from '../supervision/breakers.ts';
import { brief } from '../tasks/brief.ts';
import { CLOSING_REMINDER, parseClosing } from '../tasks/closing.ts';
import { endTask, retract } from '../tasks/ending.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { awaited } from '../tasks/waits.ts';

/** Text that a hook adds to the model's context, or null for none. The model treats it as the user's words. */
type HookText = string | null;

/** `typed` is the operator's prompt, if one started the turn. `woken` means that the turn started with no prompt. */
export function turnStarted(change: Change, input: { agent: string; typed: string | null; woken?: boolean }): HookText {
  const agent = beginTurn(change, input.agent);
  if (input.typed !== null) change.emit({ type: 'turn.addressed', agent: agent.name });
  const task = openTaskOf(change.state, agent);
  if (task && input.typed !== null) relayTypedPrompt(change, task, input.typed);
  const text =
    task?.state === 'running' && task.base !== null && !task.briefed ? brief(change, task, input.typed) : null;
  const mail = handOver(change, agent.name, input.woken ? 'wake' : 'turn', text?.length ?? 0);
  return paragraphs(text, mail) || null;
}

/** Marks the agent as working on every tool call, as a user's Stop hook can continue a turn that seemed over. */
export function working(change: Change, input: { agent: string; typed?: boolean }): void {
  // The operator typed in the pane of an agent that was waiting for an answer, so close its question.
  if (input.typed && change.agent(input.agent).activity !== 'working') withdrawForAgent(change, input.agent, 'ask');
  beginTurn(change, input.agent);
}

export function toolsFinished(change: Change, input: { agent: string }): HookText {
  withdrawForAgent(change, input.agent, 'pane');
  resultsSeen(change, input.agent);
  return handOver(change, input.agent, 'tools', 0);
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

/** Ends a turn that was interrupted or hit an API error. This does not close the task or count against the agent. */
export function turnCut(change: Change, input: { agent: string; reason: string; detail: string }): void {
  const agent = change.agent(input.agent);
  if (agent.stopped !== null) return;
  withdrawPrompts(change, agent.name);
  withdrawForAgent(change, agent.name, 'reply');
  change.emit({ type: 'turn.ended', agent: agent.name, background: agent.background });
  if (openTaskOf(change.state, agent) || input.detail)
    awaitOperator(change, agent.name, `${agent.name} ${input.reason}`, input.detail);
}

function beginTurn(change: Change, name: string): Agent {
  const agent = change.agent(name);
  if (agent.activity === 'working') return agent;
  change.emit({ type: 'turn.started', agent: name });
  withdrawForAgent(change, name, 'reply', 'pane');
  const task = openTaskOf(change.state, agent);
  // The agent may change files in this turn, so take back any submission that is being checked.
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
  // If the operator spoke to the agent in this turn, only a new final report closes the task.
  const closed = (closedNow || (stands && !agent.addressed)) && task.review?.verdict !== null && !owed;
  if (!closed && !agent.addressed && task.reminders < MAX_RETURNS) {
    change.emit({ type: 'task.reminded', task: task.id, reminders: task.reminders + 1 });
    if (owed)
      return `[NEXUS] ${task.id} is not done until you have called the \`${owed}\` tool. Call it, then give your final report.`;
    if (task.review?.verdict === null)
      return `[NEXUS] ${task.id} is a review, and has no verdict yet. Give your verdict with the \`review\` tool, then your final report.`;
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

/** Stores the final report in `message`, if any. Mails its warnings and advice to the task's dispatcher at once. */
function recordClosing(change: Change, task: Task, message: string, tree: string): boolean {
  const parsed = parseClosing(message);
  if (!parsed) return false;
  const before = task.closing;
  // Keep the earlier summary if the agent repeats only the headings, as it may after a reminder.
  const closing = { ...parsed, summary: parsed.summary || (before?.summary ?? ''), tree };
  const doubts = features().flatMap(({ caveats }) => caveats?.doubts(change.state, task) ?? []);
  change.emit({ type: 'task.closed', task: task.id, role: task.role, closing, ...(doubts.length > 0 && { doubts }) });
  const { flag, recommendation } = closing.signals;
  const news = [
    flag && flag !== before?.signals.flag && `Flag on ${task.id}: ${flag}`,
    recommendation &&
      recommendation !== before?.signals.recommendation &&
      `Recommendation on ${task.id}: ${recommendation}`,
  ].filter(Boolean);
  // Mail about the supervisor's own tasks goes to the operator, because the supervisor reads no mail. Send nothing if
  // the agent that dispatched the task no longer exists.
  const to = reportsToSupervisor(task) ? OPERATOR : task.dispatcher;
  const listening = to === OPERATOR || change.state.agents.some(({ name }) => name === to);
  if (news.length > 0 && listening) post(change, { from: task.agent, to, type: 'info', text: news.join('\n\n') });
  return true;
}
