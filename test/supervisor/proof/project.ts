import { spawnSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../../src/system/package.ts';
import { teamWith } from '../worktrees/team.ts';
import { judge } from './judge.ts';

export type Files = Record<string, string | null>;

/** A program of this project's own, as a shell word. */
export const own = (name: string) => `'${packagePath('node_modules/.bin', name)}'`;

export const lacks = (probe: string) => !process.env.CI && spawnSync('sh', ['-c', probe]).status !== 0;

/** A project whose first commit has `files`. `change` judges a change to that commit. */
export async function projectWith(command: string, files: Files, config = {}) {
  const { project, runtime, team, count } = await teamWith({ check: command, ...config }, files);
  // The home is a temporary one, so version managers are told where their toolchains are.
  const { RUSTUP_HOME = join(homedir(), '.rustup'), PYENV_ROOT = join(homedir(), '.pyenv') } = process.env;
  Object.assign(team.env, {
    RUSTUP_HOME,
    PYENV_ROOT,
    GOCACHE: packagePath('node_modules/.cache/go'),
    GOTOOLCHAIN: 'local',
  });
  const from = project.head();
  return {
    project,
    team,
    count,
    async change(changed: Files) {
      project.git('reset', '-q', '--hard', from);
      project.commit(changed, 'Work');
      const { check, proof } = await judge(runtime, { from, commit: project.head(), command });
      const names = (list: string) => proof?.[list].map(({ name }) => name);
      const lists = { failedBefore: names('failedBefore'), broken: names('broken'), removed: names('removed') };
      return { ...proof, ...lists, passed: check.passed, stopped: check.stopped, output: check.output };
    },
  };
}
