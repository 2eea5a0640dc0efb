import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Runtime } from '../../../src/supervisor/runtime.ts';
import { Team } from '../../../src/supervisor/team.ts';
import { checkCommit } from '../../../src/supervisor/worktrees/check.ts';
import { makeReady } from '../../../src/supervisor/worktrees/ready.ts';
import { Runs } from '../../../src/supervisor/worktrees/run.ts';
import { ifPresent } from '../../../src/system/files.ts';
import { Jobs } from '../../../src/system/jobs.ts';
import { Panes } from '../../../src/terminal/panes.ts';
import { repository, worktreeOf } from '../../git/repository.ts';

/** A shell command that leaves a line for `count` to find. */
export const COUNT = 'echo >> "$HOME/count"';

/** The part of a supervisor that readies and checks worktrees, on a real repository, with its commands approved. */
export async function teamWith(config: Record<string, unknown>, files: Record<string, string> = {}) {
  const project = repository({ '.gitignore': 'node_modules/\ndist/\n', 'a.lock': '1', 'a.txt': '1', ...files });
  project.write({ '.nexus/config.json': JSON.stringify(config), '.nexus/.gitignore': '*' });
  const state = join(project.env.HOME, 'state');
  mkdirSync(state);
  const team = await Team.open({ root: project.path, teamId: crypto.randomUUID().slice(0, 8), state }, project.env);
  for (const text of Object.values(config))
    if (typeof text === 'string') team.decide('approve', { text, approved: true });
  const panes = new Panes();
  const runtime = { team, panes, runs: new Runs(team, panes), jobs: new Jobs(() => team.changed.tell()) } as Runtime;
  const over = new AbortController();
  onTestFinished(() => over.abort());
  const { signal } = over;
  return {
    project,
    team,
    runtime,
    signal,
    count: () => ifPresent(() => readFileSync(join(project.env.HOME, 'count')))?.length ?? 0,
    async ready(name: string) {
      const worktree = await worktreeOf(project, name);
      return { ...worktree, ports: await makeReady(runtime, worktree.path, { name, signal }) };
    },
    check: (command = String(config.check), more = {}) =>
      checkCommit(runtime, { commit: project.head(), command, name: 't1', signal, ...more }),
  };
}
