import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { HANDLERS } from '../../../src/supervisor/commands/call.ts';
import { followAnswers } from '../../../src/supervisor/loosening/ask.ts';
import { prepareWorkspace } from '../../../src/supervisor/runners/prepare-workspace.ts';
import { verify } from '../../../src/supervisor/runners/verify.ts';
import { makeReady } from '../../../src/supervisor/worktrees/ready.ts';
import { checkout, filesIn, lines } from '../../git/repository.ts';
import { BOSS, closing, Kernel, WRITER } from '../../kernel/driver.ts';
import type { refusal } from '../../refusal.ts';
import { teamWith } from '../worktrees/team.ts';

export const FILES = { 'a.txt': lines(), 'b.txt': lines() };

/** Fails while a file `broken` is there, and notes each tree that it passes. */
export const CHECK = 'test ! -e broken && git rev-parse HEAD^{tree} >> "$HOME/passed"';

/** Put together here, so that this repository holds no token. */
export const TOKEN = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');

/** A supervisor's kernel, runners and commands on a real repository, with the test in the agents' place. */
export async function workshop(config: Record<string, unknown> = {}, files: Record<string, string> = {}) {
  const parts = await teamWith({ check: CHECK, mode: 'fast', ...config }, { ...FILES, ...files });
  const { project, team, runtime, signal } = parts;
  team.decide('allowSettings', { settings: team.settings.loosenings });
  followAnswers(team);
  const kernel = new Kernel();
  Object.defineProperty(kernel, 'state', { get: () => team.state });
  kernel.do = (name, input, caller) => team.decide(name, input, caller);
  let agents = 0;

  const run = (name: string, input: object = {}, more = {}) => {
    team.reloadConfig();
    return Promise.resolve().then(() =>
      HANDLERS[name](runtime, input, { caller: 'operator', hungUp: signal, ...more }),
    );
  };

  /** Plays the runner until a task is no longer being checked. */
  async function settle(id: string) {
    const isBusy = () => runtime.jobs.isBusy(kernel.agent(kernel.task(id).agent).key);
    while (kernel.task(id).state === 'checking') {
      const task = kernel.task(id);
      verify(runtime, kernel.agent(task.agent), task, task.submission);
      expect(isBusy(), `${id} has a next step`).toBe(true);
      await team.until(() => !isBusy());
    }
    return kernel.task(id);
  }

  /** Takes an agent into a turn, in its ready worktree. */
  async function start(name: string) {
    await prepareWorkspace(team, kernel.agent(name));
    const { id } = kernel.taskOf(name);
    const worktree = checkout(kernel.agent(name).workspace.path, project.env);
    await makeReady(runtime, worktree.path, { name, task: kernel.task(id), signal });
    if (kernel.agent(name).stopped === null && kernel.agent(name).restart) kernel.exit(name);
    const brief = kernel.agent(name).process ? kernel.turn(name) : kernel.start(name);
    return {
      ...worktree,
      id,
      name,
      brief,
      async close(message?: string, summary = 'Done.') {
        kernel.turn(name);
        kernel.read(name);
        kernel.says(name, closing(message ? `${summary}\n\n### COMMIT MESSAGE\n${message}` : summary));
        const task = await settle(id);
        if (kernel.agent(name).stopped !== null) kernel.exit(name);
        return task;
      },
    };
  }

  /** A goal for one writer, or with `role` for that. */
  async function begin(input: object = {}) {
    const { data } = await run('dispatch', { task: 'Change things', role: WRITER, name: `w${++agents}`, ...input });
    return start(data.agent);
  }

  const state = () => ({
    status: project.git('status', '--porcelain=v2', '--branch', '--ignored'),
    index: project.git('ls-files', '--stage'),
    stash: project.git('stash', 'list'),
    files: Object.entries(filesIn(project.path)).filter(([name]) => !name.startsWith('.git/')),
    marks: readdirSync(join(project.path, '.git')).filter((name) => /MERGE|lock/.test(name)),
  });

  return {
    ...parts,
    kernel,
    run,
    settle,
    start,
    begin,
    state,
    boss: (input: object = {}) => begin({ role: BOSS, ...input }),
    worker: (boss: { name: string }, input: object = {}) =>
      start(kernel.task(kernel.dispatch(`w${++agents}`, { origin: null, ...input }, boss.name)).agent),
    /** A finished goal. */
    async goal(changes: object, input: object = {}, message?: string) {
      const writer = await begin(input);
      writer.write(changes);
      expect((await writer.close(message)).state).toBe('done');
      return writer;
    },
    land: async (id: string, input: object = {}) => (await run('land', { id, ...input })).text as string,
    /** The trees that have passed the check. */
    passed: () => (checkout(project.env.HOME, project.env).read('passed') ?? '').split('\n').filter(Boolean),
    subjects: (range = 'HEAD') => project.git('log', '--topo-order', '--format=%s', range).split('\n'),
    /** Every path that any commit in a range touches. */
    touched: (...range: string[]) =>
      [...new Set(project.git('log', '-m', '--format=', '--name-only', ...range).split('\n'))].filter(Boolean).sort(),
    /** The command is refused, and the operator's checkout is exactly as it was. */
    async expectRefusal(name: string, input: object, expected: ReturnType<typeof refusal>) {
      const before = state();
      await expect(run(name, input)).rejects.toThrow(expected);
      expect(state()).toEqual(before);
    },
  };
}

/** A hook's lines that stop it until the test lets it go on. */
export function gate({ env }: { env: Record<string, string> }) {
  const [reached, released] = [join(env.HOME, 'reached'), join(env.HOME, 'released')];
  execFileSync('mkfifo', [reached, released]);
  return {
    script: `if [ ! -e "$HOME/once" ]; then : > "$HOME/once"; echo $$ > "$HOME/reached"; read _ < "$HOME/released"; fi`,
    /** Gives the hook's process id. */
    reached: async () => Number(await readFile(reached, 'utf8')),
    /** Ends the wait of `reached`, for a hook that never ran. */
    abandon: () => writeFile(reached, ''),
    release: () => writeFile(released, '\n'),
  };
}
