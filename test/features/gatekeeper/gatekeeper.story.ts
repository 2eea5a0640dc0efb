import { expect, test } from 'vitest';
import { accepted, inOrder, refused } from '../../e2e/harness/facts.ts';
import { call, dispatch, readAll } from '../../e2e/harness/operator.ts';
import { createTeam, type Team } from '../../e2e/harness/team.ts';
import { finish, readUntil, shell } from '../../e2e/harness/work.ts';
import { brief, markdown, REDESIGN, TERMS, UPGRADE } from '../../fixtures/briefs.ts';

const configure = (team: Team, gatekeeper: object, more = {}) =>
  team.write({ '.nexus/config.json': JSON.stringify({ gatekeeper, ...more }) });

async function gatekeeperAt(team: Team, name: string) {
  const agent = team.model.agent(name);
  return { agent, told: [...(await readAll(agent)).values()].join('\n') };
}

test('a security patch and a redesign become one ticket, which the security author must approve', async () => {
  const team = await createTeam({
    files: { 'src/login/form.ts': 'old\n', '.nexus/agent-memory/principles.md': '\ufeff- Safety before looks.\r\n' },
  });
  configure(team, { batchSeconds: 3600 }, { mode: 'fast' });
  await call(team, 'dispatch', { task: 'Audit the shop', role: 'deep-reviewer', name: 'security' });
  const security = team.model.agent('security');
  const web = await dispatch(team, 'web', 'Mend the footer');

  expect(await security.syscalls('propose', { brief: markdown({ risks: '' }) })).toMatch(/^\[NEXUS:ERR\] [^.]*risks/);
  expect(await security.syscalls('propose', { brief: markdown() })).toMatch(accepted('p1'));

  // A worker can neither rule nor start work, by syscall or by command line.
  expect((await web.hears()).tools).not.toContain('mcp__nexus__triage');
  expect(await web.syscalls('dispatch', { task: 'Redesign it' })).toMatch(refused('`propose`'));
  expect(await shell(web, 'nexus-tui --json triage p1 approve mine')).toContain('"syscall-not-allowed"');
  expect(await shell(web, 'nexus-tui --json dispatch Redesign')).toContain('"planners-only"');
  await shell(web, 'echo footer > src/login/footer.ts');
  expect(await web.syscalls('propose', { brief: brief(REDESIGN) })).toMatch(
    inOrder('[NEXUS:OK]', 'p1', 'src/login/form.ts', 't2', 'src/login/footer.ts'),
  );

  configure(team, { batchSeconds: 0 }, { mode: 'fast' });
  expect(await team.cli('proposals')).toMatchObject([{ id: 'p1' }, { id: 'p2' }]);
  const { agent: gatekeeper, told } = await gatekeeperAt(team, 'gatekeeper');
  expect(told).toMatch(inOrder('p1, p2', 'Safety before looks', 'proposal p2', 'src/login/**'));
  expect(await gatekeeper.syscalls('dispatch', { task: 'Do it' })).toMatch(refused('starting agents'));
  const merge = { id: 'p2', verdict: 'merge', with: ['p1'], reason: 'One form', role: 'elite-engineer', ...TERMS };
  expect(await gatekeeper.syscalls('triage', merge)).toMatch(accepted('p2', 'merged', 'k1', 'p1'));
  await gatekeeper.closes('Merged.');
  expect(await readUntil(security, 'merged')).toMatch(inOrder('k1', 'role', 'review'));
  await security.closes('Audited.');
  await team.task('t1', 'done');

  const { id, detail } = await team.asked('ticket');
  expect(detail).toContain('elite-engineer, deep-reviewer');
  expect((await team.tryCli(['answer', id, 'yes'])).stdout).toMatch(inOrder('k1', 't4', 'queued', 't2'));
  await call(team, 'kill', { agent: 'web' });
  const builder = team.model.agent('ticket-k1');
  expect(await readUntil(builder, 'Allow only relative')).toMatch(/p2: One field a step.*p1: Allow only relative/s);
  await finish(builder, 'echo new > src/login/form.ts');

  await team.task('t4', 'reviewing');
  await team.cli('waive', 't4', 'elite-engineer');
  const reviewer = team.model.agent('deep-reviewer');
  expect(await readUntil(reviewer, 'Review goal t4')).toContain('Allow only relative redirects');
  await team.refuses(['land', 't4'], 'not-done', 't4', 'reviewing');
  await reviewer.endsWith('review', { verdict: 'approve', notes: 'The redirect is safe.\nstop-1: not met' });

  await team.task('t4', 'done');
  await team.cli('land', 't4');
  expect(team.read('src/login/form.ts')).toBe('new\n');
  expect(await team.cli('tickets')).toMatchObject([{ id: 'k1', state: 'landed', proposals: ['p2', 'p1'] }]);
});

test('an upgrade is deferred while the check is red, and approved once it is green', async () => {
  const check = 'cat mended';
  const team = await createTeam({ check, files: { 'package.json': '{}\n' } });
  const commit = (name: string) => {
    team.write({ [name]: '{ }\n' });
    team.git('add', name);
    team.git('commit', '-qm', `Change ${name}`);
  };
  configure(team, { batchSeconds: 0 }, { check });
  team.write({
    'brief.md': `\ufeff${markdown(UPGRADE)
      .replace(/^## .*/gm, (line) => line.toUpperCase())
      .replaceAll('\n', '\r\n')}`,
  });
  expect(await team.tryCli(['propose', '--brief', 'breif.md'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('breif.md'),
  });
  expect(await team.cli('propose', '--brief', 'brief.md')).toMatchObject({ id: 'p1' });

  const approval = { id: 'p1', verdict: 'approve', reason: 'It is due', ...TERMS };
  const first = await gatekeeperAt(team, 'gatekeeper');
  expect(first.told).toMatch(/\bred\b.*`cat mended`.*No such file/s);
  expect(await first.agent.syscalls('triage', approval)).toMatch(refused('main branch is red'));
  await first.agent.syscalls('triage', { id: 'p1', verdict: 'defer', until: 'green', reason: 'Main is red' });
  await first.agent.closes('Deferred.');
  await team.task('t1', 'done');
  expect(await team.cli('proposals')).toMatchObject([{ id: 'p1', state: 'deferred' }]);

  // The supervisor looks again by itself, and at once after a restart.
  await team.crash();
  commit('mended');
  await team.cli('up');
  const second = await gatekeeperAt(team, 'gatekeeper-2');
  expect(second.told).toMatch(inOrder('green', 'defer', 'gatekeeper', 'Main is red'));
  expect(await second.agent.syscalls('triage', approval)).toMatch(accepted('p1', 'approved', 'k1'));

  // The ticket's file changes before it starts, so it needs a new ruling. With unasked work off, the operator must rule.
  commit('package.json');
  configure(team, { batchSeconds: 0 }, { check, budget: { unasked: false } });
  expect(await team.cli('tickets', 'start', 'k1')).toEqual({ id: 'k1', state: 'stale', goal: null });
  await team.asked('proposal');
});

test('CI is asked again while a proposal waits on it, though no commit comes', async () => {
  const team = await createTeam();
  configure(team, { ci: 'cat ../mended', batchSeconds: 3600 });
  await call(team, 'propose', { brief: markdown() });
  await call(team, 'answer', { id: 'd1', choice: 'yes' });
  expect(await team.cli('health')).toMatchObject({ state: 'red' });
  team.write({ mended: '' }, team.top);
  await call(team, 'triage', { id: 'p1', verdict: 'defer', until: 'green', reason: 'CI is red' });
  await team.entry((entry) => entry.type === 'proposal.moved' && entry.standing.state === 'waiting');
  expect((await team.tryCli(['holds'])).stdout).toMatch(inOrder('green', '`cat ../mended`'));
});

test('a ticket that cannot be started leaves a team down', async () => {
  const team = await createTeam();
  await dispatch(team, 'ann', 'Write a file');
  await team.cli('down');
  const { seq } = await call(team, 'status');
  await team.refuses(['tickets', 'start', 'k99'], 'ticket-not-found', 'k99');
  expect(team.journal().filter((entry) => entry.seq > seq && entry.type !== 'syscall')).toEqual([]);
});

test("a reviewer's ruling that a stop condition is met holds the ticket until the operator answers", async () => {
  const team = await createTeam({ files: { 'src/login/form.ts': 'old\n' } });
  configure(team, { batchSeconds: 3600 }, { mode: 'fast' });
  await call(team, 'propose', { brief: markdown() });
  await call(team, 'triage', { id: 'p1', verdict: 'approve', reason: 'Worth it', role: 'elite-engineer', ...TERMS });
  const builder = team.model.agent('ticket-k1');
  await readUntil(builder, TERMS.stop);
  await finish(builder, 'echo new > src/login/form.ts');
  const reviewer = team.model.agent('deep-reviewer');
  await readUntil(reviewer, `stop-1: ${TERMS.stop}`);
  await reviewer.endsWith('review', { verdict: 'approve', notes: 'stop-1: met, the cookie is renamed' });

  const { id, text, detail } = await team.asked('gate');
  expect(`${text}\n${detail}`).toMatch(inOrder(TERMS.stop, TERMS.fallback, 'the cookie is renamed'));
  await team.refuses(['land', 't1'], 'not-done', 't1');
  await team.cli('answer', id, 'waive');
  await team.task('t1', 'done');
});
