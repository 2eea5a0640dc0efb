// @module-tag real
import { cpSync, existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { createTeam } from './harness/team.ts';
import { createViewer } from './harness/viewer.ts';

/** This timeout only stops a hang. With an empty cache, npm first downloads every dependency. */
const PATIENT = { timeout: 420_000 };

test('installed from `npm pack`, it runs the demo', PATIENT, async () => {
  const viewer = createViewer();
  const source = await copySource(viewer);
  symlinkSync(packagePath('node_modules'), join(source, 'node_modules'));
  const { stdout: tarball } = await npm(source, 'pack', '--silent');
  await install(viewer, join(source, tarball));
  expect(existsSync(join(viewer.top, 'installed/lib/node_modules/nexus-tui/skill/SKILL.md'))).toBe(true);
  await startDemo(viewer);
});

/**
 * To build a git dependency, npm starts a second npm that inherits `--global`. That one empties the folder into which the
 * first is still unpacking our dependencies, and sometimes loses the race.
 */
const RACE = { retry: { count: 2, condition: /ENOTEMPTY/ } };

test('installed from a git URL, it starts a supervisor and a program', { ...PATIENT, ...RACE }, async () => {
  const viewer = createViewer();
  const source = await copySource(viewer);
  const git = execa({ cwd: source, env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }, extendEnv: false });
  await git`git init`;
  await git`git add --all`;
  await git`git -c user.name=Test -c user.email=test@example.com commit --message Source`;
  await expect(install(viewer, `git+file://${source}`)).rejects.toThrow('--install-links');
  await install(viewer, '--install-links', `git+file://${source}`);
  rmSync(source, { recursive: true });
  const team = await createTeam();
  const nexus = execa({ cwd: team.root, env: team.env, extendEnv: false });
  await nexus`${join(viewer.top, 'installed/bin/nexus-tui')} run --name echo -- echo from-a-pty`;
  await team.agent('echo', 'stopped');
  expect((await team.cli('peek', 'echo')).screen).toContain('from-a-pty');
});

/** Packing builds, so it is done on a copy: other stories are running the checkout's own dist/. */
async function copySource(viewer) {
  const source = join(viewer.top, 'source');
  const { stdout } = await execa('git', ['ls-files', '-z'], { cwd: packagePath() });
  for (const file of stdout.split('\0').filter((file) => file && existsSync(packagePath(file))))
    cpSync(packagePath(file), join(source, file));
  return source;
}

function install(viewer, ...what: string[]) {
  const prefix = join(viewer.top, 'installed');
  return npm(viewer.top, 'install', '--global', '--prefix', prefix, '--prefer-offline', '--no-audit', ...what);
}

/** Until a worker's terminal and its boss's syscall are on screen. The demo's own story plays it to the end. */
async function startDemo(viewer) {
  // The installed copy must need nothing from the source folder.
  rmSync(join(viewer.top, 'source'), { recursive: true });
  const screen = viewer.watch([join(viewer.top, 'installed/bin/nexus-tui'), 'demo', '--fast']);
  await screen.waitFor(/boss +DISPATCH/);
  await screen.waitFor(/ · elite-engineer · [\s\S]*●/);
  screen.press('q');
  expect(await screen.exited).toMatchObject({ code: 0 });
  viewer.expectNoTrace();
}

/** With the machine's own npm configuration and cache, but not as part of the `npm test` that may be running us. */
function npm(cwd: string, ...args: string[]) {
  const ofThisRun = /^npm_(package|lifecycle|command|config_(local_prefix|prefix|global_prefix))/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !ofThisRun.test(name)));
  return execa('npm', args, { cwd, env, extendEnv: false });
}
