import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { BOSS_ROLE, WORKER_ROLE } from '../../protocol/role.ts';
import { createAgent } from '../agents/create.ts';
import { freeName } from '../agents/names.ts';
import { stopAgent } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { news } from '../mail/notices.ts';
import { post, tellLater, unread } from '../mail/post.ts';
import { paragraphs } from '../prose.ts';
import { findRole, requireAvailable } from '../roles.ts';
import { openTaskOf, subtasksOf } from '../tasks/queries.ts';
import { waitsOnOthers } from '../tasks/waits.ts';
import { buildersOf, fixText } from './fixes.ts';
import { type Goal, isGoal, updateGoalSettings } from './settings.ts';

/** Once in each direction, so that two agents cannot pass a goal back and forth. */
const MAX_HAND_OVERS = 2;

/**
 * Gives the caller's goal to a new leader: a boss's to one worker, or a worker's to a boss. The goal keeps its mode, its
 * gates and its branch. `commit` has the work that a worker has done so far. Returns the new agent's name.
 */
export function handOver(change: Change, input: Input<'hand-over'> & { commit: string | null }): string {
  const goal = goalToHandOver(change);
  const { name: from, engine, model } = change.agent(goal.agent);
  const [access, usual] = goal.access === 'plan' ? (['write', WORKER_ROLE] as const) : (['plan', BOSS_ROLE] as const);
  const role = input.role ?? usual;
  requireAvailable(change, role);
  if (findRole(change.context, role)?.access !== access)
    throw new Refusal('wrong-access', `You can hand over only to a role with ${access} access, such as ${usual}.`);
  const name = freeName(change.state, role === BOSS_ROLE ? 'boss' : role);
  const left = unread(change.state, from);
  const lastReview = subtasksOf(change.state, goal.id).findLast(({ review }) => review?.verdict);
  stopAgent(change, from, `it handed ${goal.id} over to ${name}`);
  const { environment } = goal;
  createAgent(change, { name, role, access, engine, model, environment, standing: false, parent: null });
  const tip = access === 'plan' && goal.branch ? (input.commit ?? goal.base) : null;
  change.emit({ type: 'task.handed', task: goal.id, from, agent: name, role, access, tip });
  const begun = tip !== null && tip !== goal.base ? tip : undefined;
  updateGoalSettings(change, goal.id, { handOvers: (goal.course.handOvers ?? 0) + 1, ...(begun && { begun }) });

  for (const words of goal.told ?? []) {
    if (!left.some(({ text }) => text === words.text))
      post(change, { from: OPERATOR, to: name, type: 'answer', ...words });
  }
  if (input.notes) post(change, { from, to: name, type: 'info', text: input.notes, quiet: true });
  const context = paragraphs(
    begun && `Your worktree has what ${from} did so far, which has not been checked.`,
    lastReview?.review?.verdict === 'changes' && fixText([lastReview]),
  );
  if (context) tellLater(change, name, context);
  for (const { id, from: sender, type, text } of left) {
    change.emit({ type: 'mail.bounced', id, reason: `It was passed on to ${name}.` });
    post(change, { from: sender, to: name, type, text, quiet: true });
  }
  return name;
}

function goalToHandOver(change: Change): Goal {
  const agent = change.agent(change.context.caller);
  const goal = openTaskOf(change.state, agent);
  const refuse = (why: string): Refusal => new Refusal('cannot-hand-over', why);
  if (goal?.state !== 'running' || !isGoal(goal) || goal.duty || goal.access === 'read' || agent.standing)
    throw refuse(
      'Only a boss or a worker that was started to lead a goal can hand it over. Do your task, or `give-up`.',
    );
  if ((goal.course.handOvers ?? 0) >= MAX_HAND_OVERS)
    throw refuse(`${goal.id} has been handed over twice. Finish it, or \`give-up\`.`);
  if (goal.course.planning)
    throw refuse('The operator wants to approve a plan. `dispatch` its tasks, even if it has only one.');
  if (goal.access === 'plan' && ((goal.tip ?? goal.base) !== goal.base || buildersOf(change.state, goal).length > 0))
    throw refuse(`${goal.id} already has merged work. \`dispatch\` what is left.`);
  if (waitsOnOthers(change.state, agent)) throw refuse('You have an open subtask or question. `wait` for it first.');
  if (news(change.state, agent.name).length > 0) throw refuse('You have unread mail. Read it with `inbox` first.');
  return goal;
}
