import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, onTestFailed, onTestFinished, TestRunner } from 'vitest';
import { connectOrStart } from '../../../src/client/connection.ts';
import { down } from '../../../src/client/down.ts';
import { seedOfflineHome } from '../../../src/engines/claude/offline-home.ts';
import { startModel } from '../../../src/engines/scripted/model.ts';
import type { Entry } from '../../../src/protocol/events.ts';
import { Refusal } from '../../../src/protocol/refusal.ts';
import type { View } from '../../../src/protocol/view.ts';
import { Settings } from '../../../src/supervisor/settings.ts';
import { ifPresent, writeWhole } from '../../../src/system/files.ts';
import { packagePath } from '../../../src/system/package.ts';
import { claimProject, findProject, logFile } from '../../../src/system/project.ts';
import { wantRestart } from '../../../src/system/restart.ts';
import { refusal } from '../../refusal.ts';
import { CODEX_API } from './codex-api.ts';
import { GEMINI_API } from './gemini-api.ts';

export const NEXUS = packagePath('bin/nexus-tui.js');

/** CI repeats some stories on the oldest version that we accept, which it installs beneath node_modules. */
export const CLAUDE = packagePath(`node_modules/${process.env.CLAUDE_IN_NODE_MODULES ?? '.bin/claude'}`);

const FAKE_CLAUDE = packagePath('test/e2e/harness/fake-claude/main.js');

export type TeamOptions = {
  /** Runs the real Claude Code, as a story that is tagged `real` does. `REAL_CLAUDE=1` makes every story run it. */
  realClaude?: boolean;
  /** Committed as the first commit. */
  files?: Record<string, string>;
  /** `git` has a first commit, `empty` is a repository with none, `plain` is no repository. */
  kind?: 'git' | 'empty' | 'plain';
  folder?: string;
  /** Given to `init --check`, which approves it. */
  check?: string;
  /** Claude Code's allow rules. By default nothing asks for permission. */
  allow?: string[];
  trusted?: boolean;
  /** The test itself answers the question about settings in `.nexus/` that loosen a limit. By default the harness says yes. */
  cloned?: boolean;
  env?: Record<string, string>;
};

export type Team = Awaited<ReturnType<typeof createTeam>>;

/**
 * A project, a home and a scripted model of the test's own, in an environment built from nothing. The only `claude` on
 * its PATH is the fake, or the one in our node_modules. Everything is ended and deleted when the test finishes.
 */
export async function createTeam(options: TeamOptions = {}) {
  const {
    files = { 'README.md': '# Sample\n' },
    kind = 'git',
    allow = ['Bash', 'Edit', 'Write'],
    trusted = true,
  } = options;
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-test-')));
  const root = join(top, options.folder ?? 'project');
  const home = join(top, 'home');
  const model = await startModel({ otherApis: [CODEX_API, GEMINI_API] });
  const isReal = options.realClaude || process.env.REAL_CLAUDE || TestRunner.getCurrentTest()?.tags?.includes('real');
  const env: Record<string, string> = {
    PATH: `${linkPrograms(join(top, 'bin'), isReal ? CLAUDE : FAKE_CLAUDE)}:/usr/bin:/bin`,
    TMPDIR: join(top, 'tmp'),
    LANG: 'C.UTF-8',
    SHELL: '/bin/bash',
    TERM: 'xterm-256color',
    GIT_CONFIG_NOSYSTEM: '1',
    NEXUS_SELF_TEST: 'off',
    // Most stories' checks write to the home, and must run where there is no sandbox.
    NEXUS_CONFINE: 'off',
    ...seedOfflineHome({ home, modelUrl: model.url, trusted: trusted ? [root] : [], allow }),
    CLAUDE_CODE_TMPDIR: join(top, 'tmp'),
    ...options.env,
  };
  for (const folder of [root, join(top, 'tmp')]) mkdirSync(folder);
  writeWhole(
    join(home, '.gitconfig'),
    '[user]\nname = Operator\nemail = operator@example.com\n[init]\ndefaultBranch = main\n',
  );

  let link: Awaited<ReturnType<typeof follow>> | undefined;
  let wroteSettings = false;
  const team = {
    top,
    /** A test that moves the project sets this. */
    root,
    home,
    env,
    model,
    project: () => claimProject(team.root, env),

    write(written: Record<string, string>, folder?: string) {
      for (const [name, text] of Object.entries(written)) writeWhole(join(folder ?? team.root, name), text);
      wroteSettings ||= !options.cloned && !folder && Object.keys(written).some((name) => name.startsWith('.nexus/'));
    },
    /** Approves the test's own settings, if any loosens a limit; otherwise it starts no team. `cli` and `call` run this first. */
    async allowSettings() {
      if (!wroteSettings) return;
      wroteSettings = false;
      if (!loosensAnything(team.root, env)) return;
      const connection = await connectOrStart(team.project(), env);
      await connection.call('roles', {});
      const { data } = await connection.call('decisions', {});
      const id = data.find(({ subject }) => subject.type === 'loosening')?.id;
      if (id) await connection.call('answer', { id, choice: 'yes' });
      connection.close();
    },
    read: (name: string, folder?: string) => ifPresent(() => readFileSync(join(folder ?? team.root, name), 'utf8')),
    git: (...args: string[]): string => execaSync('git', args, { cwd: team.root, env, extendEnv: false }).stdout,

    /** Runs the command line, whatever its exit code. */
    tryCli: (args: string[], extra: { input?: string; cwd?: string; env?: Record<string, string> } = {}) =>
      execa(process.execPath, [NEXUS, ...args], {
        cwd: team.root as string,
        extendEnv: false,
        reject: false,
        input: '',
        ...extra,
        env: { ...env, ...extra.env },
      }),
    /** Runs the command line with `--json`, and expects it to succeed. */
    async cli(...args: string[]) {
      await team.allowSettings();
      const result = await team.tryCli(['--json', ...args]);
      expect(result.exitCode, `nexus-tui ${args[0]}: ${result.stderr}`).toBe(0);
      return JSON.parse(result.stdout);
    },

    /** Runs the command line with `--json`, and expects a refusal with this code, whose message has each of these facts. */
    async refuses(args: string[], code: string, ...facts: string[]) {
      const { exitCode, stdout } = await team.tryCli(['--json', ...args]);
      expect({ name: 'Refusal', ...JSON.parse(stdout) }, args.join(' ')).toEqual(refusal(code, ...facts));
      expect(exitCode).toBe(1);
    },

    /** The first value that `look` finds in the live view. After a restart it connects again. */
    async until<Value>(look: (view: View) => Value | undefined | false | null): Promise<Value> {
      if (!link || link.closed) link = await follow(team.project(), env);
      return link.until(look);
    },
    agent: (name: string, state?: string) =>
      team.until((view) =>
        view.agents.find((agent) => agent.name === name && (state ? agent.state === state : agent.pid)),
      ),
    task: (id: string, state: string) =>
      team.until((view) => view.tasks.find((task) => task.id === id && task.state === state)),
    decision: (kind: string, agent?: string) =>
      team.until((view) =>
        view.decisions.find((decision) => decision.kind === kind && (!agent || decision.agent === agent)),
      ),
    /** The first open decision about this kind of subject. */
    asked: (type: string, agent?: string) =>
      team.until((view) =>
        view.decisions.find((decision) => decision.subject.type === type && (!agent || decision.agent === agent)),
      ),
    /** The first journal entry, past or future, that matches. */
    async entry(matches: (entry: Entry) => boolean): Promise<Entry> {
      const connection = await connectOrStart(team.project(), env);
      const found = new Promise<Entry>((resolve, reject) => {
        connection.call('log', { follow: true }, ({ data }) => matches(data) && resolve(data)).catch(reject);
      });
      return found.finally(() => connection.close());
    },
    journal: (): Entry[] =>
      (team.read('journal.jsonl', team.project().state) ?? '')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),

    /** Kills the supervisor as a crash would, and resolves once its process has ended. Only `watched` lets it restart by itself. */
    async crash({ watched = false } = {}) {
      const connection = await connectOrStart(team.project(), env);
      process.kill((await connection.call('status', {})).data.supervisor.pid, 'SIGKILL');
      await Promise.all([connection.closed, link?.connection.closed]);
      if (!watched) wantRestart(team.project(), false);
    },
  };

  let evidence = '';
  onTestFailed(() => console.error(evidence));
  onTestFinished(async ({ task }) => {
    const project = ifPresent(() => realpathSync(team.root)) ? findProject(team.root, env) : null;
    if (project && task.result?.state === 'fail') evidence = await gatherEvidence(team, logFile(project.state));
    link?.connection.close();
    await down(project, env);
    await model.close();
    rmSync(top, { recursive: true, force: true });
  });

  team.write(files);
  if (kind !== 'plain') team.git('init', '-q');
  if (kind === 'git') {
    team.git('add', '-A');
    team.git('commit', '-q', '-m', 'First commit');
  }
  await team.allowSettings();
  if (options.check) await team.cli('init', '--check', options.check);
  return team;
}

/** False once the feature's folder has been deleted. For the few stories of the whole product, which cannot move there. */
export function hasFeature(name: string): boolean {
  return existsSync(packagePath('src/features', name));
}

function loosensAnything(root: string, env: Record<string, string>): boolean {
  try {
    return new Settings(root, env).loosenings.length > 0;
  } catch (error) {
    // The test is about a config that cannot be read.
    if (error instanceof Refusal) return false;
    throw error;
  }
}

function linkPrograms(folder: string, claude: string) {
  mkdirSync(folder);
  symlinkSync(claude, join(folder, 'claude'));
  symlinkSync(process.execPath, join(folder, 'node'));
  symlinkSync(NEXUS, join(folder, 'nexus-tui'));
  symlinkSync(execaSync('sh', ['-c', 'command -v git']).stdout, join(folder, 'git'));
  symlinkSync(join(dirname(process.execPath), 'npm'), join(folder, 'npm'));
  return folder;
}

async function follow(project, env) {
  const connection = await connectOrStart(project, env);
  const waiters = new Set<() => void>();
  let latest: View | undefined;
  const link = {
    connection,
    closed: false,
    /** Looks only at views that are no older than this call, since the stream lags the commands. */
    async until<Value>(look: (view: View) => Value | undefined | false | null): Promise<Value> {
      const { seq } = (await connection.call('status', {})).data;
      return new Promise((resolve, reject) => {
        const check = () => {
          if (link.closed) return reject(new Error('The supervisor stopped while the test waited.'));
          const value = latest && latest.seq >= seq && look(latest);
          if (!value) return;
          waiters.delete(check);
          resolve(value);
        };
        waiters.add(check);
        check();
      });
    },
  };
  connection.watch((view) => {
    latest = view;
    for (const check of waiters) check();
  });
  connection.closed.then(() => {
    link.closed = true;
    for (const check of waiters) check();
  });
  return link;
}

async function gatherEvidence(team, log: string) {
  const status = await team.tryCli(['status', '--json']);
  const names = status.exitCode === 0 ? JSON.parse(status.stdout).agents.map(({ name }) => name) : [];
  const outputs = await Promise.all(
    [['status'], ['decisions'], ['log'], ...names.map((name) => ['peek', name])].map((args) => team.tryCli(args)),
  );
  const texts = outputs.map(({ stdout, stderr }) =>
    (stdout + stderr)
      .replace(/\n{2,}/g, '\n')
      .split('\n')
      .slice(-50)
      .join('\n'),
  );
  return [...texts, ifPresent(() => readFileSync(log, 'utf8'))].join('\n\n');
}
