// @module-tag real
import { chmodSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkSelfTest } from '../../src/doctor/engines.ts';
import { CLAUDE, createTeam } from './harness/team.ts';

const ON = { env: { NEXUS_SELF_TEST: '' } };

/** Puts a script in the place of `claude`. It notes each start, and runs `lines` before the real one. */
function wrap(team, version: string, lines = '') {
  const file = join(team.top, 'bin/claude');
  rmSync(file);
  team.write(
    {
      claude: `#!/bin/sh
[ "$1" = --version ] && exec echo '${version} (Claude Code)'
echo "$2" >> '${team.top}/starts'
${lines}
exec '${CLAUDE}' "$@"`,
    },
    join(team.top, 'bin'),
  );
  chmodSync(file, 0o755);
}

/** As a version would that no longer fires this hook. The settings file is the fourth argument. */
const without = (event: string) =>
  `node -e 'const s = require(process.argv[1]); delete s.hooks.${event}; fs.writeFileSync(process.argv[1], JSON.stringify(s))' "$4"`;

const starts = (team) => team.read('starts', team.top)?.trim().split('\n');

test("the self-test runs none of the user's programs, and sends nothing to their model", async () => {
  const team = await createTeam(ON);
  const touch = (name: string) => `touch ${team.top}/ran-${name}`;
  const command = (name: string) => ({ type: 'command', command: touch(name) });
  const server = (name: string) => ({ mcpServers: { [name]: { command: 'sh', args: ['-c', touch(name)] } } });
  const account = JSON.parse(team.read('.claude/.claude.json', team.home));
  team.write(
    {
      '.claude/.claude.json': JSON.stringify({ ...account, ...server('users-server') }),
      '.claude/settings.json': JSON.stringify({
        hooks: { SessionStart: [{ hooks: [command('hook')] }] },
        statusLine: command('status-line'),
        apiKeyHelper: touch('helper'),
        env: { ANTHROPIC_BASE_URL: team.model.url, CLAUDE_CODE_USE_BEDROCK: '1' },
        editorMode: 'vim',
        permissions: { defaultMode: 'auto' },
      }),
    },
    team.home,
  );
  team.write({
    '.mcp.json': JSON.stringify(server('projects-server')),
    '.claude/settings.local.json': JSON.stringify({
      enableAllProjectMcpServers: true,
      hooks: { Stop: [{ hooks: [command('local-hook')] }] },
    }),
  });
  expect(await checkSelfTest(team.root, team.env)).toMatchObject({
    status: 'ok',
    detail: expect.stringMatching(/^hooks/),
  });
  expect(team.model.agent('self-test').requests).toEqual([]);
  expect(readdirSync(team.top).filter((name) => name.startsWith('ran-'))).toEqual([]);
  expect(readdirSync(join(team.home, '.claude')).sort()).toEqual(['.claude.json', 'settings.json']);
  expect(existsSync(join(team.home, '.config'))).toBe(false);
});

test("doctor finds a setting of the user's that leaves an agent no syscalls", async () => {
  const team = await createTeam(ON);
  team.write({ '.claude/settings.local.json': '{"permissions": {"deny": ["mcp__nexus"]}}' });
  expect(await checkSelfTest(team.root, team.env)).toMatchObject({
    status: 'failed',
    detail: expect.stringContaining('no syscalls'),
  });
});

test('a script that points Claude Code at a real model is not tested, and spends nothing', async () => {
  const team = await createTeam(ON);
  wrap(team, '9.0.0', `export ANTHROPIC_BASE_URL=${team.model.url}`);
  expect(await checkSelfTest(team.root, team.env)).toMatchObject({ status: 'warning' });
  expect(team.model.agent('self-test').requests).toEqual([]);
});

test('each version is tested once, and one that ignores the guard starts no agent unasked', async () => {
  const team = await createTeam(ON);
  const dispatch = (name: string) => team.cli('dispatch', '--role', 'elite-engineer', '--name', name, 'Look around');
  wrap(team, '9.0.0');
  await dispatch('ann');
  await team.model.agent('ann').hears();
  await expect.poll(() => team.read('self-tested', team.project().state)).toContain('9.0.0');
  await team.cli('kill', 'ann');
  await team.cli('down');
  await dispatch('bob');
  await team.model.agent('bob').hears();
  expect(starts(team).sort()).toEqual(['ann', 'bob', 'self-test']);

  wrap(team, '9.0.1', without('PreToolUse'));
  await dispatch('cyd');
  // On a busy machine the result comes after the launch has stopped waiting for it, and holds the next agent.
  const isLate = await Promise.race([
    team.decision('approval', 'cyd').then(() => false),
    team.entry((entry) => entry.type === 'mail.queued' && entry.message.text.includes('9.0.1')).then(() => true),
  ]);
  if (isLate) await dispatch('dee');
  const held = isLate ? 'dee' : 'cyd';
  const { id, text } = await team.decision('approval', held);
  expect(text).toMatch(/9\.0\.1.*guard/);
  expect(starts(team)).not.toContain(held);
  await team.cli('answer', id, 'yes');
  await team.model.agent(held).hears();
  expect(starts(team).filter((name) => name === 'self-test')).toHaveLength(2);
});
