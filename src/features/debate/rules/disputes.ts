import { type Change, openTaskOf, paragraphs, tell } from '../../../kernel/index.ts';
import { type Agent, OPERATOR, SUPERVISOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { headline } from '../../../protocol/text.ts';
import type { Dispute } from '../records/dispute.ts';
import { finish, move, whyGone } from './arbitration.ts';
import { CASE_FORM, readCase } from './cases.ts';
import { disputeLine, sideText } from './dispute-text.ts';

/** Each costs a ruling and a challenge, and two agents could go on for ever. */
const MAX_DISPUTES = 2;

/** Opens a dispute, or answers the one that the other agent opened. `found` are the cited places that exist. */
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
        `${open.id} is between you two, and ${disputeLine(open)}. To wait for it, end your turn.`,
      );
    move(change, open, { sides: [opener, { ...own, case: readCase(input.case ?? '', input.found) }] });
    return open.id;
  }
  const task = openTaskOf(state, caller);
  if (task?.state !== 'running')
    throw new Refusal('no-open-task', 'You have no open task for a ruling to bear on. Use `send`.');
  if (other.name === caller.name || other.argv)
    throw new Refusal('invalid-party', 'Name the other agent that you disagree with.');
  const judge = [caller, other].find((agent) => isJudging(state, agent));
  if (judge)
    throw new Refusal(
      'judge-takes-no-side',
      `${judge.name} is giving an independent verdict, so it takes no side. Put your view in your result.`,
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

/** The arbiter's ruling, which is then challenged, or the operator's, which ends the dispute wherever it stands. */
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
    throw new Refusal('invalid-party', `The winner is ${parties.join(' or ')}. For a third way, leave it out.`);
  const ruling = { by: caller, winner, reason: input.reason };
  if (caller === OPERATOR) finish(change, open, { stage: 'settled', rulings: [...open.rulings, ruling] });
  else move(change, open, { rulings: [...open.rulings.slice(0, open.attack ? 1 : 0), ruling] });
  return open.id;
}

function isJudging(state: State, agent: Agent): boolean {
  const task = openTaskOf(state, agent);
  return task?.dispatcher === SUPERVISOR || task?.duty?.kind === 'synthesis';
}
