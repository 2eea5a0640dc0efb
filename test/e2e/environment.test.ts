import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { seedOfflineHome } from '../../src/engines/claude/offline-home.ts';
import { createTeam } from './harness/team.ts';
import { finish, readMail, readUntil, shell, UNREVIEWED } from './harness/work.ts';

const SHOW = 'echo "<$DATABASE_URL $CLAUDE_CONFIG_DIR $FIRST_ONLY>"';

async function twoShells() {
  const team = await createTeam({ env: { DATABASE_URL: 'db-first', FIRST_ONLY: 'leaked' } });
  const home = join(team.top, 'second');
  const { CLAUDE_CONFIG_DIR } = seedOfflineHome({
    home,
    modelUrl: team.model.url,
    trusted: [team.root],
    allow: ['Bash'],
  });
  const env = { CLAUDE_CONFIG_DIR, DATABASE_URL: 'db-second', FIRST_ONLY: undefined };
  const second = async (...args: string[]) => expect((await team.tryCli(args, { env })).stderr).toBe('');
  return { team, second, seen: `<db-second ${CLAUDE_CONFIG_DIR} >` };
}

test('a goal runs in the shell that dispatched it, with its account, also after a restart from another', async () => {
  const { team, second, seen } = await twoShells();
  const log = (step: string) => `echo ${step} $DATABASE_URL >> "$HOME/steps"`;
  await team.cli('init', '--setup', log('setup'), '--check', log('check'), '--teardown', log('teardown'));
  await team.entry(({ type }) => type === 'tryout.ended');
  team.write({ steps: '' }, team.home);
  const [boss, api] = ['boss', 'api'].map(team.model.agent);
  await second('dispatch', 'Add a file', ...UNREVIEWED);
  expect(await shell(boss, SHOW)).toContain(seen);

  await team.crash();
  await team.cli('status');
  expect((await boss.hears()).history).toContain(seen);
  await boss.syscalls('dispatch', { task: 'Add a.txt', name: 'api' });
  expect(await shell(api, SHOW)).toContain(seen);
  await finish(api, 'touch a.txt');
  await readUntil(boss, 't2 (api) is done');
  await boss.closes('Added.');
  expect((await team.cli('wait', 't1')).verification).toBe('passed');
  const steps = new Set(team.read('steps', team.home).trim().split('\n'));
  expect([...steps].sort()).toEqual(['check db-second', 'setup db-second', 'teardown db-second']);
  expect(team.read('journal.jsonl', team.project().state)).not.toMatch(/db-(first|second)/);
});

test('an agent that is running starts again for a goal from another shell, and leaves its conversation with its account', {
  tags: ['real'],
}, async () => {
  const { team, second, seen } = await twoShells();
  const ann = team.model.agent('ann');
  await team.cli('spawn', 'elite-engineer', '--name', 'ann');
  await team.cli('dispatch', 'Count the sheep', '--to', 'ann', '--mode', 'fast');
  expect(await shell(ann, SHOW)).toContain('<db-first');
  await ann.closes('Three.');
  await team.cli('wait', 't1');
  await second('dispatch', 'Count the goats', '--to', 'ann', '--mode', 'fast');
  expect((await ann.hears()).history).not.toContain('<db-first');
  expect(await shell(ann, SHOW)).toContain(seen);
});

const python = spawnSync('python3', ['-c', 'import sys, venv; print(sys.executable)'], {
  encoding: 'utf8',
}).stdout?.trim();

test.skipIf(!python && !process.env.CI)(
  'with python3, an active venv and no setup, a worker and its check see the worktree',
  { tags: ['real'] },
  async () => {
    const team = await createTeam({ files: { 'src/shop.py': 'TOTAL = 1', '.gitignore': '.venv/\n__pycache__\n' } });
    const venv = join(team.root, '.venv');
    execFileSync(python, ['-m', 'venv', '--without-pip', venv]);
    const where = ['-c', 'import site; print(site.getsitepackages()[0])'];
    team.write({ 'shop.pth': join(team.root, 'src') }, execFileSync(join(venv, 'bin/python'), where).toString().trim());
    team.write({ '.bashrc': `. ${venv}/bin/activate` }, team.home);
    Object.assign(team.env, { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${team.env.PATH}` });
    await team.cli('init', '--check', "python -c 'import shop; assert shop.TOTAL == 1, shop.TOTAL'");
    await team.cli('dispatch', 'Change the total', '--mode', 'fast', '--name', 'ann');
    const ann = team.model.agent('ann');
    const { cwd } = await team.agent('ann');
    const seen = await shell(ann, "python -c 'import shop, sys; print(sys.prefix, shop.__file__)'");
    expect(seen).toContain(`${cwd}/.venv ${cwd}/src/shop.py`);
    await finish(ann, 'echo "TOTAL = 22" > src/shop.py');
    expect(await readMail(ann)).toContain('AssertionError: 22');
    await finish(ann, 'echo "TOTAL = 2 - 1" > src/shop.py');
    const { verification, commit } = await team.cli('wait', 't1');
    expect([verification, team.git('diff', '--name-only', 'main', commit)]).toEqual(['passed', 'src/shop.py']);
  },
);
