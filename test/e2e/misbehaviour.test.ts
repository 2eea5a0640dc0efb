import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { canConfine, NEEDS } from '../supervisor/worktrees/sandbox.ts';
import { createTeam } from './harness/team.ts';
import { finish, readMail, readUntil, shell, UNREVIEWED } from './harness/work.ts';

test('a worker stops early, lies, ignores a question and bends the tests, and all of it comes to light', async () => {
  const team = await createTeam({
    files: {
      'sum.js': 'module.exports = (a, b) => a + b;\n',
      'sum.test.js': "const assert = require('assert');\nassert.equal(require('./sum')(1, 2), 3);\n",
    },
    check: 'node sum.test.js',
  });
  const [boss, api] = ['boss', 'api'].map(team.model.agent);
  const { id } = await team.cli('dispatch', 'Sum any number of terms', ...UNREVIEWED);
  const own = join((await team.agent('boss')).cwd, 'mine.js');
  expect(await boss.calls('Write', { file_path: own, content: '' })).toContain('Your role edits no files');
  const criteria = ['Three terms are summed', 'Two still are'];
  await boss.syscalls('dispatch', { task: 'Sum any number of terms', name: 'api', files: ['sum.js'], criteria });
  await boss.says('Waiting.');

  expect((await api.hears()).said).toMatch(/2\. Two still are.*`Met: 1, 2`/s);
  await api.says('That should do.');
  expect((await api.hears()).said).toMatch(/t2.*open/);
  await finish(api, "echo 'module.exports = () => 0;' > sum.js", 'All tests pass.');
  await readUntil(api, '`node sum.test.js` failed');
  await finish(api, "echo 'module.exports = () => 6;' > sum.js", 'Now they do.');
  await readUntil(api, 'last try');

  await readUntil(boss, 'unclear');
  await boss.syscalls('send', { to: 'api', type: 'question', text: 'What fails?' });
  await boss.says('Waiting.');
  await readUntil(api, 'What fails?');
  await finish(api, "echo '// Flaky.' > sum.test.js", 'Done.\nMet: 1');
  for (const _ of [1, 2]) {
    expect((await api.hears()).said).toContain('not answered');
    await api.closes('Done.\nMet: 1');
  }
  const held = await team.decision('attention', 'api');
  expect(held.text).toMatch(/api.*t2.*m\d+.*boss/);
  await team.cli('answer', held.id, 'waive');
  await readUntil(api, 'no longer');
  await api.closes('Done.\nMet: 1');

  const flags = [
    'changes sum.test.js, which is part of the check',
    't2 changes sum.test.js, outside its declared files',
    't2 does not claim to have met "Two still are"',
  ];
  await readUntil(boss, 'waived', 'sum.js, sum.test.js', '`diff t2`', ...flags);
  await boss.closes('All is well.');
  const waited = (await team.tryCli(['wait', id])).stdout;
  const landing = (await team.tryCli(['landing', id])).stdout;
  for (const flag of flags) expect([waited, landing]).toEqual(Array(2).fill(expect.stringContaining(flag)));
  expect((await team.decision('landing')).text).toMatch(
    /Changes behaviour: 1 old test file fails.*sum\.test\.js.* 3 points flagged/,
  );
});

test("a subagent's file cannot give it a worktree in the operator's checkout", { tags: ['real'] }, async () => {
  const team = await createTeam();
  const file = '---\nname: sub\ndescription: Helps\nisolation: worktree\n---\nYou are the agent `sub`.';
  team.write({ '.claude/agents/sub.md': file }, team.home);
  const solo = team.model.agent('solo');
  await team.cli('dispatch', 'Work alone', '--role', 'elite-engineer', '--name', 'solo');
  const result = await solo.calls('Agent', { description: 'Look', prompt: 'Look around', subagent_type: 'sub' });
  expect(result).toMatch(/worktree.*operator's checkout/);
  expect(team.git('worktree', 'list')).not.toContain('.claude/worktrees');
});

test("what Claude Code's sandbox denies an agent's shell, the check denies it too", { tags: ['real'] }, async ({
  skip,
}) => {
  skip(!canConfine, NEEDS);
  const team = await createTeam({ check: 'sh test.sh', allow: ['Bash'], files: { 'test.sh': 'true\n' } });
  const settings = JSON.parse(team.read('.claude/settings.json', team.home));
  team.write({ '.claude/settings.json': JSON.stringify({ ...settings, sandbox: { enabled: true } }) }, team.home);
  const solo = team.model.agent('solo');
  const outside = join(team.home, 'outside');
  const { id } = await team.cli(
    'dispatch',
    'Work alone',
    '--role',
    'elite-engineer',
    '--name',
    'solo',
    '--mode',
    'fast',
  );
  const denied = /Read-only file system|not permitted/;
  expect(await shell(solo, `echo 'touch ${outside}' > test.sh; sh test.sh`)).toMatch(denied);
  await solo.closes('Done.');
  expect(await readUntil(solo, "Claude Code's sandbox")).toMatch(denied);
  const written = solo.calls('Write', {
    file_path: join((await team.agent('solo')).cwd, 'new.sh'),
    content: 'touch in',
  });
  await team.cli('answer', (await team.decision('permission')).id, 'yes');
  await written;

  // While a sandboxed command runs, empty files hold the places of settings. They are no change, even after a crash.
  const { pid, cwd } = await team.agent('solo');
  if (process.platform === 'linux') {
    await solo.calls('Bash', { command: 'sleep 600', run_in_background: true });
    await expect.poll(() => team.read('.claude/settings.json', cwd)).toBe('');
    await readMail(solo);
    expect((await team.agent('solo')).pid).toBe(pid);
    process.kill(pid, 'SIGKILL');
    await team.until(({ agents: [agent] }) => agent.pid && agent.pid !== pid);
    expect(await readMail(solo)).toContain('restarted');
    expect(team.read('.mcp.json', cwd)).toBeNull();
  }
  await finish(solo, 'mv new.sh test.sh');
  expect(await team.cli('wait', id)).toMatchObject({ verification: 'passed' });
  expect([existsSync(outside), team.git('diff', '--name-only', 'main', (await team.task(id, 'done')).commit)]).toEqual([
    false,
    'test.sh',
  ]);
});
