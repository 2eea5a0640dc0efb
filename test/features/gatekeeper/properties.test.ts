import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isUndecided, RulingVerdict } from '../../../src/features/gatekeeper/records.ts';
import { obstaclesTo } from '../../../src/features/gatekeeper/rules/conditions.ts';
import { apply } from '../../../src/kernel/apply.ts';
import { Event } from '../../../src/protocol/events.ts';
import { Refusal } from '../../../src/protocol/refusal.ts';
import { EMPTY_STATE, State } from '../../../src/protocol/state.ts';
import { isOpen } from '../../../src/protocol/task.ts';
import { REDESIGN, UPGRADE } from '../../fixtures/briefs.ts';
import { Docket, MINUTE } from './docket.ts';

const SEED = Number(process.env.PROPERTY_SEED ?? 20_240_229);
const RUNS = Number(process.env.PROPERTY_RUNS ?? 50);

type Move = (docket: Docket, a: number, b: number) => unknown;

const pick = <Item>(list: readonly Item[], choice: number) => list[choice % list.length];
const living = ({ state }: Docket, choice: number) =>
  pick(
    state.agents.filter(({ stopped }) => stopped === null),
    choice,
  )?.name ?? 'nobody';
const ticketOf = ({ state }: Docket, choice: number) => pick(state.docket.tickets.slice(-3), choice)?.id ?? 'k0';
const partsOf = (choice: number) => ({ ...pick([{}, REDESIGN, UPGRADE], choice), effort: `${choice} hours` });

function triage(docket: Docket, a: number, b: number, caller?: string) {
  const { proposals } = docket.state.docket;
  const id = pick(caller ? proposals : proposals.filter(({ state }) => state === 'ruling'), a)?.id ?? 'p0';
  const verdict = pick([...RulingVerdict.options, 'return', 'approve'] as const, b);
  const until = pick(['green', 'clear', 'h1', 'k1', 't1', '1h'], a >> 2);
  const more = { merge: { with: [pick(proposals, b >> 3)?.id ?? 'p0'] }, defer: { until } }[verdict];
  docket.triage(id, verdict, more, caller);
}

const MOVES: Record<string, [weight: number, Move]> = {
  author: [3, (docket, a) => docket.author(`author-${docket.state.seq}`, partsOf(a))],
  propose: [3, (docket, a, b) => docket.propose(b % 2 ? 'operator' : living(docket, b), partsOf(a))],
  revise: [
    3,
    (docket, a, b) => docket.propose(living(docket, b), { revises: pick(docket.state.docket.proposals, a)?.id }),
  ],
  batch: [5, (docket) => [docket.pass(MINUTE), docket.do('startBatch', { origin: docket.origin, principles: '' })]],
  fault: [
    1,
    (docket, a) =>
      a % 2
        ? docket.do('batchFaulted', { reason: 'No git' })
        : docket.do('ticketFaulted', { id: ticketOf(docket, a), reason: 'No git' }),
  ],
  triage: [12, triage],
  overrule: [2, (docket, a, b) => triage(docket, a, b, 'operator')],
  usurp: [1, (docket, a, b) => triage(docket, a, b, living(docket, a))],
  answer: [
    4,
    (docket, a, b) => docket.answer(pick(['proposal', 'ticket', 'ticket', 'principle'], a), b % 3 ? 'yes' : 'no'),
  ],
  look: [4, (docket, a, b) => docket.look(ticketOf(docket, a), b % 2 ? ['package.json', 'src/login/form.ts'] : [])],
  kill: [3, (docket, a) => docket.kill(living(docket, a))],
  revive: [1, (docket, a) => docket.revive(pick(docket.state.agents, a)?.name ?? 'nobody')],
  hold: [
    1,
    (docket, a) => docket.do('freeze', { kind: 'hold', reason: 'Wait', until: pick(['5m', '1h'], a) }, 'operator'),
  ],
  health: [2, (docket, a) => docket.health(a % 3 ? 'green' : 'red')],
  time: [2, (docket, a) => docket.pass(pick([1, 5, 20, 90, -30], a) * MINUTE)],
  down: [1, (docket, a) => docket.do('setDown', { down: a % 3 === 0 })],
  restart: [1, restart],
};

/** Goes on from what is on disk: the checkpoint, or the journal alone. Every process is gone. */
function restart(docket: Docket, choice: number) {
  const stored = (value: unknown) => JSON.parse(JSON.stringify(value));
  const recovered =
    choice % 4
      ? State.parse(stored(docket.state))
      : docket.journal.reduce(
          (state, { seq, at, ...event }) => apply(state, { ...Event.parse(stored(event)), seq, at }),
          EMPTY_STATE,
        );
  expect(recovered.docket).toEqual(docket.state.docket);
  docket.state = recovered;
  for (const { name } of recovered.agents.filter(({ process }) => process)) docket.exit(name);
}

/** Each proposal that was ever filed is somewhere, and something will carry an open one on. */
function lostProposals(docket: Docket) {
  const { docket: live, decisions, tasks } = docket.state;
  const archived = docket.entries('proposal.archived').map(({ record }) => record);
  const isAsked = (id: string | null) => decisions.filter(({ subject }) => subject.id === id).length === 1;
  return docket.entries('proposal.filed').filter(({ record: { id } }) => {
    const [proposal, twin] = [...live.proposals, ...archived].filter((each) => each.id === id);
    if (!proposal || twin) return true;
    if (archived.includes(proposal)) return isUndecided(proposal);
    if (proposal.state === 'killed') return proposal.rulings.at(-1)?.verdict !== 'kill';
    if (proposal.state === 'escalated') return !isAsked(id);
    if (proposal.state === 'ruling') return !tasks.some((task) => task.id === proposal.duty && isOpen(task));
    if (isUndecided(proposal)) return false;
    const ticket = live.tickets.find((each) => each.id === proposal.ticket && each.proposals.includes(id));
    return !ticket || (ticket.state === 'ready' ? !isAsked(ticket.id) : ticket.state !== 'cleared' && !ticket.goal);
  });
}

test('no sequence of commands and restarts drops a proposal', { timeout: 600_000 }, () => {
  const names = Object.entries(MOVES).flatMap(([name, [weight]]) => Array<string>(weight).fill(name));
  const choice = fc.noBias(fc.nat(999));
  const moves = fc.array(fc.tuple(fc.noBias(fc.constantFrom(...names)), choice, choice), {
    maxLength: 150,
    size: 'max',
  });
  const seen = new Set<string>();
  fc.assert(
    fc.property(fc.boolean(), moves, (alone, history) => {
      const docket = new Docket({ gatekeeper: { startAlone: alone ? { ticketUsd: 1, dailyUsd: 2 } : undefined } });
      for (const [name, a, b] of history) {
        const before = docket.state;
        try {
          MOVES[name][1](docket, a, b);
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
        }
        expect(lostProposals(docket)).toEqual([]);
        for (const entry of docket.journal.slice(before.seq)) {
          if (entry.type === 'proposal.moved' || entry.type === 'ticket.moved')
            seen.add(entry.standing?.state ?? entry.state);
          if (entry.type !== 'proposal.ruled' || entry.ruling.by === 'operator') continue;
          expect(docket.agent(entry.ruling.by).role).toBe('gatekeeper');
          if (['approve', 'merge'].includes(entry.ruling.verdict))
            expect(obstaclesTo(before, docket.proposal(entry.id).brief)).toEqual([]);
        }
      }
      // With no agent doing anything more, time alone brings whatever is open to the operator.
      for (let round = 0; round < 3; round++) docket.pass(15 * 24 * 60 * MINUTE);
      expect(lostProposals(docket)).toEqual([]);
      expect(docket.state.docket.proposals.filter((each) => isUndecided(each) && each.state !== 'escalated')).toEqual(
        [],
      );
      for (const { type } of docket.journal) seen.add(type);
    }),
    { seed: SEED, endOnFailure: true, numRuns: RUNS },
  );
  // Histories that never get this far would prove nothing.
  const deep = 'deferred returned escalated merged killed stale dropped proposal.revised ticket.started';
  expect([...seen]).toEqual(expect.arrayContaining(deep.split(' ')));
});
