import { isUndecided, isUnstarted, RulingVerdict } from '../../../src/features/gatekeeper/records.ts';
import { obstaclesTo } from '../../../src/features/gatekeeper/rules/conditions.ts';
import { batchDue } from '../../../src/features/gatekeeper/rules/proposals.ts';
import { ticketsToStart } from '../../../src/features/gatekeeper/rules/tickets.ts';
import { approvalOf } from '../../../src/kernel/decisions/open.ts';
import { findTask } from '../../../src/kernel/tasks/queries.ts';
import { isOpen } from '../../../src/protocol/task.ts';
import { brief, REDESIGN, TERMS, UPGRADE } from '../../fixtures/briefs.ts';
import { READER, WRITER } from '../../kernel/driver.ts';
import { must, pick, type Subject } from '../../simulation/subjects/subject.ts';
import type { World } from '../../simulation/world.ts';

export function propose(world: World, caller: string, choice: number, revises?: string) {
  const parts = { ...pick([{}, REDESIGN, UPGRADE], choice), effort: `${choice} hours`, revises };
  world.do('propose', { brief: JSON.stringify(brief({ ...parts, reviewers: choice % 4 ? [] : [READER] })) }, caller);
}

function triage(world: World, caller: string, id: string, luck: number) {
  const verdict = luck === 1 ? 'kill' : pick([...RulingVerdict.options, 'approve', 'approve'] as const, luck);
  const more = {
    approve: { role: pick([undefined, WRITER], luck >> 3) },
    merge: { with: [pick(world.state.docket.proposals, luck >> 3)?.id] },
    defer: { until: pick(['green', 'clear', 'h1', 'k1', 't1', '1h'], luck >> 3) },
  }[verdict];
  world.do('triage', { id, verdict, reason: 'Because.', ...TERMS, ...more }, caller);
}

const ticketOf = ({ state }: World, choice: number) => pick(state.docket.tickets.slice(-3), choice)?.id ?? 'k0';
const setHealth = (world: World, state: 'green' | 'red') =>
  world.do('healthSeen', { state, commit: 'origin', note: 'so', output: '' });

export const PROPOSALS: Subject = {
  moves: {
    propose: [8, (world, a, b) => propose(world, world.callerOf('propose', b) ?? 'operator', a)],
    revise: [2, (world, a, b) => propose(world, world.callerOf('propose', b) ?? 'operator', a, `p${1 + (a % 3)}`)],
    // Enough to push older ones out of the live state.
    flood: [
      1,
      (world, a) => {
        for (let number = a; a % 8 === 0 && number < a + 32; number++) {
          propose(world, 'operator', number);
          triage(world, 'operator', `p${world.state.docket.counters.proposal}`, 0);
          world.do('dropTicket', { id: `k${world.state.docket.counters.ticket}` }, 'operator');
        }
      },
    ],
    gather: [5, (world) => world.pass(1)],
    overrule: [3, (world, a, b) => triage(world, 'operator', pick(world.state.docket.proposals, a)?.id ?? 'p0', b)],
    clear: [2, (world, a) => world.do('clearTicket', { id: ticketOf(world, a) }, 'operator')],
    drop: [1, (world, a) => world.do('dropTicket', { id: ticketOf(world, a) }, 'operator')],
    freeze: [
      1,
      (world, a, b) =>
        world.do('freeze', { kind: a % 2 ? 'hold' : 'incident', reason: 'Wait', until: pick([undefined, '5m'], b) }),
    ],
    thaw: [1, (world, a) => world.do('thaw', pick(world.state.docket.freezes, a) ?? { id: 'h0', kind: 'hold' })],
    health: [1, (world, a) => setHealth(world, a % 3 ? 'green' : 'red')],
    errors: [1, (world, a) => world.do('reportErrorBudget', { name: 'api', left: a % 3 }, 'operator')],
    settings: [
      2,
      (world, a, b) => {
        const startAlone = a % 3 ? { ticketUsd: 1, dailyUsd: 2 } : undefined;
        world.configure({ gatekeeper: { ...world.config.gatekeeper, startAlone, ci: b % 4 ? undefined : 'ci' } });
        world.do('reconsiderCi', null, 'operator');
      },
    ],
  },

  run(world, luck) {
    const { origin, config } = world;
    for (const { id } of ticketsToStart(world.state))
      if (luck % 13 === 0) world.do('ticketFaulted', { id, reason: 'No git.' });
      else world.do('ticketLooked', { id, origin, changed: luck % 6 ? [] : ['package.json'] });
    const command = config.gatekeeper.ci ?? config.check;
    if (batchDue(world.state, world) > world.now || (command && approvalOf(world.state, command) === undefined)) return;
    if (luck % 13 === 0) world.do('batchFaulted', { reason: 'No git.' });
    else world.do('startBatch', { origin, principles: '' });
  },

  duty(world, { id: task, agent, duty }, luck) {
    if (duty.kind === 'revise' && luck % 4) world.attempt(() => propose(world, agent, luck));
    for (const [index, { id, state, duty }] of world.state.docket.proposals.entries())
      if (state === 'ruling' && duty === task)
        world.attempt(() => triage(world, agent, id, luck === 1 ? luck : luck + index));
  },

  unblock(world) {
    const { freezes, errorBudgets, proposals } = world.state.docket;
    for (const freeze of freezes) world.do('thaw', freeze, 'operator');
    for (const { name } of errorBudgets) world.do('reportErrorBudget', { name, forget: true }, 'operator');
    if (world.state.docket.health.state === 'red') setHealth(world, 'green');
    if (proposals.some(isUndecided)) world.pass(proposals.some(({ state }) => state === 'waiting') ? 1 : 31);
  },

  afterEachCommand({ state }, before, entries) {
    const asked = (id: string) => state.decisions.filter(({ subject }) => 'id' in subject && subject.id === id).length;
    for (const proposal of state.docket.proposals) {
      const { id, duty } = proposal;
      must(asked(id) === Number(proposal.state === 'escalated'), `${id} is asked about, once, while it is escalated`);
      must(!duty || isOpen(findTask(state, duty) ?? { state: 'done' }), `${id} waits for a task that has ended`);
      const ticket = state.docket.tickets.find((each) => each.id === proposal.ticket);
      if (['approved', 'merged'].includes(proposal.state))
        must(ticket?.proposals.includes(id) && (isUnstarted(ticket) || ticket.goal), `${id} has no ticket to carry it`);
    }
    for (const ticket of state.docket.tickets) {
      must(asked(ticket.id) === Number(ticket.state === 'ready'), `${ticket.id} is asked about, once, while ready`);
      const goal = findTask(state, ticket.goal);
      const follows = goal && (goal.landed ? 'landed' : isOpen(goal) ? 'running' : goal.state);
      must(!goal || ticket.state === follows, `${ticket.id} is ${ticket.state}, and its goal is ${follows}`);
    }
    for (const entry of entries) {
      if (entry.type !== 'ticket.started') continue;
      const ticket = before.docket.tickets.find(({ id }) => id === entry.id);
      must(ticket?.state === 'cleared' && !ticket.goal, `${entry.id} starts twice, or without a yes`);
      must(ticket.clearance.by === 'operator' || obstaclesTo(before, ticket).length === 0, `${entry.id} passes a hold`);
    }
  },

  atRest({ state: { docket } }) {
    for (const { id, state } of [...docket.proposals.filter(isUndecided), ...docket.tickets.filter(isUnstarted)])
      must(false, `${id} is ${state} for ever`);
  },
};
