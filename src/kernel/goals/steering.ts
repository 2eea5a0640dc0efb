import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Span } from '../../protocol/review.ts';
import { isOpen, reportsToSupervisor, type Task, type Told } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { findAgent } from '../agents/names.ts';
import { wake } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { post, postAnswer, tell, tellLater } from '../mail/post.ts';
import { withoutOutside } from '../outside/frame.ts';
import { paragraphs, withMarkedNotes } from '../prose.ts';
import { AMENDMENT_HOLDS } from '../tasks/brief.ts';
import { retract } from '../tasks/ending.ts';
import { amendmentFor, findTask, isBeneath, openTaskOf, subtasksOf, taskUnderCaller } from '../tasks/queries.ts';
import { commentedCode, commentsText, pendingComments } from './comments.ts';
import { builderOfSendBack, commissionFix, sharesOfSendBack } from './fixes.ts';
import { isQuestion } from './modes.ts';
import { type Goal, goalOf, updateGoalSettings } from './settings.ts';

/** How many of the operator's prompts and messages a goal keeps. Every reviewer has to read them. */
export const KEPT_REMARKS = 10;

/** `seen` is the goal's change as the operator has reviewed it. `moved` has the comments whose lines have moved. */
export type Amendment = Input<'amend'> & {
  conflicts?: boolean;
  seen?: Span;
  moved?: Record<string, { line: number; endLine: number }>;
};

/**
 * Adds instructions to a task, with the operator's pending line comments. Earlier final reports, approvals and waivers no longer count. A finished goal goes
 * straight to its builder, unless the boss is needed to choose one or to resolve `conflicts`.
 */
export function amend(change: Change, { conflicts, seen, moved, ...input }: Amendment): string[] {
  const { id, criteria } = input;
  const task = change.task(id);
  if (task.review || task.submission?.merge)
    throw new Refusal(
      'amend-the-goal',
      `${id} is ${task.review ? "a gate's review" : 'being merged'}. Amend its goal, ${task.goal}.`,
    );
  if (change.context.caller !== OPERATOR) return amendSubtask(change, input);
  const comments = pendingComments(change.task(task.goal))
    .filter(({ builder }) => !task.parent || builder === id)
    .map((each) => ({ ...each, ...moved?.[each.id] }));
  const text = paragraphs(input.text, commentsText(comments));
  if (!text)
    throw new Refusal(
      'text-needed',
      `Say what should change, or first add a line comment with \`comment ${id} FILE:LINE TEXT\`.`,
    );
  if (!isOpen(task)) reopen(change, task);
  const goal = goalOf(change.state, id);
  if (comments.length > 0 || (seen && !isOpen(task)))
    change.emit({ type: 'review.sent', task: goal.id, ids: comments.map((each) => each.id), ...(seen && { seen }) });
  retract(change, change.task(id));
  retract(change, goal);
  change.emit({ type: 'task.amended', task: id, text, ...(criteria && { criteria }) });
  if (goal.id !== id) change.emit({ type: 'task.amended', task: goal.id, text: amendmentFor(id, text) });
  updateGoalSettings(change, id, { waived: [], rounds: 0, bereaved: null });
  if (goal.course.question) updateGoalSettings(change, id, { question: isQuestion(change, text) });
  withdraw(change, (decision) => decision.task === goal.id && decision.subject.type === 'hold');

  const shares =
    isOpen(task) || conflicts || criteria ? [] : sharesOfSendBack(change.state, goal, input.text, comments);
  if (!isOpen(task))
    for (const to of shares.length > 0 ? shares.map(({ agent }) => agent.name) : [goal.agent])
      passOnNotes(change, goal, to);
  for (const { agent, comments: own, hasText } of shares) {
    const part = [hasText && 'the text before the comments', ...own.map((each) => each.id)].filter(Boolean).join(', ');
    const order = paragraphs(
      `The operator has sent goal ${id} back. Make the change that their last amendment asks for.`,
      shares.length > 1 && `Your part of it is ${part}. Other builders have the rest.`,
      commentedCode(own),
    );
    const fix = { text: order, title: "Address the operator's comments", source: 'gate' } as const;
    commissionFix(change, goal, agent, fix, task.closing?.summary ?? '');
  }
  if (shares.length > 0) {
    const names = shares.map(({ agent }) => agent.name);
    tellLater(
      change,
      goal.agent,
      `The operator sent ${id} back, and their words went to ${names.join(', ')}:\n\n${text}`,
    );
    return names;
  }
  // Mail only the tasks that have started. The rest get the amendment with their instructions.
  const concerned = change.state.tasks.filter(
    (other) =>
      isOpen(other) && other.briefed && !other.review && (other.id === goal.id || isBeneath(change.state, other, id)),
  );
  for (const other of concerned) {
    const then = other.id === id ? UPDATE : 'Change your own work only if this amendment affects it.';
    const holds = other.criteria.length > 0 && !(criteria && other.id === id) ? ` ${AMENDMENT_HOLDS}` : '';
    const isLeading = subtasksOf(change.state, other.id).some((subtask) => isOpen(subtask) && !subtask.review);
    const heard =
      isLeading && other.id === id && 'Your workers have these words too. `amend` replaces the criteria of a subtask.';
    const quotes = commentedCode(comments.filter(({ builder }) => other.id === id || builder === other.id));
    if (quotes) tell(change, other.agent, quotes);
    postAnswer(
      change,
      other.agent,
      paragraphs(`I am amending ${id}: ${text}`, criteriaText(criteria), then + holds, heard),
    );
  }
  return concerned.map(({ agent }) => agent);
}

const UPDATE = 'Update your work to match this amendment, then give your final report.';

/** A planner's amendment goes as its own mail, since it must not pass for the operator's. */
function amendSubtask(change: Change, { id, text = '', criteria }: Input<'amend'>): string[] {
  const { caller } = change.context;
  const task = taskUnderCaller(change, id);
  if (!isOpen(task))
    throw new Refusal(
      'cannot-amend',
      `${id} is ${task.state}. To go on with its agent, \`dispatch\` \`to\` ${task.agent}.`,
    );
  retract(change, task);
  change.emit({ type: 'task.amended', task: id, text, by: caller, ...(criteria && { criteria }) });
  const amendment = paragraphs(`I am amending ${id}: ${text}`, criteriaText(criteria), UPDATE);
  if (task.briefed) post(change, { from: caller, to: task.agent, type: 'info', text: amendment });
  return [task.agent];
}

function criteriaText(criteria: string[] | undefined): string {
  if (!criteria) return '';
  const lines = criteria.map((item, index) => `${index + 1}. ${item}`);
  return lines.length > 0
    ? ['These criteria replace the earlier ones:', ...lines].join('\n')
    : 'The earlier criteria no longer apply.';
}

/** The operator has read the approving reviews, and may refer to them. */
function passOnNotes(change: Change, goal: Goal, to: string): void {
  const reviews = subtasksOf(change.state, goal.id).filter(({ review }) => review?.verdict === 'approve');
  const last = reviews.filter(({ review }) => review?.subject === reviews.at(-1)?.review?.subject);
  const notes = last.map(
    (task) =>
      `${task.role} (${task.id}) had approved the earlier work. Act on its notes only where the operator asks you to:\n${withMarkedNotes(change.state, task).review?.notes}`,
  );
  if (notes.length > 0) tellLater(change, to, paragraphs(...notes));
}

/** Keeps what the operator said to an agent, for the reviewers of its goal and for its next leader. */
export function keepRemark(change: Change, name: string, words: Told): void {
  const { text } = words;
  const agent = findAgent(change.state, name);
  const task = agent && openTaskOf(change.state, agent);
  const course = task && findTask(change.state, task.goal)?.course;
  if (!course || text === task.text) return;
  const remark = `To ${name} (${task.id}): ${headline(withoutOutside(text), 500)}`;
  updateGoalSettings(change, task.id, { remarks: [...course.remarks, remark].slice(-KEPT_REMARKS) });
  if (task.parent) return;
  change.emit({ type: 'goal.told', task: task.id, words });
  // After "hold on" or a new order, the leader's next message is not the answer.
  if (course.question && !words.ownWords) updateGoalSettings(change, task.id, { question: isQuestion(change, text) });
}

/** Tells a task's dispatcher and reviewers what the operator typed in its agent's pane. */
export function relayTypedPrompt(change: Change, task: Task, typed: string): void {
  const goal = goalOf(change.state, task.id);
  if (goal.course.bereaved === task.agent) updateGoalSettings(change, goal.id, { bereaved: null });
  if (typed === task.text) return;
  keepRemark(change, task.agent, { text: typed });
  if (task.parent && !reportsToSupervisor(task))
    tellLater(
      change,
      task.dispatcher,
      `The operator typed this in the pane of ${task.agent} (${task.id}), which is acting on it:\n\n${typed}`,
    );
}

/** Sends a finished goal back for a fix that the operator did not write, so it is no amendment. */
export function reopenForFix(
  change: Change,
  id: string,
  fix: { title: string; text: string; conflicts: boolean },
): void {
  const goal = goalOf(change.state, id);
  reopen(change, goal);
  updateGoalSettings(change, id, { waived: [], rounds: 0 });
  const builder = fix.conflicts ? undefined : builderOfSendBack(change.state, goal, fix.text);
  const order = { text: fix.text, title: fix.title, source: 'gate' } as const;
  if (builder) commissionFix(change, goal, builder, order, goal.closing?.summary ?? '');
  else tell(change, goal.agent, paragraphs(fix.text, 'Then give your final report again.'));
}

function reopen(change: Change, task: Task): void {
  const agent = findAgent(change.state, task.agent);
  if (task.duty && reportsToSupervisor(task))
    throw new Refusal(
      'is-a-duty',
      `${task.id} was created by the supervisor, which no longer needs it. Dispatch a new goal.`,
    );
  if (task.parent || task.state !== 'done' || task.landed || agent?.task !== task.id) {
    const remedy = task.parent
      ? `Amend its goal, ${task.goal}`
      : task.state === 'done'
        ? 'Dispatch a new goal'
        : `\`revive ${task.agent}\` first`;
    throw new Refusal(
      'cannot-amend',
      `${task.id} is ${task.landed ? 'landed' : task.state}, and cannot be amended. ${remedy}.`,
    );
  }
  withdraw(change, (decision) => decision.task === task.id);
  wake(change, agent);
  change.emit({ type: 'task.reopened', task: task.id, state: 'queued' });
}
