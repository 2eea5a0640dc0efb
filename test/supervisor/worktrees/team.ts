import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { checkCommit } from '../../../src/supervisor/worktrees/check.ts';
import { makeReady } from '../../../src/supervisor/worktrees/ready.ts';
import { ifPresent } from '../../../src/system/files.ts';
import { repository, worktreeOf } from '../../git/repository.ts';
import { runtimeOf } from './runtime.ts';

/** A shell command that leaves a line for `count` to find. */
export const COUNT = 'echo >> "$HOME/count"';

/** The part of a supervisor that readies and checks worktrees, on a real repository, with its commands approved. */
export async function teamWith(config: Record<string, unknown>, files: Record<string, string> = {}) {
  const project = repository({ '.gitignore': 'node_modules/\ndist/\n', 'a.lock': '1', 'a.txt': '1', ...files });
  project.write({ '.nexus/config.json': JSON.stringify(config), '.nexus/.gitignore': '*' });
  const state = join(project.env.HOME, 'state');
  mkdirSync(state);
  const runtime = await runtimeOf(project, state, config);
  const { team } = runtime;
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
