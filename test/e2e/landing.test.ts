import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { refusal } from '../refusal.ts';
import { gate } from '../supervisor/landing/workshop.ts';
import { openDashboard, openTerminal } from './harness/dashboard.ts';
import { inOrder } from './harness/facts.ts';
import { call, dispatch, enter } from './harness/operator.ts';
import { createTeam, NEXUS, type Team } from './harness/team.ts';
import { finish, readUntil, shell } from './harness/work.ts';

function commit(team: Team, files: Record<string, string>) {
  team.write(files);
  team.git('add', ...Object.keys(files));
  team.git('commit', '-q', '-m', `Change ${Object.keys(files)}`, ...Object.keys(files));
}

test('a goal lands on a moved branch under a dirty tree, is unlanded, tried, landed again and cleared away', {
  tags: ['slow'],
}, async () => {
  const team = await createTeam({
    files: { 'lib.txt': 'old\n', 'notes.txt': 'notes\n' },
    check: 'test ! -f use.txt || cmp lib.txt use.txt',
  });
  const status = () => team.git('status', '--porcelain');
  team.write({ 'notes.txt': 'half a thought\n' });
  const dirty = status();
  const api = await dispatch(team, 'api', 'Use the library');
  await finish(api, 'cp lib.txt use.txt', 'It uses the library now.');
  await team.decision('landing');
  expect(status()).toBe(dirty);

  // Each passes alone, and the two fail together.
  commit(team, { 'lib.txt': 'new\n' });
  const moved = team.git('rev-parse', 'HEAD');
  await expect(call(team, 'land', { id: 't1' })).rejects.toThrow(
    refusal('check-failed', 'your branch', 'lib.txt use.txt differ'),
  );
  expect([team.git('rev-parse', 'HEAD'), status()]).toEqual([moved, dirty]);
  await call(team, 'amend', { id: 't1', text: 'Follow the new library' });
  expect((await api.hears()).said).toContain('Follow the new library');
  await readUntil(api, 'merged');
  await finish(api, 'cp lib.txt use.txt', 'It uses the new library.');
  await team.decision('landing');

  commit(team, { 'other.txt': 'other\n' });
  team.write({ 'use.txt': 'mine\n' });
  await expect(call(team, 'land', { id: 't1' })).rejects.toThrow(refusal('uncommitted-changes', 'use.txt'));
  team.git('clean', '-q', '-f', 'use.txt');
  const screen = await openDashboard(team);
  screen.press('L');
  await screen.waitFor(/use\.txt.*new library.*Check +passed.*Cost +\$.*squash.*main.*1 commit/s);
  screen.press('L');
  await screen.waitFor('the commit message');
  screen.paste('\n\nReviewed-by: me');
  screen.press('enter');
  await screen.waitFor(/passed the check.*your branch/);
  expect(team.git('log', '-1', '--format=%cn %P|%B')).toMatch(/^Operator \w+\|Use the library\n.*Reviewed-by: me/s);
  expect([team.read('use.txt'), status()]).toEqual(['new\n', dirty]);

  const landed = team.git('rev-parse', 'HEAD');
  await team.agent('api', 'stopped');
  await team.cli('prune');
  await team.cli('unland', 't1');
  expect([team.git('rev-parse', 'HEAD^'), team.read('use.txt'), status()]).toEqual([landed, null, dirty]);
  expect((await team.decision('landing')).text).toMatch(inOrder('again', 'reverted'));

  const requests = api.requests.length;
  const { path, port } = await team.cli('try', 't1');
  const pane = openTerminal(team, [process.execPath, NEXUS, 'try', 't1']);
  await pane.waitFor('worktrees/try-t1');
  pane.type('echo "$(cat use.txt) $PORT" > tried.txt; exit\r');
  await team.entry((entry) => entry.type === 'preview.settled');
  expect(await team.cli('wait', 't1')).toMatchObject({ verification: 'passed', landed: null });
  team.write({ 'late.txt': 'late\n' }, path);
  await expect(call(team, 'land', { id: 't1' })).rejects.toThrow(refusal('edits-added', 't1'));
  await team.cli('wait', 't1');
  const edited = await team.tryCli(['land', 't1', '--method', 'merge', '--edit'], { env: { EDITOR: 'echo Again >' } });
  expect(edited.stdout).toContain('Landed t1');
  expect(['use.txt', 'tried.txt', 'late.txt'].map((name) => team.read(name))).toEqual([
    'new\n',
    `new ${port}\n`,
    'late\n',
  ]);
  expect([team.git('log', '-1', '--format=%s'), api.requests.length]).toEqual(['Again', requests]);
  expect((await team.cli('prune')).items).toContainEqual(expect.objectContaining({ name: path, kept: null }));

  await team.cli('unland', 't1', 'Drop the late file');
  expect((await api.hears()).said).toContain('Drop the late file');
  await readUntil(api, 'reverted');
  await finish(api, 'rm late.txt');
  await team.decision('landing');
  await call(team, 'land', { id: 't1', method: 'rebase' });
  expect([team.read('use.txt'), team.read('late.txt'), status()]).toEqual(['new\n', null, dirty]);

  const { state } = team.project();
  await team.cli('init', '--git-hook');
  await screen.close();
  await team.cli('uninstall', '--discard');
  expect(team.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
  expect(team.git('worktree', 'list').split('\n')).toHaveLength(1);
  expect([existsSync(state), team.read('.git/hooks/pre-commit'), team.read('.git/nexus-team'), status()]).toEqual([
    false,
    null,
    null,
    dirty,
  ]);
});

test('a key is held back and let in, Ctrl-C in a hook lands nothing, and the dialog picks the method', async () => {
  const team = await createTeam({ check: 'test -f app.txt' });
  const api = await dispatch(team, 'api', 'Add the app');
  expect((await api.hears()).said).toMatch(/COMMIT MESSAGE: "First commit"/);
  const result = 'Added.\n\n### COMMIT MESSAGE\nfeat: add the app\n\nThere was none.';
  await finish(api, 'echo app > app.txt; echo key > id_ed25519; echo A=1 > .env', result);
  expect(await readUntil(api, 'held back')).toMatch(/\.env.*id_ed25519/s);
  await finish(api, 'rm .env', result);
  expect((await team.decision('landing')).text).toContain('1 file held back');

  const requests = api.requests.length;
  const screen = await openDashboard(team);
  screen.press('L');
  await screen.waitFor(/Held back.*id_ed25519/s);
  screen.press('+');
  await screen.waitFor('Let it into t1?');
  screen.press('y');
  await team.entry((entry) => entry.type === 'goal.moved');
  expect([(await team.cli('wait', 't1')).held, api.requests.length]).toEqual([[], requests]);

  const slow = gate(team);
  writeFileSync(join(team.root, '.git/hooks/pre-commit'), `#!/bin/sh\n${slow.script}\n`, { mode: 0o755 });
  const landing = team.tryCli(['land', 't1']);
  await slow.reached();
  landing.kill('SIGINT');
  await team.entry((entry) => entry.type === 'syscall' && entry.name === 'land' && !entry.ok);
  expect([team.git('log', '--format=%s'), team.read('app.txt')]).toEqual(['First commit', null]);

  await screen.waitFor('was added to t1');
  screen.press('esc');
  await screen.waitFor(/^(?!.*was added to t1)/s);
  screen.press('L');
  await screen.waitFor('Review of t1');
  screen.press('L');
  await screen.waitFor(/Method +squash/);
  screen.type(' itself\x0c');
  await screen.waitFor(/Method +merge.*2 commits/);
  screen.press('enter');
  await screen.waitFor('Landed t1');
  expect(team.git('log', '--topo-order', '--format=%s|%b', '-2')).toBe(
    'feat: add the app itself|There was none.\n\nfeat: add the app|There was none.\n',
  );
  expect(team.git('ls-files').split('\n')).toEqual(['README.md', 'app.txt', 'id_ed25519']);
});

test('a conversation is adopted, works for the team and is ejected, and the original stays as it was', {
  tags: ['real'],
}, async () => {
  const team = await createTeam();
  const id = crypto.randomUUID();
  await team.cli('skills', 'install');
  // The scripted model knows its callers by this sentence.
  const as = (name: string) => `--append-system-prompt 'You are the agent \`${name}\`'`;
  const own = openTerminal(team, [
    'sh',
    '-c',
    `exec claude --session-id ${id} ${as('own')} -- 'The password is swordfish'`,
  ]);
  const model = team.model.agent('own');
  await model.calls('Skill', { skill: 'nexus-team' });
  expect((await model.hears()).raw).toContain("nexus-tui dispatch - <<'NEXUS_GOAL'");
  await model.says('Noted it.');
  await own.waitFor('Noted it.');
  await enter(own, '/exit');
  await own.exited;
  const projects = join(team.home, '.claude/projects');
  const transcript = () =>
    team.read(`${id}.jsonl`, join(projects, readdirSync(projects).find((name) => name.endsWith('-project')) ?? ''));
  const original = transcript();

  await expect(call(team, 'adopt', { id: '../x' })).rejects.toThrow(refusal('conversation-not-found'));
  await team.cli('adopt', id.slice(0, 8), '--name', 'heir');
  await team.agent('heir', 'idle');
  await team.cli('down');
  await team.cli('send', 'heir', 'Write it down');
  const heir = team.model.agent('heir');
  expect((await heir.hears()).history).toContain('The password is swordfish');
  const { cwd } = await team.agent('heir');
  expect(await shell(heir, 'pwd')).toContain(cwd);
  await finish(heir, 'echo swordfish > password.txt');
  await team.decision('landing');
  await team.cli('kill', 'heir');
  expect(transcript()).toBe(original);

  const { command } = await team.cli('eject', 'heir');
  openTerminal(team, ['sh', '-c', `${command} ${as('free')} -- 'Go on'`]);
  const free = team.model.agent('free');
  expect((await free.hears()).history).toMatch(/The password is swordfish.*Write it down.*Go on/s);
  expect(await shell(free, 'pwd')).toContain(basename(cwd));
  expect((await free.hears()).tools).not.toContain('mcp__nexus__inbox');
});
