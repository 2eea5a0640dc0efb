import fc from 'fast-check';
import { expect, test } from 'vitest';
import { haltOf } from '../../src/kernel/agents/halt.ts';
import { apply } from '../../src/kernel/apply.ts';
import { wakeFor } from '../../src/kernel/mail/notices.ts';
import { EMPTY_STATE } from '../../src/protocol/state.ts';
import { isOpen } from '../../src/protocol/task.ts';
import { MOVES, World } from './world.ts';

const TROUBLES = ['spend', 'spend', 'spend', 'limit', 'overload', 'login', 'crashed', 'window'] as const;
const choice = fc.noBias(fc.nat(999));
const move = fc.noBias(fc.constantFrom(...MOVES, ...TROUBLES, ...TROUBLES, ...TROUBLES));

function trouble(world: World, kind: (typeof TROUBLES)[number], a: number, b: number) {
  const busy = world.state.agents.filter(({ activity, stopped }) => activity === 'working' && stopped === null);
  const agent = busy[a % busy.length]?.name;
  const soon = world.elapsed + 3_600_000;
  if (!agent) return;
  if (kind === 'spend') world.do('spent', { agent, costUsd: b / 50, tokens: b, contextPercent: null });
  else if (kind === 'window') world.do('windowsMeasured', { windows: [{ name: '5h', percent: 90, resetsAt: soon }] });
  else if (kind !== 'crashed') world.do('outage', { agent, cause: kind, detail: '', resetsAt: b % 2 ? soon : null });
  else {
    world.do('broke', { agent, reason: 'exited with code 1', detail: '', crashed: true });
    world.exit(agent);
  }
}

test('through any budgets, outages and crashes no halted agent is woken, and every goal can still end', () => {
  const seen = new Set<string>();
  fc.assert(
    fc.property(fc.array(fc.tuple(move, choice, choice, choice), { maxLength: 150, size: 'max' }), (moves) => {
      const world = new World({ budget: { agentTokens: 600, goalUsd: 15, dayUsd: 30 } });
      world.watch = () => {
        const { state } = world;
        for (const agent of state.agents.filter((each) => haltOf(state, each))) {
          const hasSlot = state.tasks.some(({ id, slot }) => slot && id === agent.task);
          if (hasSlot || wakeFor(state, agent)) expect.unreachable(`${agent.name} goes on: ${haltOf(state, agent)}`);
        }
      };
      for (const [kind, a, b, c] of moves)
        if (TROUBLES.includes(kind)) trouble(world, kind, a, b);
        else world.play(kind, a, b, c);
      // A budget that the operator declined to extend waits for a command of theirs.
      for (const { scope, key, stage } of world.state.meters)
        if (stage === 'reached') world.do('setCap', { of: scope === 'day' ? scope : key, usd: 1e4, tokens: 1e6 });
      for (let hours = 0; hours < 20 && world.state.tasks.some(isOpen); hours++) {
        world.cooperate();
        world.pass(61);
      }
      expect(world.state.tasks.filter(isOpen).map(({ agent }) => [agent, world.status(agent)])).toEqual([]);
      expect(world.journal.reduce(apply, EMPTY_STATE)).toEqual(world.state);
      for (const { type } of world.journal) seen.add(type);
    }),
    {
      seed: Number(process.env.PROPERTY_SEED ?? 7),
      numRuns: Number(process.env.PROPERTY_RUNS ?? 15),
      endOnFailure: true,
    },
  );
  expect([...seen]).toEqual(expect.arrayContaining(['budget.set', 'rest.ended', 'rest.scheduled', 'window.reset']));
}, 600_000);
