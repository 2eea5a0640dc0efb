import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { load } from '../oracle/product.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const product = await load();

/**
 * A git project with a team, in an environment built from nothing. With a `modelUrl` its agents are the Claude Code of
 * our node_modules, and otherwise the fake agent.
 */
export function createRig({ modelUrl, config = {}, variables = {}, allow = [] } = {}) {
  if (process.platform !== 'linux') throw new Error('These measurements read /proc, so they need Linux.');
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-bench-')));
  const [root, home, bin, scratch] = ['project', 'home', 'bin', 'tmp'].map((name) => join(top, name));
  for (const folder of [root, home, bin, scratch]) mkdirSync(folder);
  symlinkSync(here(modelUrl ? '../../../node_modules/.bin/claude' : 'fake-agent.js'), join(bin, 'claude'));
  symlinkSync(process.execPath, join(bin, 'node'));
  symlinkSync(execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim(), join(bin, 'git'));
  const env = {
    PATH: `${bin}:/usr/bin:/bin`,
    HOME: home,
    TMPDIR: scratch,
    LANG: 'C.UTF-8',
    SHELL: '/bin/sh',
    TERM: 'xterm-256color',
    GIT_CONFIG_NOSYSTEM: '1',
    NEXUS_SELF_TEST: 'off',
    NEXUS_CONFINE: 'off',
    ...(modelUrl && product.seedOfflineHome({ home, modelUrl, trusted: [root], allow })),
    ...variables,
  };
  const git = (...args) => execFileSync('git', args, { cwd: root, env, encoding: 'utf8' }).trim();
  product.writeWhole(join(home, '.gitconfig'), '[user]\nname = Operator\nemail = operator@example.com\n');
  product.writeWhole(join(root, '.gitignore'), '.nexus/\nprepared/\n');
  product.writeWhole(join(root, '.nexus/config.json'), JSON.stringify(config));
  git('init', '-q', '-b', 'main');
  git('add', '-A');
  git('commit', '-q', '-m', 'First commit');
  const project = product.claimProject(root, env);

  let starting;
  let closed = false;

  const rig = {
    top,
    home,
    env,
    project,
    git,
    /** Connects, to a new supervisor with the probe in it if none runs. */
    start() {
      if (closed) throw new Error('The rig is closed.');
      const NODE_OPTIONS = `--expose-gc --import ${import.meta.resolve('./probe.js')}`;
      starting = product.connectOrStart(project, { ...env, NODE_OPTIONS });
      return starting;
    },
    pid: () => product.readAddress(project).pid,

    /** One command, on a connection of its own as the command line would. Rejects if no supervisor answers. */
    async call(name, input = {}) {
      const connection = await product.connectIfRunning(project, env);
      if (!connection) throw Object.assign(new Error('No supervisor is running.'), { code: 'supervisor-gone' });
      return (await connection.call(name, input).finally(() => connection.close())).data;
    },
    async kill() {
      const pid = rig.pid();
      process.kill(pid, 'SIGKILL');
      await until('its death', () => !product.identify(pid));
    },
    /** Kills a supervisor that is still recovering, or has only just recovered. */
    async killAsItStarts(afterMs) {
      const options = { cwd: '/', env, detached: true, stdio: 'ignore' };
      const child = spawn(process.execPath, [here('../../../dist/supervisor.js'), root], options);
      await Promise.all([once(child, 'exit'), delay(afterMs).then(() => child.kill('SIGKILL'))]);
    },
    /** The processes whose HOME is this rig's. The product finds its processes another way, so this is an independent test. */
    processes: () =>
      readdirSync('/proc')
        .filter((pid) => /^\d+$/.test(pid) && environmentOf(pid).includes(`HOME=${home}`))
        .map(Number),
    async probe() {
      const file = join(home, 'probe.json');
      rmSync(file, { force: true });
      process.kill(rig.pid(), 'SIGUSR2');
      await until('the probe', () => existsSync(file));
      return JSON.parse(readFileSync(file, 'utf8'));
    },
    journal: () => readFileSync(join(project.state, 'journal.jsonl'), 'utf8').split('\n').slice(0, -1).map(JSON.parse),
    async close({ keep = false } = {}) {
      closed = true;
      await Promise.allSettled([starting]);
      await product.down(project, env);
      if (keep) console.log(`The team is kept in ${top}.`);
      else rmSync(top, { recursive: true, force: true });
    },
  };
  return rig;
}

function environmentOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
  } catch (error) {
    if (product.hasCode(error, 'ENOENT', 'ESRCH', 'EACCES', 'EPERM')) return [];
    throw error;
  }
}

export async function until(what, look, seconds = 120) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await delay(50)) {
    const value = await look();
    if (value) return value;
  }
  throw new Error(`Waited ${seconds} s for ${what}.`);
}
