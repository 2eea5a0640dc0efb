// @module-tag slow

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { locate } from './harness/dashboard.ts';
import { addFunction, SHOP } from './harness/shop.ts';
import { SSHD, startSsh } from './harness/ssh.ts';
import { createTeam, type TeamOptions } from './harness/team.ts';
import { finish, readUntil, shell, UNREVIEWED } from './harness/work.ts';

const ONE = ['--role', 'elite-engineer', '--name', 'api', '--on', 'box'];

/** A team, and the machine `box` with a home, a Claude Code and a model of its own. */
async function withBox(options: TeamOptions = {}, place = {}) {
  const box = await createTeam({ realClaude: true, kind: 'plain' });
  const server = await startSsh(box);
  const team = await createTeam({ realClaude: true, files: SHOP, check: 'node --test', ...options });
  server.introduce(team);
  const config = { places: { box: { ssh: 'box', ...place } } };
  team.write({ '.config/nexus-tui/config.json': JSON.stringify(config) }, team.home);
  return { team, box, server, holders: () => readdirSync(join(box.home, '.nexus-tui')) };
}

describe.skipIf(!locate(SSHD) || !locate('ssh'))('a machine behind ssh (needs ssh and sshd)', () => {
  test('a worker there is checked, proven and reviewed there, and has none of the operator’s variables', async () => {
    const { team, box, holders } = await withBox({ env: { OPERATORS_OWN: 'stays here' } });
    const [api, reviewer] = ['api', 'typescript-expert'].map(box.model.agent);
    const { id } = await team.cli('dispatch', 'Add half', ...ONE, '--mode', 'balanced');
    expect((await api.hears()).said + (await api.hears()).attached).toContain('Add half');
    const seen = await shell(api, 'pwd; echo "<$OPERATORS_OWN>"; git log --oneline; git status --short');
    expect(seen).toContain(join(box.home, '.nexus-tui'));
    expect(seen).toMatch(/<>\n\w+ First commit$/);
    await finish(api, addFunction('half', 'n / 3', 4));
    expect(await readUntil(api, 'failed')).toContain('half');
    await finish(api, addFunction('half', 'n / 2', 4));
    expect((await reviewer.hears()).attached).toContain('n / 2');
    expect(await shell(reviewer, 'cat half.js')).toContain('n / 2');
    await reviewer.endsWith('review', { verdict: 'approve', notes: 'Right.' });
    expect(await team.cli('wait', id)).toMatchObject({ verification: 'passed', proof: 'proven' });
    await team.cli('land', id);
    expect(team.read('half.js')).toContain('n / 2');
    await team.cli('down');
    expect(holders()).toEqual([]);
  });

  test('a cut link holds the agent at its next tool call, and a new supervisor finds the same process', async () => {
    const { team, box, server } = await withBox();
    const [boss, api] = [team.model.agent('boss'), box.model.agent('api')];
    const { id } = await team.cli('dispatch', 'Add half', ...UNREVIEWED, '--on', 'box');
    await boss.syscalls('dispatch', { task: 'Add half', name: 'api' });
    await boss.says('Waiting.');
    const pid = await shell(api, 'echo $PPID');

    server.cut();
    await team.until((view) => view.agents.find(({ note }) => note === 'for the link to box'));
    await team.cli('send', 'api', 'Sent during the cut.');
    const held = shell(api, `touch ${box.home}/acted`);
    await team.crash();
    await team.cli('up');
    await team.until((view) => view.agents.find(({ note }) => note === 'for the link to box'));
    expect(box.read('acted', box.home)).toBeNull();
    server.restore();
    await held;

    expect(await shell(api, 'echo $PPID')).toContain(pid);

    await finish(api, addFunction('half', 'n / 2', 4));
    expect(api.requests.at(-1).history.match(/Sent during the cut/g)).toHaveLength(1);
    await readUntil(boss, '(api) is done');
    await boss.closes('Done.');
    expect(await team.cli('wait', id)).toMatchObject({ verification: 'passed' });
  });

  test('included files go only on a yes, the setup runs there, and a killed agent revives with its work', async () => {
    const files = { ...SHOP, '.worktreeinclude': '*.local\n' };
    const { team, box, holders } = await withBox({ files });
    team.write({ 'keys.local': 'private\n' });
    await team.cli('init', '--check', 'test -f made', '--setup', 'cp keys.local made');
    const api = box.model.agent('api');
    const { id } = await team.cli('dispatch', 'Add a note', ...ONE);
    const asked = await team.asked('copy');
    expect(asked.text).toContain('keys.local');
    await team.cli('answer', asked.id, 'yes');
    expect(await shell(api, 'cat made; echo kept > note.txt')).toContain('private');

    await api.syscalls('ask', { question: 'Is that all?' });
    await api.says('Waiting.');
    await team.agent('api', 'blocked');
    await team.cli('kill', 'api');
    await expect.poll(holders).toEqual([]);
    const { command } = await team.cli('eject', 'api');
    const ejected = execa('sh', ['-c', `${command} -p Hello`], { env: team.env, extendEnv: false, input: '' });
    expect((await team.model.agent('api').hears()).history).toContain('private');
    await team.model.agent('api').says('Hello.');
    await ejected;
    await team.cli('revive', 'api');
    expect((await api.hears()).history).toContain('private');
    expect(await shell(api, 'cat note.txt')).toContain('kept');
    await api.closes('Done.');
    expect(await team.cli('wait', id)).toMatchObject({ verification: 'passed' });
    await team.cli('land', id);
    expect(team.git('show', '--name-only', '--format=', 'HEAD')).toBe('note.txt');
  });

  test('proof there starts each trial clean, a link to the worktree is refused, and no hook of the operator goes', async () => {
    const files = {
      '.gitignore': 'dist\n',
      'src/sum.js': SHOP['sum.js'],
      '.mcp.json': '{ "mcpServers": { "db": { "command": "true" } } }',
    };
    const { team, box } = await withBox({ files, check: 'mkdir -p dist && cp src/* dist && node --test' });
    const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'touch ~/hooked' }] }] };
    team.write({
      '.claude/settings.json': JSON.stringify({ hooks }),
      '.claude/settings.local.json': '{ "enableAllProjectMcpServers": true }',
    });
    const api = box.model.agent('api');
    const { id } = await team.cli('dispatch', 'Add half', ...ONE);
    await finish(api, `${addFunction('half', 'n / 2', 4)}; mv half.js src; ln -s $PWD/src/half.js half.js`);
    await readUntil(api, 'half.js is a link');
    await finish(api, 'rm half.js; sed -i s,./half,./dist/half, half.test.js');
    expect(await team.cli('wait', id)).toMatchObject({ proof: 'proven' });
    expect(box.read('hooked', box.home)).toBeNull();
  });

  test('a machine that cannot be reached is one decision, before any model is called', async () => {
    const { team, server } = await withBox();
    await team.refuses(['dispatch', 'Add half', '--on', 'bx'], 'place-not-found', 'It has box');
    server.cut();
    expect((await team.tryCli(['doctor'])).stdout).toMatch(/places.*box: .*(closed|reset)/i);
    const goals = [await team.cli('dispatch', 'Add half', ...UNREVIEWED, '--on', 'box')];
    goals.push(await team.cli('dispatch', 'Add more', ...ONE));
    const asked = await team.asked('place');
    await team.until((view) => view.runs.filter(({ note }) => note.includes(asked.id)).length === 2);
    expect(await team.cli('decisions')).toHaveLength(1);
    expect(team.model.agent('boss').requests).toEqual([]);
    server.restore();
    await team.cli('answer', asked.id, 'retry');
    await team.model.agent('boss').hears();
    expect((await team.tryCli(['doctor'])).stdout).toMatch(/places.*box has Claude Code \d/);
  });
});
