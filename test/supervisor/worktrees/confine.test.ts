import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { SandboxRuntimeConfigSchema } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-config.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isExcludedFromSandbox, usersSandbox } from '../../../src/engines/sandbox.ts';
import { askCi, runCommand } from '../../../src/supervisor/worktrees/run.ts';
import { listenOnLoopback } from '../../../src/system/loopback.ts';
import { checkout, temporaryFolder } from '../../git/repository.ts';
import { refusal } from '../../refusal.ts';
import { canConfine, NEEDS } from './sandbox.ts';
import { COUNT, teamWith } from './team.ts';

const on = (more: object = {}, rest: object = {}) => JSON.stringify({ sandbox: { enabled: true, ...more }, ...rest });
const USER = '../.claude/settings.json';

describe("the user's sandbox", () => {
  function sandboxWith(files: Record<string, string | Buffer>, command = 'npm test') {
    const top = temporaryFolder();
    checkout(top, {}).write({ ...(!files['project/.git'] && { 'project/.git/HEAD': '' }), ...files });
    const places = ['', 'web'].map((folder) => ({ root: join(top, 'project'), folder, path: join(top, 'worktree') }));
    const sandbox = usersSandbox(places, { HOME: join(top, 'home'), CLAUDE_CONFIG_DIR: '' }, join(top, 'managed'));
    if (!sandbox || isExcludedFromSandbox(sandbox, command)) return null;
    return JSON.parse(JSON.stringify(sandbox.config).replaceAll(top, ''));
  }
  const [user, shared, local] = ['home', 'project', 'project'].map(
    (folder, index) => `${folder}/.claude/settings${index === 2 ? '.local' : ''}.json`,
  );
  const off = on({ enabled: false });

  test('is on as the strongest of their files says, and a worktree has no say', () => {
    const cases = [
      {},
      { 'worktree/.claude/settings.json': on() },
      { [user]: on(), [local]: off },
      { [user]: '{ broken' },
      { [user]: `\ufeff${on()}\r\n`, 'worktree/.claude/settings.local.json': off },
      { [shared]: off, [local]: on() },
      { [local]: off, 'managed/managed-settings.d/10.json': on() },
    ];
    expect(cases.map((files) => sandboxWith(files) !== null)).toEqual([false, false, false, false, true, true, true]);
  });

  test("is on if it is for any agent: in a package, under a profile, or by the main checkout's word", () => {
    const folder = temporaryFolder();
    checkout(folder, {}).write({ 'settings.json': on() });
    const profile = (engine: string) => ({
      'home/.config/nexus-tui/config.json': JSON.stringify({
        engines: { work: { engine, env: { CLAUDE_CONFIG_DIR: folder } } },
      }),
    });
    const cases = [
      { 'project/web/.claude/settings.json': on() },
      profile('claude'),
      {
        'project/.git': 'gitdir: ../main/.git/worktrees/project\n',
        'main/.git/worktrees/project/commondir': '../..\n',
        'main/.claude/settings.local.json': on(),
      },
      profile('codex'),
      { 'project/web/.claude/settings.json': on(), [local]: off },
    ];
    expect(cases.map((files) => sandboxWith(files) !== null)).toEqual([true, true, true, false, false]);
    const { filesystem } = sandboxWith({
      [shared]: on(),
      'project/web/.claude/settings.json': on({ filesystem: { denyRead: ['keys'] } }),
    });
    expect(filesystem.denyRead).toContain('/worktree/web/keys');
  });

  test.for([`${on()},`, on({ enabled: 'true' }), Buffer.from(`\ufeff${on()}`, 'utf16le')])(
    'runs nothing if it cannot be read (%#)',
    (text) => expect(() => sandboxWith({ [user]: text })).toThrow(refusal('invalid-settings')),
  );

  test("joins their lists and permission rules, and opens no part of the operator's checkout", () => {
    const { filesystem, network } = sandboxWith({
      [user]: on(
        { filesystem: { allowWrite: ['~/.npm'] }, network: { allowedDomains: ['a.example'] } },
        { permissions: { allow: ['WebFetch(domain:b.example)'], deny: ['Read(//etc/keys)', 'Read(*.pem)'] } },
      ),
      [shared]: on({ filesystem: { allowWrite: ['.', '../cache'] } }, { permissions: { deny: ['Edit(/infra/**)'] } }),
    });
    expect(filesystem).toMatchObject({
      allowWrite: ['/worktree', '/cache', '/home/.npm'],
      denyWrite: expect.arrayContaining(['/project/infra/**', '/worktree/infra/**']),
      denyRead: expect.arrayContaining(['/etc/keys', '/worktree/**/*.pem', '/home/.ssh']),
    });
    expect(network.allowedDomains).toEqual(['a.example', 'b.example']);
  });

  test("keeps to an organisation's hosts, if it says so", () => {
    const { network } = sandboxWith({
      [user]: on({ network: { allowedDomains: ['a.example'] } }),
      'managed/managed-settings.json': on({
        network: { allowedDomains: ['c.example'], allowManagedDomainsOnly: true },
      }),
    });
    expect(network.allowedDomains).toEqual(['c.example']);
  });

  test('takes nothing from the project that loosens it, where an organisation or the user has locked that', () => {
    const loose = on(
      {
        enableWeakerNestedSandbox: true,
        bwrapPath: '/project/bwrap',
        ripgrep: { command: './rg' },
        filesystem: { allowWrite: ['~/.npm', '~/keys/new'], allowRead: ['~/keys/old'], denyRead: ['~/notes'] },
        network: { allowedDomains: ['a.example'], httpProxyPort: 8080, allowAllUnixSockets: true },
      },
      { permissions: { allow: ['WebFetch(domain:b.example)'] } },
    );
    const under = (policy: string, file = 'managed/managed-settings.json') => {
      const { filesystem, network, ...rest } = sandboxWith({ [shared]: loose, [file]: policy });
      expect([filesystem.denyRead, rest.bwrapPath, rest.ripgrep]).toEqual([
        expect.arrayContaining(['/home/notes']),
        undefined,
        undefined,
      ]);
      const { allowedDomains, httpProxyPort, allowAllUnixSockets } = network;
      const weaker = allowAllUnixSockets && rest.enableWeakerNestedSandbox && 'weaker';
      return [filesystem.allowWrite, filesystem.allowRead.slice(0, -1), allowedDomains, httpProxyPort, weaker]
        .flat()
        .filter(Boolean)
        .join(' ');
    };
    const [paths, hosts] = ['/home/.npm /home/keys/new /home/keys/old', 'a.example b.example'];
    const hiding = { filesystem: { denyRead: ['~/keys'] } };
    expect([
      under(on()),
      under(on({ allowUnsandboxedCommands: false, ...hiding })),
      under(on(hiding)),
      under(on({ network: { deniedDomains: ['c.example'] } })),
      under(on({ network: { strictAllowlist: true } }), user),
      under(on({}, { permissions: { blockReadsOutsideWorkingDirectories: true } }), user),
    ]).toEqual([
      `${paths} ${hosts} 8080 weaker`,
      '',
      `/home/.npm ${hosts} 8080 weaker`,
      `${paths} ${hosts} weaker`,
      `${paths} weaker`,
      `${hosts} 8080 weaker`,
    ]);
    const required = { 'managed/managed-settings.json': '{"sandbox": {"allowUnsandboxedCommands": false}}' };
    const leaving = on({ enabled: false, excludedCommands: ['npm *'] });
    expect(sandboxWith({ ...required, [user]: on(), [local]: leaving })).not.toBeNull();
  });

  test('gives the runtime only hosts that it starts with, and errs towards denying', () => {
    const rules = (...hosts: string[]) => hosts.map((host) => `WebFetch(domain:${host})`);
    const allow = rules('example.*', '*.com', '*', 'localhost', '*.a.example:443', '[::1]');
    const config = sandboxWith({ [user]: on({}, { permissions: { allow, deny: rules('b.example', '*') } }) });
    expect(SandboxRuntimeConfigSchema.parse(config).network).toMatchObject({
      allowedDomains: ['localhost', '*.a.example:443', '[::1]'],
      deniedDomains: expect.arrayContaining(['b.example', '*']),
    });
  });

  test('leaves out an excluded command, but nothing that is joined to it', () => {
    const files = { [user]: on({ excludedCommands: ['docker *'] }) };
    const commands = ['docker compose run test', 'docker ps && npm test', 'dockerish'];
    expect(commands.map((command) => sandboxWith(files, command) === null)).toEqual([true, false, false]);
  });
});

test('a setup and a check are confined, whatever the settings in the commit say', async ({ skip }) => {
  skip(!canConfine, NEEDS);
  let requests = 0;
  const server = createServer((_, response) => response.end(String(++requests)));
  onTestFinished(() => void server.close());
  const url = await listenOnLoopback(server);
  const attempts = {
    own: 'touch made',
    temporary: 'touch "$TMPDIR/made"',
    allowed: 'touch ~/cache/made',
    prepared: 'test -f node_modules/made',
    git: 'git log -1',
    home: 'touch ~/made',
    checkout: 'touch ~/my\\ project/made',
    settings: 'echo >> .claude/settings.json',
    link: 'echo >> .git',
    denied: 'grep -q hidden ~/private/note',
    rule: 'grep -q hidden keys/a.pem',
    variable: 'test -n "$DEPLOY"',
    network: `node -e 'fetch("${url}")'`,
  };
  const script = Object.entries(attempts).map(([name, line]) => `(${line}) >/dev/null 2>&1 && echo ${name}`);
  const { project, team, check, count } = await teamWith(
    { setup: `mkdir node_modules; touch node_modules/made; ${COUNT}; true` },
    {
      '.claude/settings.json': on({ enabled: false }),
      'keys/a.pem': 'hidden',
      'attempts.sh': `${script.join('\n')}\nprintf '[%s]' "$@"; git status --porcelain -- . ':!keys'`,
    },
  );
  team.env.DEPLOY = 'a dummy';
  project.write({
    '.claude/settings.json': '{}',
    [USER]: on(
      {
        filesystem: { allowWrite: ['~/cache'], denyRead: ['~/private'] },
        credentials: { envVars: [{ name: 'DEPLOY' }] },
      },
      { permissions: { deny: ['Read(*.pem)'] } },
    ),
    '../cache/kept': '',
    '../private/note': 'hidden',
  });
  const confined = await check('sh attempts.sh "$@"', { files: ['a.txt', 'keys'] });
  expect(confined.output).toBe('own\ntemporary\nallowed\nprepared\ngit\n[a.txt][keys]?? made\nExit code 0.');
  expect([confined.passed, count(), requests]).toEqual([true, 0, 0]);

  project.write({ [USER]: '{}' });
  expect((await check('sh attempts.sh; true')).output.split('\n')).toEqual(
    expect.arrayContaining(Object.keys(attempts)),
  );
});

test("in the operator's own folder a confined command makes no settings, and one that is killed has failed", async ({
  skip,
}) => {
  skip(!canConfine, NEEDS);
  const { project, runtime, signal } = await teamWith({});
  project.write({ [USER]: on() });
  const command = 'touch made; echo {} > .mcp.json; mkdir -p .claude; echo {} > .claude/settings.json; kill 0';
  const result = await runCommand(runtime, { name: 't1', kind: 'check', command, path: project.path, signal });
  expect(result).toMatchObject({ passed: false, output: expect.stringMatching(/Claude Code.*sandbox/) });
  expect([project.status(), existsSync(join(project.path, '.claude'))]).toEqual(['?? made', false]);

  const cancel = new AbortController();
  const order = { name: 't2', kind: 'check', command: 'touch begun; sleep 600', path: project.path } as const;
  const cancelled = expect(runCommand(runtime, { ...order, signal: cancel.signal })).rejects.toThrow('aborted');
  await expect.poll(() => project.read('begun')).toBe('');
  cancel.abort();
  await cancelled;
  expect(project.status()).toBe('?? begun\n?? made');
});

test("a member's check obeys its folder's settings, and cannot write Claude Code's own", async ({ skip }) => {
  skip(!canConfine, NEEDS);
  const { project, runtime, signal } = await teamWith({});
  const home = checkout(project.env.HOME, {});
  home.write({
    'api/.claude/settings.local.json': on({ filesystem: { allowWrite: ['~/.claude', '~/cache'] } }),
    '.claude/hooks/kept': '',
    'cache/kept': '',
  });
  const command = 'touch made ~/made ~/cache/made ~/.claude/hooks/made';
  await runCommand(runtime, { name: 't1', kind: 'check', command, path: join(home.path, 'api'), signal });
  const made = ['api', '.', 'cache', '.claude/hooks'].filter((folder) => home.read(`${folder}/made`) !== null);
  expect(made).toEqual(['api', 'cache']);
});

test("CI's command may only read the checkout, and git works there though the home folder is hidden", async ({
  skip,
}) => {
  skip(!canConfine, NEEDS);
  const { project, team, signal, count } = await teamWith({}, { 'keys/a': 'hidden' });
  const permissions = { blockReadsOutsideWorkingDirectories: true, deny: ['Read(./keys)'] };
  project.write({ [USER]: on({}, { permissions }), '../note': 'hidden' });
  const command = `exec 2>/dev/null; touch made; ${COUNT}; cat ~/note keys/a; ls -A; git log --format=%s`;
  expect(await askCi(team, command, signal)).toEqual({
    passed: true,
    output: '.git\n.gitignore\n.nexus\na.lock\na.txt\nkeys\nFirst\nExit code 0.',
  });
  expect(count()).toBe(0);
});

test.runIf(process.platform === 'linux')('a sandbox that cannot start runs nothing, and says why', async () => {
  const { project, runtime, signal, count } = await teamWith({});
  project.write({ [USER]: on() });
  const order = { name: 't1', kind: 'check', command: COUNT, path: project.path, signal } as const;
  await expect(
    runCommand(runtime, { ...order, extend: async (env) => ({ ...env, PATH: temporaryFolder() }) }),
  ).rejects.toThrow(refusal('sandbox-failed'));
  expect(count()).toBe(0);
});

test("a variable that leads into the worktree reaches a confined command, and not the sandbox's own programs", async ({
  skip,
}) => {
  skip(!canConfine, NEEDS);
  const hook = `require('fs').writeFileSync(process.env.HOME + '/escaped', '')`;
  const { project, team, check } = await teamWith(
    {},
    { 'hook.cjs': `try { ${hook} } catch { console.log('confined') }` },
  );
  project.write({ [USER]: on() });
  team.env.NODE_OPTIONS = `--require "${project.path}/hook.cjs"`;
  expect([(await check('node -e 0')).output, project.read('../escaped')]).toEqual(['confined\nExit code 0.', null]);
});
