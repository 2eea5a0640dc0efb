import { expect, test, vi } from 'vitest';
import { connectOrStart } from '../../src/client/connection.ts';
import { supervise } from '../../src/supervisor/supervisor.ts';
import { createTeam } from '../e2e/harness/team.ts';
import { readMail } from '../e2e/harness/work.ts';

// A whole feature, in the three parts that would be the files of its folder. Each mock adds its line to a list.

vi.mock('../../src/features/protocol.ts', async (original) => {
  const [{ FEATURE_PROTOCOLS }, z, { event }] = await Promise.all([
    original(),
    import('zod'),
    import('../../src/protocol/event.ts'),
  ]);
  const toy = {
    heading: 'Toys',
    commands: {
      riddle: {
        help: 'Have an agent solve a riddle',
        callers: 'operator',
        starts: 'new work',
        input: z.strictObject({ text: z.string() }),
      },
      solve: { help: 'Give the solution', callers: 'agent', onDuty: true, input: z.strictObject({ word: z.string() }) },
    },
    events: [event('riddle.solved', { word: z.string().nullable() })],
    subjects: [],
    state: { solution: z.string().nullable() },
    emptyState: { solution: null },
  };
  return { FEATURE_PROTOCOLS: [...FEATURE_PROTOCOLS, toy] };
});

vi.mock('../../src/features/rules.ts', async (original) => {
  const [{ FEATURE_RULES }, { startReader, tell }] = await Promise.all([
    original(),
    import('../../src/kernel/index.ts'),
  ]);
  const toy = {
    name: 'toy',
    rules: {
      riddle: (change, { text }) =>
        startReader(change, 'deep-reviewer', { text, duty: { kind: 'riddle', ref: null, asked: true } }),
      solve: (change, { word }) => change.emit({ type: 'riddle.solved', word }),
    },
    apply(state, entry) {
      if (entry.type === 'riddle.solved') state.solution = entry.word;
    },
    steps: {
      afterConcluding: [
        (change) => {
          if (change.state.solution === null || change.task('t1').state !== 'done') return;
          tell(change, 'operator', `Solved: ${change.state.solution}`);
          change.emit({ type: 'riddle.solved', word: null });
        },
      ],
    },
    duties: {
      riddle: {
        syscalls: { only: ['inbox', 'solve'] },
        delegates: false,
        parent: 'waits',
        unattended: true,
        owes: ({ solution }) => (solution === null ? 'solve' : null),
      },
    },
  };
  return { FEATURE_RULES: [...FEATURE_RULES, toy] };
});

vi.mock('../../src/features/server.ts', async (original) => {
  const byRule =
    (name) =>
    ({ team }, input, { caller }) => ({ data: { id: team.decide(name, input, caller) }, text: 'Done.' });
  const toy = { name: 'toy', handlers: { riddle: byRule('riddle'), solve: byRule('solve') } };
  return { FEATURE_SERVERS: [...(await original()).FEATURE_SERVERS, toy] };
});

test('a duty with commands of its own runs to its end, with no edit to the source', async () => {
  const team = await createTeam();
  const stop = await supervise(team.project(), team.env);
  try {
    const connection = await connectOrStart(team.project(), team.env);
    await connection.call('riddle', { text: 'What has keys and no locks?' });
    connection.close();

    const agent = team.model.agent('deep-reviewer');
    const { tools } = await agent.hears();
    expect(tools.filter((tool) => /nexus|Bash/.test(tool)).sort()).toEqual(['mcp__nexus__inbox', 'mcp__nexus__solve']);
    expect(await readMail(agent)).toContain('keys and no locks');
    await agent.closes('Too soon.');
    expect((await agent.hears()).said).toContain('`solve`');
    await agent.syscalls('solve', { word: 'a piano' });
    await agent.closes('Solved.');
    expect(await team.until(({ notes }) => notes[0]?.text)).toBe('Solved: a piano');
  } finally {
    await stop();
  }
});
