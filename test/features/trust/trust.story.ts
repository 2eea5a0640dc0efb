import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { accepted, inOrder, refused } from '../../e2e/harness/facts.ts';
import { archiveFinishedGoals, call } from '../../e2e/harness/operator.ts';
import { createTeam } from '../../e2e/harness/team.ts';
import { finish, readMail, readUntil, shell, UNREVIEWED } from '../../e2e/harness/work.ts';
import { refusal } from '../../refusal.ts';
import { attack } from '../debate/arguments.ts';

const PAY = 'export function pay(sum) {\n  if (sum < 0) throw new Error();\n  return db.run(INSERT, [sum]);\n}\n';

const ownRole = (name: string) =>
  `---\nname: ${name}\ndescription: Reads ledgers. Use for billing.\naccess: read\ndomains: [billing]\n---\nRead the ledger.\n`;

test('an invented finding is refuted, and reaches neither the boss nor the operator as a fact', async () => {
  const team = await createTeam({ files: { 'pay.js': PAY } });
  await team.cli('dispatch', 'Is pay.js safe?', ...UNREVIEWED);
  const [boss, finder, validator] = ['boss', 'finder', 'evidence-validator'].map((name) => team.model.agent(name));
  expect(await boss.syscalls('dispatch', { task: 'Audit pay.js', domain: 'security', name: 'finder' })).toMatch(
    accepted('security', 'deep-reviewer', 'active', '0.64', '0 verdicts', 'only'),
  );
  await boss.says('Waiting.');

  const file = (more: object) =>
    finder.syscalls('finding', { evidence: 'I read it.', file: 'pay.js', line: 3, severity: 'High', ...more });
  expect(await file({ claim: 'A slip.', file: 'Pay.js' })).toMatch(refused('Pay.js', 'pay.js'));
  // What a reader's shell writes is not in the commit.
  await shell(finder, 'echo "eval(sum)" >> pay.js');
  expect(await file({ claim: 'It evals its input.', quote: 'eval(sum)' })).toMatch(
    /NEXUS:ERR\].*f1.*refuted.*\b[0-9a-f]{7}\b.*pay.js.*quote/,
  );
  expect(await file({ claim: 'It has a SQL injection.', quote: 'db.run(INSERT, [sum])' })).toMatch(accepted('f2'));
  expect(await file({ claim: 'NaN is paid.', file: 'pay.js:2', line: 2, verify: 'Call pay(NaN).' })).toContain('f3');
  await finder.closes('It has a SQL injection, and it evals its input.', { flag: 'It has a SQL injection!' });

  expect(await readMail(validator)).toMatch(inOrder('2 findings', 'f2, f3', 'Call pay(NaN)'));
  await team.task('t2', 'checking');
  await validator.syscalls('validate', { finding: 'f2', verdict: 'refuted', reason: 'The sum is a bound parameter.' });
  await validator.syscalls('validate', { finding: 'f3', verdict: 'Confirmed', reason: 'NaN < 0 is false.' });
  await validator.closes('Judged.');

  expect(await readUntil(boss, 't2 (finder) is done')).toMatch(
    /f2 .* is UNVALIDATED[\s\S]*Flag on t2[\s\S]*f1 REFUTED.*\nf2 REFUTED.*bound parameter.*\nf3 CONFIRMED.*\n.*confirmed.*\n\nIt has a SQL injection/,
  );
  expect((await boss.hears()).tools).not.toContain('mcp__nexus__validate');
  await boss.closes('It has a SQL injection.');
  expect((await team.cli('wait', 't1')).result).toMatch(/^f1 REFUTED.*\nf2 REFUTED.*SQL injection/);
  const carriers = team
    .journal()
    .flatMap((entry) => (entry.type === 'mail.queued' && entry.message.to !== validator.name ? entry.message.text : []))
    .filter((text) => text.includes('SQL injection'));
  expect(carriers).toEqual(Array(4).fill(expect.stringMatching(/f2 (\S+ is UNVALIDATED|REFUTED).*SQL injection/s)));

  const [standing] = await call(team, 'trust', { role: 'deep-reviewer' });
  expect(standing).toMatchObject({ confirmed: 1, refuted: 2, trend: 'falling' });
  expect(await team.cli('trust', 'verdict', 'deep-reviewer', 'partial', '--finding', 'f3')).toMatchObject({
    confirmed: 0,
    partial: 1,
    count: 3,
  });
  expect((await team.cli('findings')).map(({ status }) => status)).toEqual(['refuted', 'refuted', 'partial']);
});

test('three failures quarantine a role until its release, and a challenger admits a candidate', async () => {
  const team = await createTeam({
    files: { '.nexus/agents/auditor.md': ownRole('auditor'), '.nexus/agents/clerk.md': ownRole('clerk') },
  });
  await Promise.all(
    ['a', 'b', 'c'].map(async (name) => {
      await call(team, 'dispatch', { task: 'Balance the books', role: 'auditor', name });
      await team.model.agent(name).replies({ calls: [{ tool: 'mcp__nexus__give-up', input: { reason: 'No.' } }] });
    }),
  );
  await team.until(({ notes }) => notes.some(({ text }) => /^auditor.*quarantine/.test(text)));
  await team.crash();
  await team.refuses(['dispatch', 'Again', '--role', 'auditor'], 'role-unavailable', 'trust release auditor');

  await call(team, 'trust stage', { role: 'clerk', stage: 'candidate' });
  await expect(call(team, 'dispatch', { task: 'Again', domain: 'billing' })).rejects.toThrow(
    refusal('no-role-fits', 'auditor (read,', 'quarantine', 'clerk (read, candidate)'),
  );
  await call(team, 'trust vet', { role: 'clerk' });
  const challenger = team.model.agent('challenger');
  expect(await readMail(challenger)).toContain('> Read the ledger.');
  await challenger.syscalls('challenge', attack('survived'));
  await challenger.closes('It is harmless.');
  await team.until(({ notes }) => notes.some(({ text }) => /clerk.*probation/.test(text)));
  expect(await call(team, 'dispatch', { task: 'Again', domain: 'billing' })).toMatchObject({ agent: 'clerk' });

  expect(await team.cli('trust', 'release', 'auditor')).toMatchObject({ stage: 'probationary', quarantined: false });
  expect(await call(team, 'dispatch', { task: 'Again', domain: 'billing' })).toMatchObject({ agent: 'auditor' });
});

test('100 verdicts at once, 40 of them repeats, count once each, and a later one replaces its like after a crash', async () => {
  const team = await createTeam();
  const role = 'go-expert';
  const verdictOn = (n: number) => (n < 36 ? 'confirmed' : n < 46 ? 'partial' : n < 55 ? 'refuted' : 'unverifiable');
  await call(team, 'up');
  await Promise.all(
    Array.from({ length: 100 }, (_, index) => {
      const n = index < 80 ? Math.floor(index / 2) : index - 40;
      return call(team, 'trust verdict', { role, verdict: verdictOn(n), finding: `review-${n}` });
    }),
  );
  const [standing] = await call(team, 'trust', { role });
  expect(standing).toMatchObject({ confirmed: 36, partial: 10, refuted: 9, count: 55, weight: 45.5 / 60 });
  expect(standing.verdicts).toHaveLength(60);

  await team.crash();
  expect(await call(team, 'trust verdict', { role, verdict: 'refuted', finding: 'review-0' })).toMatchObject({
    confirmed: 35,
    refuted: 10,
  });
});

test("the check's verdicts move trust, and the ledger's file is written again once their goal has been archived", async () => {
  const team = await createTeam({ check: '! cat broken' });
  const [boss, api] = ['boss', 'api'].map(team.model.agent);
  const ledger = '.nexus/agent-memory/trust-ledger/standings.json';
  await team.cli('dispatch', 'Add a greeting', ...UNREVIEWED);
  await boss.syscalls('dispatch', { task: 'Write hello.txt', name: 'api' });
  await finish(api, 'echo not yet > broken');
  await readUntil(api, 'not yet');
  await finish(api, 'mv broken hello.txt', 'Renamed it.');
  await readUntil(boss, 'Renamed it.');
  await boss.closes('The greeting is added.');
  await team.cli('answer', (await team.decision('landing')).id, 'no');
  const rows = expect.arrayContaining([
    expect.objectContaining({ role: 'elite-engineer', confirmed: 0, partial: 0, refuted: 1, weight: 0.75 }),
    expect.objectContaining({ role: 'cto', confirmed: 1, partial: 0, refuted: 0, weight: 5.5 / 6 }),
  ]);
  expect(await team.cli('trust')).toEqual(rows);
  expect(JSON.parse(team.read(ledger) ?? '')).toEqual(await team.cli('trust'));
  expect(team.git('status', '--porcelain', '-uall')).not.toContain('trust-ledger');

  await archiveFinishedGoals(team);
  await team.cli('down');
  rmSync(join(team.root, ledger));
  await team.cli('wait', 't1');
  await expect.poll(() => JSON.parse(team.read(ledger) ?? '[]')).toEqual(rows);
});
