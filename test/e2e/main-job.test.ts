import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { createTeam, hasFeature, NEXUS } from './harness/team.ts';
import { TestTerminal } from './harness/terminal.ts';
import { readMail } from './harness/work.ts';

test("the main job, through the dashboard's keys, with the Shadow Mind deleted", async () => {
  const team = await createTeam({
    realClaude: true,
    files: { 'config.txt': 'port=80\n' },
    check: 'grep -q ^port= config.txt || { echo "Error: config.txt has lost its port"; exit 1; }',
    allow: ['Edit', 'Write'],
  });
  const [boss, api, web] = ['boss', 'api', 'web'].map((name) => team.model.agent(name));
  let lastSeen = '';
  const open = () => {
    const terminal = new TestTerminal([process.execPath, NEXUS], {
      cwd: team.root,
      env: team.env,
      columns: 160,
      rows: 50,
    });
    onTestFinished(() => {
      lastSeen ||= screen.screen();
      return terminal.close();
    });
    return terminal;
  };
  let screen = open();
  onTestFailed(() => console.error(lastSeen));
  const select = async (name: string) => {
    screen.press('1', 'up', 'up', ...Array(['boss', 'api', 'web'].indexOf(name)).fill('down'));
    await screen.waitFor(new RegExp(`❯[├└ ]*${name} `));
  };

  // A goal, and two workers live on screen, each in a worktree of its own.
  await screen.waitFor('What should the team do?');
  screen.press('d');
  await screen.waitFor('Dispatch a goal');
  screen.press('Add a server and a page', 'enter');
  expect((await boss.hears()).said).toContain('Add a server and a page');
  const shadowMind = join(team.root, '.nexus/agent-memory/shadow-mind');
  rmSync(shadowMind, { recursive: true });
  await boss.syscalls('dispatch', { name: 'api', task: 'Write the server' });
  await boss.syscalls('dispatch', { name: 'web', task: 'Write the page' });
  await boss.says('Waiting for both.');
  await screen.waitFor(/boss +DISPATCH api[\s\S]*boss +DISPATCH web/);
  await api.calls('Write', { file_path: 'server.txt', content: 'serve\n' }, 'Server first.');
  await web.calls('Write', { file_path: 'page.txt', content: 'page\n' }, 'Page first.');
  screen.press('g');
  await screen.waitFor((text) => text.includes('Server first.') && text.includes('Page first.'));
  screen.press('g');
  const folders = [team.root, (await team.agent('api')).cwd, (await team.agent('web')).cwd];
  expect(folders.map((folder) => team.read('server.txt', folder))).toEqual([null, 'serve\n', null]);

  // Mail between them.
  await api.syscalls('send', { to: 'web', text: 'I listen on port 80.' });
  expect(await readMail(web)).toContain('I listen on port 80.');
  await screen.waitFor(/api +SEND web.*OK[\s\S]*web +INBOX/);

  // A permission, answered from Needs you.
  const ran = api.calls('Bash', { command: 'echo host=here > config.txt' });
  await screen.waitFor('1 needs you');
  screen.press('w');
  await screen.waitFor(/echo host=here > config\.txt[\s\S]*allow once/);
  screen.press('y');
  await ran;

  // A false claim is caught and costs trust.
  await api.closes('Done, and the check passes.');
  expect(await readMail(api)).toContain('config.txt has lost its port');
  if (hasFeature('trust')) await screen.waitFor(/elite-engineer.* 0\.75 +0✓ 1✗/);
  await api.calls('Read', { file_path: 'config.txt' });
  await api.calls('Write', { file_path: 'config.txt', content: 'port=80\nhost=here\n' });
  await api.closes('Kept the port.');
  await screen.waitFor(/api +✓ done/);
  await readMail(boss);
  await boss.says('Waiting for web.');
  await web.syscalls('intuit', { question: 'Error: config.txt has lost its port' });
  await screen.waitFor('The Shadow Mind is off');

  // A question, answered from Needs you.
  await web.syscalls('ask', { question: 'Which colour?', options: ['green', 'blue'] });
  await web.says('Waiting for a colour.');
  await screen.waitFor('Which colour?');
  screen.press('w');
  await screen.waitFor('1-2  choose');
  screen.press('2');
  expect((await web.hears()).said).toContain('"Which colour?": blue');
  await web.syscalls('ask', { question: 'Anything else?' });
  await web.says('Blue it is.');
  await team.agent('web', 'blocked');

  // In a pane every key is the agent's, even those that would kill and quit.
  await select('web');
  screen.press('enter');
  await screen.waitFor('every other key goes to web');
  screen.type('x y q are only letters');
  await screen.waitFor(/❯\sx y q are only letters/);
  screen.press('enter');
  expect((await web.hears()).said).toContain('x y q are only letters');
  screen.press('ctrl+]');
  await screen.waitForNo('every other key goes to');

  // Killed and revived, it has its conversation and its files.
  const { pid } = await team.agent('web');
  screen.press('x');
  await screen.waitFor('Kill web');
  screen.press('y');
  await team.until((view) => view.agents.find(({ name }) => name === 'web')?.pid === null);
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(await readMail(boss)).toContain('t3 (web) was cancelled');
  await screen.waitFor('Killed web');
  await screen.waitFor('r revive');
  screen.press('r');
  await team.agent('web');
  expect((await web.hears()).history).toContain('Blue it is.');
  expect(await readMail(web)).toMatch(/You were stopped/);
  expect(await readMail(boss)).toMatch(/t3.*open/);
  await boss.says('Waiting for web again.');

  // The operator leaves, and the same processes work on.
  const before = await team.agent('web');
  screen.press('q');
  expect(await screen.exited).toMatchObject({ code: 0 });
  await web.calls('Write', { file_path: 'colour.txt', content: 'blue\n' }, 'Painted while nobody watched.');
  screen = open();
  await select('web');
  await screen.waitFor('Painted while nobody watched.');
  expect((await team.agent('web')).pid).toBe(before.pid);

  // The goal is checked, reviewed and landed.
  await web.closes('The page is blue.');
  expect(await readMail(boss)).toContain('t3 (web) is done');
  await boss.closes('There is a server and a page.');
  const reviewer = team.model.agent('deep-reviewer');
  expect(await readMail(reviewer)).toContain('Review goal t1');
  screen.press('T');
  await screen.waitFor(/2 of 4 done · balanced[\s\S]*Gates: deep-reviewer \(reviewing\)/);
  await reviewer.endsWith('review', { verdict: 'approve', notes: 'Both files are there.' });

  await screen.waitFor('Gates: deep-reviewer (passed)');
  screen.press('q');
  await screen.waitFor('Land t1');
  expect(team.read('page.txt')).toBeNull();
  screen.press('w');
  await screen.waitFor('land it');
  screen.press('y');
  await screen.waitFor(/boss +✓ landed/);
  expect(['server', 'page', 'colour', 'config'].map((name) => team.read(`${name}.txt`))).toEqual([
    'serve\n',
    'page\n',
    'blue\n',
    'port=80\nhost=here\n',
  ]);

  // Nothing has brought the folder back. Rebuilt, it knows what happened while it was gone.
  expect(existsSync(shadowMind)).toBe(false);
  await team.cli('shadow', 'on');
  screen.press('o');
  await screen.waitFor('Ask the oracle');
  screen.press('has config.txt lost its port before?', 'enter');
  await screen.waitFor(/INTUIT_RESPONSE v1 · PATTERN_RETRIEVAL · LOW[\s\S]*fixed in t2[\s\S]*Evidence e\d+/);
});
