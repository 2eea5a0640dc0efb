import fc from 'fast-check';
import { expect, test } from 'vitest';
import { history, simulate } from './simulation.ts';

const SEED = Number(process.env.PROPERTY_SEED ?? 20_240_229);
const RUNS = Number(process.env.PROPERTY_RUNS ?? 35);

/** The types of its events, and what its decisions were about. */
function happenings(world): string[] {
  const subjects = world.entries('decision.opened').map(({ decision }) => decision.subject);
  return [
    ...world.journal.map(({ type }) => type),
    ...subjects.map(({ type, hold }) => (type === 'hold' ? hold : type)),
  ];
}

test('the rules hold through any history, and once everyone cooperates every goal ends', { timeout: 600_000 }, () => {
  const seen = new Set<string>();
  fc.assert(
    fc.property(history, (played) => {
      for (const what of happenings(simulate(played).world)) seen.add(what);
    }),
    { seed: SEED, endOnFailure: true, numRuns: RUNS },
  );
  // Histories that never get this far would prove nothing.
  const deep = [
    'task.returned',
    'task.merging',
    'task.reopened',
    'task.archived',
    'base.checked',
    'mail.paged',
    'agent.reassigned',
    'agent.equipped',
    'agent.specialty',
    'value.set',
    'task.superseded',
    'task.handed',
    'task.amended',
    'task.unclosed',
    'finding.referred',
    'role.failed',
    'challenge.given',
    'dispute.ended',
    'council.concluded',
    'rest.ended',
    'plan',
    'cap',
    'stranded',
    'ticket.started',
    'job.acted',
    'link.settled',
    'hire.moved',
    'memory.learned',
  ];
  expect(deep.filter((type) => !seen.has(type))).toEqual([]);
});

// Too rare for the runs above. The last two have a crash just after a login was mended, and a challenged result under a
// finding's verdict.
test.each([
  [235, ['mail.requeued', 'goal.waived', 'budget', 'gate']],
  [310, ['task.combined']],
  [62, ['replacement']],
  [2254, ['task.ended']],
  [4179, ['task.ended']],
])('the history of seed %i comes to rest within the rules, through %j', (seed, wanted) => {
  const { world } = simulate({ ...fc.sample(history, { seed, numRuns: 1 })[0], subjects: [] });
  expect(happenings(world)).toEqual(expect.arrayContaining(wanted));
});
