import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test, vi } from 'vitest';
import { accepted } from '../../e2e/harness/facts.ts';
import { call, dispatch } from '../../e2e/harness/operator.ts';
import { createTeam } from '../../e2e/harness/team.ts';
import { finish, readMail } from '../../e2e/harness/work.ts';
import { attack } from '../debate/arguments.ts';

const DRAFT = {
  description: 'Reviews Rust. Use it when a crate changes.',
  access: 'read',
  domains: ['ownership'],
  prompt: Array.from({ length: 25 }, (_, index) => `Check borrow ${index}.`).join('\n'),
  memory: '- The crate is no_std.',
  trial: 'What does src/lib.rs export?',
  expected: 'Only parse.',
};

test('a Rust repository leads to a hired specialist, and a crash during its registration leaves no half role', async () => {
  const team = await createTeam({ files: { 'src/lib.rs': 'pub fn parse() {}\n' }, check: 'true' });
  const { model } = team;
  await Promise.all(
    ['a', 'b'].map(async (name) => {
      await call(team, 'dispatch', { task: 'Add a Rust module', role: 'elite-engineer', name });
      await model.agent(name).hears();
      if (name === 'a') await call(team, 'send', { to: name, text: 'Keep clippy quiet' });
      await readMail(model.agent(name));
      await finish(model.agent(name), `touch src/${name}.rs`);
    }),
  );

  const scout = model.agent('talent-scout');
  await readMail(scout);
  expect((await call(team, 'hiring')).gaps).toMatchObject([{ domain: 'rust', score: 0.57, watched: true }]);
  await scout.syscalls('trend', { value: 1, reason: 'A new edition is out.' });
  await scout.closes('Rising.');
  const sentinel = model.agent('session-sentinel');
  expect(await readMail(sentinel)).toContain('0.72');
  await sentinel.syscalls('cosign', { verdict: 'co-signed', reason: 'I counted.' });
  await sentinel.closes('Signed.');

  await model.agent('recruiter').syscalls('inbox');
  await model.agent('recruiter').closes('Locks are held across awaits.');
  const drafter = model.agent('recruiter-2');
  expect(await readMail(drafter)).toContain('> Locks are held across awaits.');
  expect(await drafter.syscalls('draft', { ...DRAFT, prompt: 'Be good.' })).toMatch(/25.*1 of 3/);
  expect(await drafter.syscalls('draft', DRAFT)).toMatch(accepted('rust-expert'));
  await drafter.closes('Drafted.');
  const survives = async (name: string, reads: string) => {
    expect(await readMail(model.agent(name))).toContain(reads);
    await model.agent(name).syscalls('challenge', attack('survived'));
    await model.agent(name).closes('It stands.');
  };
  await survives('challenger', '> Check borrow 24.');

  // Only the two writers' worktrees wait for `prune`.
  for (const name of ['talent-scout', 'session-sentinel', 'recruiter', 'recruiter-2', 'challenger'])
    await team.entry((entry) => entry.type === 'agent.exited' && entry.agent === name);
  expect(team.git('worktree', 'list').match(/worktrees\/a\d+/g)).toHaveLength(2);

  // An existing file with the same name rolls the whole registration back.

  const [memory, role, routing] = [
    'agent-memory/roles/rust-expert/MEMORY.md',
    'agents/rust-expert.md',
    'agent-memory/routing/rust-expert.yaml',
  ].map((path) => `.nexus/${path}`);
  const first = await team.asked('hire');
  team.write({ [routing]: 'languages: {}\n' });
  await call(team, 'answer', { id: first.id, choice: 'yes' });
  await team.entry((entry) => entry.type === 'role.struck');
  expect([team.read(memory), team.read(role)]).toEqual([null, null]);
  expect((await call(team, 'trust')).map((row) => row.role)).not.toContain('rust-expert');
  team.git('clean', '-fq', routing);

  // Nobody reads this pipe, so the supervisor stops for good as it begins the last of the three files.
  const { id, detail } = await team.asked('hire');
  const { pid } = (await call(team, 'status')).supervisor;
  const folder = join(team.root, '.nexus/agent-memory/routing');
  mkdirSync(folder, { recursive: true });
  execaSync('mkfifo', [join(folder, `.rust-expert.yaml.${pid}.tmp`)]);
  const answered = team.tryCli(['answer', id, 'yes']);
  await vi.waitUntil(() => team.read(role), { timeout: 60_000 });
  process.kill(pid, 'SIGKILL');
  await answered;
  expect(team.read(routing)).toBeNull();

  await team.cli('up');
  for (const path of [memory, role, routing]) expect(detail).toContain(`## ${path}\n${team.read(path)}`);
  expect(await team.cli('roles', 'check')).toEqual([]);
  const candidate = model.agent('rust-expert');
  expect((await candidate.hears()).system).toContain(DRAFT.prompt);
  expect(await readMail(candidate)).toContain(DRAFT.trial);
  expect((await candidate.hears()).history).toContain('The crate is no_std.');
  await candidate.closes('It exports parse.');
  await survives('challenger-2', '> It exports parse.');

  await team.until(({ notes }) => notes.some(({ text }) => /rust-expert.*probation/.test(text)));
  expect(await team.cli('hiring')).toMatchObject({ gaps: [], hires: [{ role: 'rust-expert', phase: 'probation' }] });
  expect(await call(team, 'dispatch', { task: 'Review it', domain: 'rust' })).toMatchObject({ agent: 'rust-expert-2' });
}, 180_000);

test('manifests and a failed task show fields that no extension does', async () => {
  const files = {
    'requirements.txt': 'boto3>=1.34\ntorch==2.3  # not stripe\nscikit-learn\n',
    'infra/package.json': '{\n  "description": "Not azure-sdk",\n  "dependencies": { "aws-cdk-lib": "2" }\n}\n',
    'infra/cdk.json': '{}\n',
    'vendor/sdk/go.mod': 'require github.com/stripe/stripe-go v76\n',
  };
  const team = await createTeam({ files });
  const ann = await dispatch(team, 'ann', 'Fix the UART driver');
  await ann.endsWith('give-up', { reason: 'I cannot read the datasheet.' });
  await team.task('t1', 'failed');
  const { gaps } = await team.cli('hiring');
  expect(Object.fromEntries(gaps.map(({ domain, signals }) => [domain, signals]))).toEqual({
    aws: expect.objectContaining({ share: 0.75, poor: 0 }),
    ml: expect.objectContaining({ share: 0.5, poor: 0 }),
    embedded: expect.objectContaining({ share: 0, poor: 0.33 }),
  });
});
