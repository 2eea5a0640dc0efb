import {
  type Change,
  commission,
  endTask,
  findAgent,
  findTask,
  hasRoom,
  openTaskOf,
  paragraphs,
  tell,
  unfitnessOf,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import { BOSS_ROLE } from '../../../protocol/role.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen } from '../../../protocol/task.ts';
import type { Dispute } from '../records/dispute.ts';
import { awaitedIn } from './apply.ts';
import { challengeObstacle, challengeOf, startChallenge } from './challenges.ts';
import { headingOf, rulingLine, rulingsText } from './dispute-text.ts';
import { hearingText, requestText } from './hearing.ts';
import { hasPassedOver, isRuled } from './waits.ts';

/** Takes each dispute one step on, if it can go. */
export function arbitrate(change: Change): void {
  for (const dispute of change.state.debates.disputes) {
    const over = [dispute.task, dispute.goal].map((id) => change.task(id)).find((task) => !isOpen(task));
    const duty = findTask(change.state, dispute.arbiter?.task ?? null);
    if (over) finish(change, dispute, { stage: 'unresolved', remark: `${over.id} is ${over.state}` });
    else if (dispute.stage === 'challenging') hearChallenge(change, dispute);
    else if (dispute.stage === 'stating' && dispute.sides[1].case) appoint(change, dispute, true);
    else if (duty && isOpen(duty)) continue;
    else if (dispute.stage === 'ruling' && isRuled(dispute)) challengeRuling(change, dispute);
    else if (duty) finish(change, dispute, { stage: 'unresolved', remark: `${duty.agent} gave no ruling` });
    else chase(change, dispute);
  }
}

export function move(change: Change, dispute: Dispute, fields: Partial<Dispute>): void {
  change.emit({ type: 'dispute.moved', task: dispute.task, dispute: { ...dispute, ...fields } });
}

/** Why mail can get no answer from an agent, if it cannot. */
export function whyGone(state: State, name: string): string | null {
  const agent = findAgent(state, name);
  if (agent?.stopped !== null) return `${name} has stopped (${agent?.stopped ?? 'long ago'}).`;
  const task = openTaskOf(state, agent);
  return task && task.state !== 'running' ? `its task ${task.id} is ${task.state}.` : null;
}

/** Goes on without the agent that it waits for: the other side is heard alone, and a boss's place is taken. */
export function goOnWithout(change: Change, dispute: Dispute, absence: string): void {
  const [opener, other] = dispute.sides;
  if (dispute.stage === 'stating') appoint(change, { ...dispute, sides: [opener, { ...other, absence }] }, true);
  else appoint(change, dispute, false);
}

export function finish(change: Change, open: Dispute, fields: Partial<Dispute>): void {
  const dispute = { ...open, ...fields };
  change.emit({ type: 'dispute.ended', task: dispute.task, dispute });
  for (const { id } of change.state.tasks.filter((task) => task.duty?.ref === dispute.id && isOpen(task)))
    endTask(change, id, { state: 'cancelled', result: `${dispute.id} is ${dispute.stage}.` });
  const isSettled = dispute.stage === 'settled';
  const parties = dispute.sides.map(({ agent }) => agent);
  const goal = change.task(dispute.goal);
  const then = isSettled ? 'Follow it, and carry on.' : 'Carry on, and `ask` the operator if it still matters.';
  // The goal's agent may have ended its turn to wait for the arbiter or the challenger, which are its subtasks.
  for (const name of new Set([...parties, ...(goal.briefed ? [goal.agent] : [])])) {
    const agent = findAgent(change.state, name);
    if (agent && (agent.stopped === null || openTaskOf(change.state, agent)))
      tell(change, name, paragraphs(headingOf(dispute), rulingsText(dispute), parties.includes(name) && then));
  }
  const isDoubtful = !isSettled || dispute.remark || dispute.attack?.outcome === 'overturned';
  if (isDoubtful && dispute.rulings.at(-1)?.by !== OPERATOR)
    tell(change, OPERATOR, `${headingOf(dispute)} \`debates ${dispute.id}\` shows every side.`);
}

/** Whoever ends a turn without answering is asked once more. */
function chase(change: Change, dispute: Dispute): void {
  const name = awaitedIn(dispute);
  if (!name) return;
  const gone = whyGone(change.state, name);
  if (gone) goOnWithout(change, dispute, gone);
  else if (!hasPassedOver(change.state, change.agent(name), dispute)) return;
  else if (dispute.reminded) goOnWithout(change, dispute, 'it was asked twice.');
  else {
    move(change, dispute, { reminded: true });
    const call = dispute.stage === 'stating' ? 'dispute' : 'rule';
    tell(change, name, `${dispute.id} waits for you. Call \`${call}\` now, or it goes on without you.`);
  }
}

/** The goal's boss rules between its own workers. In any other dispute, a new agent in the boss's role does. */
function appoint(change: Change, dispute: Dispute, mayBeBoss: boolean): void {
  const { state, context } = change;
  const goal = change.task(dispute.goal);
  const isAboveBoth = dispute.sides.every(
    ({ agent }) => agent !== goal.agent && findTask(state, findAgent(state, agent)?.task ?? null)?.goal === goal.id,
  );
  const role = context.roles.find(({ name, access }) => name === BOSS_ROLE && access === 'plan');
  const text = requestText(state, dispute);
  const hand = (arbiter: Dispute['arbiter']): void =>
    move(change, dispute, { stage: 'ruling', arbiter, reminded: false });
  if (mayBeBoss && isAboveBoth && goal.access === 'plan' && goal.briefed && !whyGone(state, goal.agent)) {
    hand({ agent: goal.agent, role: goal.role, task: null });
    tell(change, goal.agent, text);
  } else if (role && hasRoom(state)) {
    const task = commission(change, goal, role, {
      text: paragraphs(text, `## The goal\n${goal.text}`, 'Your task is only to rule. Then close.'),
      source: 'gate',
      duty: { kind: 'rule', ref: dispute.id, asked: true },
    });
    hand({ agent: change.task(task).agent, role: role.name, task });
  } else {
    const remark = role
      ? 'the team has no room for an arbiter'
      : `the role ${BOSS_ROLE} ${unfitnessOf(state, context, BOSS_ROLE)}, and cannot rule`;
    finish(change, dispute, { stage: 'unresolved', remark });
  }
}

/** Only the first ruling is challenged, or it might never end. */
function challengeRuling(change: Change, dispute: Dispute): void {
  const [ruling] = dispute.rulings;
  const remark = dispute.attack ? null : challengeObstacle(change.state, change.context);
  if (!ruling || dispute.attack || remark) {
    finish(change, dispute, { stage: 'settled', remark });
    return;
  }
  const goal = change.task(dispute.goal);
  move(change, dispute, { stage: 'challenging' });
  startChallenge(change, {
    what: 'ruling',
    ref: dispute.id,
    author: dispute.arbiter?.role ?? null,
    claim: `${rulingLine(ruling)}: ${ruling.reason}`,
    background: paragraphs(`## The goal\n${goal.text}`, hearingText(change.state, dispute)),
    goal,
    asked: true,
  });
}

function hearChallenge(change: Change, dispute: Dispute): void {
  const { ended, attack = null } = challengeOf(change.state, dispute.id) ?? { ended: true };
  if (!ended) return;
  if (attack?.outcome === 'overturned') appoint(change, { ...dispute, attack }, dispute.arbiter?.task === null);
  else finish(change, dispute, { stage: 'settled', attack, remark: attack ? null : 'the challenger gave no outcome' });
}
