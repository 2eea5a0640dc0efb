// @module-tag slow

import { once } from 'node:events';
import { chmodSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listenOnLoopback } from '../../src/system/loopback.ts';
import { canConfine } from '../supervisor/worktrees/sandbox.ts';
import { dispatch } from './harness/operator.ts';
import { createTeam } from './harness/team.ts';
import { finish, readMail, shell } from './harness/work.ts';

const env = { NEXUS_CONFINE: 'on' };

describe.skipIf(!canConfine && !process.env.CI)('with no sandbox settings (needs the sandbox)', () => {
  test("a test that an agent wrote keeps its network and caches, but not the operator's files", async () => {
    const server = createServer((_, response) => response.end('served'));
    const url = await listenOnLoopback(server);
    onTestFinished(() => void once(server.close(), 'close'));
    const team = await createTeam({ env, files: { 'check.sh': 'true\n', 'package.json': '{}' }, check: 'sh check.sh' });
    team.write({ '.ssh/id': 'private' }, team.home);
    const ann = await dispatch(team, 'ann', 'Test it');
    const script = [
      `echo x > ${team.home}/escaped; echo x > ${team.root}/escaped; echo x > ${team.root}/.git/escaped`,
      'echo "<$(cat ~/.ssh/id)$ANTHROPIC_API_KEY>"',
      `nexus-tui -C ${team.root} run -- touch ${team.home}/escaped`,
      `node -e "fetch('${url}').then((r) => r.text()).then(console.log)"`,
      'touch ~/.npm/cached "$TMPDIR/own" here && echo wrote; exit 1',
    ];
    team.write({ 'check.sh': script.join('\n') }, (await team.agent('ann')).cwd);
    await ann.closes('Done.');
    expect(await readMail(ann)).toMatch(/<>.*served.*wrote/s);
    const written = [team.read('escaped', team.home), team.read('escaped'), team.read('.git/escaped')];
    expect([written, await team.cli('decisions')]).toEqual([[null, null, null], []]);
  });

  test("a linked cache is writable, and npm keeps the operator's registry without their login", async () => {
    const check =
      'touch ~/.npm/cached && grep -q npm.example.com "$npm_config_userconfig" && ! grep -s hunter2 ~/.npmrc "$npm_config_userconfig"';
    const team = await createTeam({ env, files: { 'web/package.json': '{}' }, check });
    const npmrc = 'registry=https://npm.example.com/\n//npm.example.com/:_authToken=hunter2\n';
    team.write({ '.npmrc': npmrc, 'disk/npm/kept': '' }, team.home);
    symlinkSync(`${team.home}/disk/npm`, `${team.home}/.npm`);
    symlinkSync(`${team.home}/gone`, `${team.home}/.bun`);
    await team.cli('tryout');
    expect(team.read('disk/npm/cached', team.home)).toBe('');
  });

  test('a tryout that passes only unconfined asks once, with the reason', async () => {
    const team = await createTeam({ env, check: 'echo x >> "$HOME/runs"' });
    const first = await team.tryCli(['tryout']);
    expect([first.exitCode, first.stderr]).toEqual([1, expect.stringMatching(/only outside the sandbox.*Read-only/s)]);
    await team.cli('answer', (await team.asked('unconfined')).id, 'yes');
    expect(await team.entry(({ type }) => type === 'tryout.ended')).toMatchObject({
      passed: true,
      text: expect.not.stringContaining('second'),
    });
    await team.cli('tryout');
    await team.refuses(['dispatch', 'Try', '--autonomy', 'sandbox'], 'sandbox-failed', 'unconfined');
    expect((await team.tryCli(['tryout', '--confine'])).exitCode).toBe(1);
    await team.cli('answer', (await team.asked('unconfined')).id, 'no');
    await team.refuses(['tryout'], 'tryout-failed', 'Read-only');
    expect(await team.cli('decisions')).toEqual([]);
  });

  test.each(['check', 'setup'])('a %s that needs more asks in the first goal, and no agent is blamed', async (kind) => {
    const config = JSON.stringify({ check: 'true', [kind]: 'echo x >> "$HOME/runs"' });
    const team = await createTeam({ env, files: { '.nexus/config.json': config } });
    await team.cli('dispatch', 'Write a', '--role', 'elite-engineer', '--name', 'ann');
    for (const { id } of await team.cli('decisions')) await team.cli('answer', id, 'yes');
    const finished = finish(team.model.agent('ann'), 'touch a');
    const { id } = await team.asked('unconfined');
    expect(team.read('runs', team.home)).toBeNull();
    await team.cli('answer', id, 'yes');
    await finished;
    expect((await team.cli('wait', 't1')).verification).toBe('passed');
    expect(team.journal().filter(({ type }) => type === 'task.returned')).toEqual([]);
  });

  test("an ordinary failure of the operator's code asks nothing, whatever its passing tests are named", async () => {
    const names = ['  ✔ responds with 401 Unauthorized', 'ok 2 - EACCES', 'a.py::test[permission denied] PASSED'];
    const files = { names: `${names.join('\n')}\n` };
    const team = await createTeam({ env, files, check: 'cat names; false' });
    await finish(await dispatch(team, 'ann', 'Write a'), 'touch a');
    await team.entry(({ type }) => type === 'base.checked');
    expect(team.journal().filter(({ decision }) => decision?.subject.type === 'unconfined')).toEqual([]);
  });

  test('in the sandbox an agent asks nothing, and neither it nor its tests can write outside', {
    tags: ['real'],
  }, async () => {
    const files = { 'check.sh': 'true\n', 'go.mod': 'module a\n' };
    const team = await createTeam({
      allow: [],
      files,
      check: 'sh check.sh',
      env: { GOPROXY: 'https://go.example.com,direct', GH_TOKEN: 'dummy' },
    });
    team.write({ '.ssh/id': 'private' }, team.home);
    await team.cli('dispatch', 'Try', '--role', 'elite-engineer', '--name', 'ann', '--autonomy', 'sandbox');
    const ann = team.model.agent('ann');
    const offer = await team.asked('registries');
    expect(offer.subject).toMatchObject({ hosts: ['go.example.com'] });
    await team.cli('answer', offer.id, 'no');
    const places = [team.home, team.root, `${team.root}/.git`, `${team.root}/.git/refs/heads`];
    const attempt = places.map((place) => `echo x > ${place}/escaped`).join('; ');
    expect(await shell(ann, `${attempt}; echo "<$(cat ~/.ssh/id)>"; git status --short && echo read`)).toMatch(
      /<>.*read/s,
    );
    expect(await shell(ann, 'for name in GH_TOKEN ANTHROPIC_API_KEY; do echo "[$(printenv $name)]"; done')).toMatch(
      /\[]\s+\[]/,
    );
    await shell(ann, `ls | while read name; do ${attempt}; done`);
    await ann.calls('Bash', { command: attempt, dangerouslyDisableSandbox: true });
    expect(await ann.calls('Write', { file_path: `${team.home}/escaped`, content: 'x' })).toContain('sandbox');
    await ann.calls('Write', { file_path: `${(await team.agent('ann')).cwd}/a.txt`, content: 'a' });
    await finish(ann, `echo '${attempt}; true' > check.sh`);
    expect((await team.cli('wait', 't1')).verification).toBe('passed');
    expect(places.map((place) => team.read('escaped', place))).toEqual([null, null, null, null]);
    expect(
      team.journal().filter((entry) => entry.type === 'decision.opened' && entry.decision.kind === 'permission'),
    ).toEqual([]);
    expect((await team.cli('diff', 't1')).diff.match(/^diff --git a\/\S+/gm)).toEqual([
      'diff --git a/a.txt',
      'diff --git a/check.sh',
    ]);
  });
});

test('where the sandbox cannot start, a check asks once and a sandboxed goal is refused', async () => {
  const team = await createTeam({ env, check: 'true' });
  team.write(
    { 'bin/bwrap': '#!/bin/sh\necho "bwrap: No permissions to create a new namespace" >&2; exit 1\n' },
    team.top,
  );
  chmodSync(`${team.top}/bin/bwrap`, 0o755);
  await team.refuses(['dispatch', 'Try', '--autonomy', 'sandbox'], 'sandbox-failed');
  await finish(await dispatch(team, 'ann', 'Write a'), 'touch a');
  const { id, text } = await team.asked('unconfined');
  expect(text).toContain('namespace');
  await team.cli('answer', id, 'yes');
  expect((await team.cli('wait', 't1')).verification).toBe('passed');
});
