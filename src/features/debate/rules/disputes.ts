import {
  awaited,
  type Change,
  commission,
  endTask,
  findAgent,
  findTask,
  haltOf,
  hasRoom,
  news,
  openTaskOf,
  paragraphs,
  tell,
  whyUnfit,
} from '../../../kernel/index.ts';
import { type Agent, OPERATOR, SUPERVISOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { BOSS_ROLE } from '../../../protocol/role.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import type { Dispute } from '../records.ts';
import {
  CASE_FORM,
  disputeLine,
  headingOf,
  hearingText,
  readCase,
  requestText,
  rulingLine,
  rulingsText,
  sideText,
} from './cases.ts';
import { challengeObstacle, challengeOf, startChallenge } from './challenges.ts';

/** The maximum number of disputes per task. Each costs money, and agents could argue for ever. */
const MAX_DISPUTES = 2;

/** Opens a dispute, or answers one that the other agent opened. `found` lists the valid `file:line` citations. */
export function dispute(change: Change, input: Input<'dispute'> & { found: string[] }): string {
  const { state, context } = change;
  const [caller, other] = [change.agent(context.caller), change.agent(input.agent)];
  const open = state.debates.disputes.find(({ sides }) =>
    sides.every(({ agent }) => agent === caller.name || agent === other.name),
  );
  if (open) {
    const [opener, own] = open.sides;
    if (open.stage !== 'stating' || own.agent !== caller.name)
      throw new Refusal(
        'dispute-open',
        `You two already have the dispute ${open.id}, which ${disputeLine(open)}. Call \`wait\` for its outcome.`,
      );
    move(change, open, { sides: [opener, { ...own, case: readCase(input.case ?? '', input.found) }] });
    return open.id;
  }
  const task = openTaskOf(state, caller);
  if (task?.state !== 'running')
    throw new Refusal('no-open-task', 'You cannot open a dispute without an open task. Mail the agent with `send`.');
  if (other.name === caller.name || other.argv)
    throw new Refusal('invalid-party', 'Name the other agent that you disagree with.');
  const judge = [caller, other].find((agent) => isJudging(state, agent));
  if (judge)
    throw new Refusal(
      'judge-takes-no-side',
      `${judge.name} is acting as an independent judge, so it cannot be in a dispute. Put your view in your result.`,
    );
  if (state.debates.disputed.filter((id) => id === task.id).length >= MAX_DISPUTES)
    throw new Refusal(
      'dispute-limit',
      `${task.id} has opened ${MAX_DISPUTES} disputes, which is the limit. \`ask\` the operator.`,
    );
  const opened: Dispute = {
    id: `dp${state.debates.lastDispute + 1}`,
    task: task.id,
    goal: task.goal,
    sides: [
      { agent: caller.name, role: caller.role, case: readCase(input.case ?? '', input.found), absence: null },
      { agent: other.name, role: other.role, case: null, absence: null },
    ],
    stage: 'stating',
    arbiter: null,
    reminded: false,
    rulings: [],
    attack: null,
    remark: null,
  };
  change.emit({ type: 'dispute.opened', task: task.id, dispute: opened });
  const request = `${caller.name} has opened the dispute ${opened.id} with you. State your side with the \`dispute\` syscall, naming ${caller.name} as \`agent\`, even if you now agree. ${CASE_FORM}`;
  if (!whyGone(state, other.name)) tell(change, other.name, paragraphs(request, sideText(opened.sides[0])));
  return opened.id;
}

/** Records a ruling on a dispute. The operator's ruling is final. An agent's first ruling is then checked for flaws. */
export function rule(change: Change, input: Input<'rule'>): string {
  const { caller } = change.context;
  const open = change.state.debates.disputes.find(({ id }) => id === input.id.toLowerCase());
  if (!open)
    throw new Refusal('dispute-not-found', `No dispute "${headline(input.id, 20)}" is open. An id looks like dp1.`);
  if (caller !== OPERATOR && (open.stage !== 'ruling' || open.arbiter?.agent !== caller))
    throw new Refusal('not-arbiter', `${open.id} ${disputeLine(open)}, so you cannot rule on it.`);
  const parties = open.sides.map(({ agent }) => agent);
  const winner = parties.find((agent) => agent.toLowerCase() === input.winner?.toLowerCase()) ?? null;
  if (input.winner !== undefined && !winner)
    throw new Refusal('invalid-party', `The winner must be ${parties.join(' or ')}. If neither is right, omit it.`);
  const ruling = { by: caller, winner, reason: input.reason };
  if (caller === OPERATOR) finish(change, open, { stage: 'settled', rulings: [...open.rulings, ruling] });
  else move(change, open, { rulings: [...open.rulings.slice(0, open.attack ? 1 : 0), ruling] });
  return open.id;
}

function isJudging(state: State, agent: Agent): boolean {
  const task = openTaskOf(state, agent);
  return task?.dispatcher === SUPERVISOR || task?.duty?.kind === 'synthesis';
}

export function arbitrate(change: Change): void {
  for (const dispute of change.state.debates.disputes) {
    const over = [dispute.task, dispute.goal].map((id) => change.task(id)).find((task) => !isOpen(task));
    const duty = findTask(change.state, dispute.arbiter?.task ?? null);
    if (over) finish(change, dispute, { stage: 'unresolved', remark: `${over.id} is ${over.state}` });
    else if (dispute.stage === 'challenging') applyChallenge(change, dispute);
    else if (dispute.stage === 'stating' && dispute.sides[1].case) appoint(change, dispute, true);
    else if (duty && isOpen(duty)) continue;
    else if (dispute.stage === 'ruling' && isRuled(dispute)) challengeRuling(change, dispute);
    else if (duty) finish(change, dispute, { stage: 'unresolved', remark: `${duty.agent} gave no ruling` });
    else remind(change, dispute);
  }
}

function move(change: Change, dispute: Dispute, fields: Partial<Dispute>): void {
  change.emit({ type: 'dispute.moved', task: dispute.task, dispute: { ...dispute, ...fields } });
}

function whyGone(state: State, name: string): string | null {
  const agent = findAgent(state, name);
  if (agent?.stopped !== null) return `${name} has stopped (${agent?.stopped ?? 'long ago'}).`;
  const task = openTaskOf(state, agent);
  return task && task.state !== 'running' ? `its task ${task.id} is ${task.state}.` : null;
}

/**
 * Continues a dispute when an agent does not answer. If that agent is a party, only the other party
 * is heard. If it is the arbiter, a new arbiter is started.
 */
export function continueWithout(change: Change, dispute: Dispute, absence: string): void {
  const [opener, other] = dispute.sides;
  if (dispute.stage === 'stating') appoint(change, { ...dispute, sides: [opener, { ...other, absence }] }, true);
  else appoint(change, dispute, false);
}

function finish(change: Change, open: Dispute, fields: Partial<Dispute>): void {
  const dispute = { ...open, ...fields };
  change.emit({ type: 'dispute.ended', task: dispute.task, dispute });
  for (const { id } of change.state.tasks.filter((task) => task.duty?.ref === dispute.id && isOpen(task)))
    endTask(change, id, { state: 'cancelled', result: `${dispute.id} is ${dispute.stage}.` });
  const isSettled = dispute.stage === 'settled';
  const parties = dispute.sides.map(({ agent }) => agent);
  const goal = change.task(dispute.goal);
  const then = isSettled ? 'Follow it, and carry on.' : 'Carry on. If the dispute still matters, `ask` the operator.';
  // The goal's agent is told too, since it may be waiting for the arbiter's or the challenger's subtask.
  for (const name of new Set([...parties, ...(goal.briefed ? [goal.agent] : [])])) {
    const agent = findAgent(change.state, name);
    if (agent && (agent.stopped === null || openTaskOf(change.state, agent)))
      tell(change, name, paragraphs(headingOf(dispute), rulingsText(dispute), parties.includes(name) && then));
  }
  const isDoubtful = !isSettled || dispute.remark || dispute.attack?.outcome === 'overturned';
  if (isDoubtful && dispute.rulings.at(-1)?.by !== OPERATOR)
    tell(change, OPERATOR, `${headingOf(dispute)} \`debates ${dispute.id}\` shows every side.`);
}

function remind(change: Change, dispute: Dispute): void {
  const name = awaitedIn(dispute);
  if (!name) return;
  const gone = whyGone(change.state, name);
  if (gone) continueWithout(change, dispute, gone);
  else if (!hasIgnored(change.state, change.agent(name), dispute)) return;
  else if (dispute.reminded) continueWithout(change, dispute, 'it was asked twice.');
  else {
    move(change, dispute, { reminded: true });
    const call = dispute.stage === 'stating' ? 'dispute' : 'rule';
    tell(change, name, `Answer dispute ${dispute.id} now with \`${call}\`, or the dispute goes on without you.`);
  }
}

/** Chooses the arbiter: the goal's lead agent if both parties work for it, or else a new agent in the lead's role. */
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
      text: paragraphs(text, `## The goal\n${goal.text}`, 'Your only task is to rule on this dispute. Then finish.'),
      source: 'gate',
      duty: { kind: 'rule', ref: dispute.id, asked: true },
    });
    hand({ agent: change.task(task).agent, role: role.name, task });
  } else {
    const remark = role
      ? 'the team has no room for an arbiter'
      : `the role ${BOSS_ROLE} ${whyUnfit(state, context, BOSS_ROLE)}, and cannot rule`;
    finish(change, dispute, { stage: 'unresolved', remark });
  }
}

/** Has a challenger check the first ruling. A second ruling is final, so a dispute always ends. */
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

function applyChallenge(change: Change, dispute: Dispute): void {
  const { ended, attack = null } = challengeOf(change.state, dispute.id) ?? { ended: true };
  if (!ended) return;
  if (attack?.outcome === 'overturned') appoint(change, { ...dispute, attack }, dispute.arbiter?.task === null);
  else finish(change, dispute, { stage: 'settled', attack, remark: attack ? null : 'the challenger gave no outcome' });
}

/** The tool that a debate task's agent must still call before the task can finish, or null. */
export function owedCall({ debates }: State, { id, duty }: Task): string | null {
  const isOwed =
    debates.challenges.some((challenge) => challenge.id === id && !challenge.attack) ||
    debates.disputes.some((dispute) => dispute.arbiter?.task === id && !isRuled(dispute)) ||
    debates.councils.some((council) =>
      council.id === id ? !council.synthesis : council.seats.some(({ task, vote }) => task === id && !vote),
    );
  return isOwed ? (duty?.kind ?? null) : null;
}

function isRuled({ rulings, attack }: Dispute): boolean {
  return rulings.length > (attack ? 1 : 0);
}

/** Whether the agent has read its mail and gone idle, with nothing to stop it from answering. */
function hasIgnored(state: State, agent: Agent, { sides }: Dispute): boolean {
  if (agent.activity !== 'idle' || agent.paused || agent.background || news(state, agent.name).length > 0) return false;
  if (haltOf(state, agent)) return false;
  const { subtasks, questions } = awaited(state, agent);
  const isResearch = (task: Task): boolean =>
    task.access === 'read' && !sides.some((side) => side.agent === task.agent);
  return (
    questions.length === 0 && !subtasks.some(isResearch) && !state.decisions.some((one) => one.agent === agent.name)
  );
}

/** The agent that was mailed to answer the dispute. Null if the dispute is waiting for a task to end instead. */
export function awaitedIn({ stage, sides, arbiter }: Dispute): string | null {
  if (stage === 'stating') return sides[1].agent;
  return stage === 'ruling' && arbiter?.task === null ? arbiter.agent : null;
}
