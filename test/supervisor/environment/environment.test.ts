import { chmodSync, mkdirSync, readdirSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OPERATOR } from '../../../src/protocol/agent.ts';
import { dispatchedFrom, environmentFor, environmentKey } from '../../../src/supervisor/environment/environment.ts';
import { Team } from '../../../src/supervisor/team.ts';
import { filesIn } from '../../git/repository.ts';
import { refusal } from '../../refusal.ts';
import { COUNT, teamWith } from '../worktrees/team.ts';

/** Gives a goal from a shell with these variables too, after `first`. */
function dispatchFrom(team: Team, more: Record<string, string>, first?: Promise<unknown>) {
  return team.environments.during({ ...team.env, ...more }, async () => {
    await first;
    const id = team.decide('dispatch', { task: 'Work', role: 'elite-engineer', origin: null }, OPERATOR);
    return { task: team.state.tasks.find((task) => task.id === id) };
  });
}

test('goals that are given at once keep their own environments across a restart, and no file shows a value', async () => {
  const { team, project } = await teamWith({});
  const second = dispatchFrom(team, { DATABASE_URL: 'postgres://second', STRIPE_KEY: 'sk-second-0123456789' });
  const goals = await Promise.all([dispatchFrom(team, { DATABASE_URL: 'postgres://first' }, second), second]);
  const again = await Team.open(team.project, { ...project.env, DATABASE_URL: 'postgres://third', EXTRA: '1' });
  const found = goals.map(({ task }) => dispatchedFrom(again, { agent: task.agent }));
  expect(found.map(({ DATABASE_URL, EXTRA }) => [DATABASE_URL, EXTRA])).toEqual([
    ['postgres://first', undefined],
    ['postgres://second', undefined],
  ]);
  expect(again.secrets.hide('sk-second-0123456789')).toBe('[redacted STRIPE_KEY]');
  expect(Object.values(filesIn(team.project.state)).join()).not.toMatch(/postgres:|sk-second/);
  expect(statSync(join(team.project.state, 'environments', goals[0].task.environment)).mode & 0o777).toBe(0o600);
});

test('another terminal is the same environment, and another value is not', async () => {
  const { team } = await teamWith({});
  const keys = [];
  for (const more of [{ A: '1', TMUX_PANE: '%1' }, { A: '1', TMUX_PANE: '%2', SHLVL: '3' }, { A: '2' }])
    keys.push(environmentKey(team, await dispatchFrom(team, more)));
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2]);
});

test('an environment is deleted only when it has long been unused, and its loss is told', async () => {
  const { team } = await teamWith({});
  const goal = await dispatchFrom(team, { A: '1' });
  const folder = join(team.project.state, 'environments');
  for (const state of [team.state, { ...team.state, tasks: [], agents: [] }]) {
    expect(dispatchedFrom(team, goal).A).toBe('1');
    utimesSync(join(folder, goal.task.environment), 0, 0);
    team.environments.sweep(state);
  }
  expect([readdirSync(folder), dispatchedFrom(team, goal).A]).toEqual([['key'], undefined]);
  expect(JSON.stringify(team.state.mail)).toMatch(/no longer/);
});

test('a new API key reaches only a goal of the same account whose login was refused, after `down`', async () => {
  const { team, project } = await teamWith({});
  const goals = [];
  for (const more of [{}, { CLAUDE_CONFIG_DIR: '/other' }, { UNREFUSED: '1' }])
    goals.push(await dispatchFrom(team, { ANTHROPIC_API_KEY: 'old', ...more }));
  for (const { task } of goals.slice(0, 2)) {
    team.decide('launched', { agent: task.agent, process: { pid: 1, started: 'never' } });
    team.decide('outage', { agent: task.agent, cause: 'login', detail: '' });
  }
  const keysAfterStart = async () => {
    const again = await Team.open(team.project, { ...project.env, ANTHROPIC_API_KEY: 'new' });
    return goals.map((goal) => dispatchedFrom(again, goal).ANTHROPIC_API_KEY);
  };
  expect(await keysAfterStart()).toEqual(['old', 'old', 'old']);
  team.decide('setDown', { down: true });
  expect(await keysAfterStart()).toEqual(['new', 'old', 'old']);
});

test("paths into the operator's checkout lead into the worktree, but for those of their account", async () => {
  const { team, project } = await teamWith({}, { 'src/a.js': '' });
  const [root, link] = [project.path, join(project.env.HOME, 'link')];
  symlinkSync(root, link);
  mkdirSync(`${root} copy`);
  const path = join(team.project.state, 'worktrees', 'a1');
  const paths = (top: string) => ({
    NODE_PATH: `/usr/lib:${top}/src::lib:${top}/not/built/`,
    NODE_OPTIONS: `--require "${top}/hook.js" --import=file://${top}/b.js`,
    CFLAGS: `-O2 -I${top}/include`,
    DATABASE_URL: `sqlite:///${top}/db.sqlite?mode=rw`,
    PROJECT: top,
  });
  const kept = {
    CLAUDE_CONFIG_DIR: `${root}/.account`,
    GOOGLE_APPLICATION_CREDENTIALS: `${root}/key.json`,
    OTHERS: `${root}-2/src:${root} copy:/mnt${root}:https://example.com/a`,
  };
  const whereabouts = { PWD: root, OLDPWD: root, GIT_DIR: `${root}/.git`, GIT_INDEX_FILE: '.git/index' };
  const goal = await dispatchFrom(team, { ...paths(root), ...kept, ...whereabouts, LINKED: `${link}/src:~/link` });
  const env = await environmentFor(team, goal, path);
  expect(env).toEqual({ ...project.env, ...paths(path), ...kept, PWD: path, LINKED: `${path}/src:${path}` });
  expect(await environmentFor(team, goal, root)).toMatchObject(paths(root));
});

test("a check runs the worktree's program, whether PATH has its folder or a link to it", async () => {
  const { team, project, check } = await teamWith({});
  project.write({ 'bin/tool': '#!/bin/sh\necho committed' });
  chmodSync(join(project.path, 'bin/tool'), 0o755);
  project.commit({});
  project.write({ 'bin/tool': '#!/bin/sh\necho edited', '../global/other': '' });
  symlinkSync(join(project.path, 'bin/tool'), join(project.env.HOME, 'global/linked'));
  team.env.PATH = `${project.path}/bin:${project.env.HOME}/global:${team.env.PATH}`;
  expect((await check('tool; linked')).output).toBe('committed\ncommitted\nExit code 0.');
});

test("a check that names the operator's checkout is refused", async () => {
  const { project, check } = await teamWith({});
  for (const command of [`cd "${project.path}" && true`, `cat '${project.path}/a.txt'`])
    await expect(check(command)).rejects.toThrow(refusal('check-names-checkout'));
  expect((await check(`test -d "${project.path}/.nexus"`)).passed).toBe(true);
});

test("neither a pass nor an install is given to another environment, and a check with no agent runs in its goal's", async () => {
  const setup = `${COUNT}; mkdir node_modules; echo "$MODE" > node_modules/mode`;
  const teardown = 'echo "$MODE" > "$HOME/torn-down"';
  const { team, project, check, count } = await teamWith({ setup, teardown });
  const [good, bad] = [await dispatchFrom(team, { MODE: 'good' }), await dispatchFrom(team, { MODE: 'bad' })];
  const command = 'test "$MODE" = good && grep good node_modules/mode';
  expect([(await check(command, good)).passed, project.read('../torn-down')]).toEqual([true, 'good\n']);
  expect([(await check(command, bad)).passed, count()]).toEqual([false, 2]);
  expect((await check(command, { environment: good.task.environment })).cached).toBe(true);
});
