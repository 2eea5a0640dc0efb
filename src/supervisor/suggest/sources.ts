import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Checkout, tryGit } from '../../git/git.ts';
import { readable, splitPaths } from '../../git/paths.ts';
import type { Environment } from '../../system/project.ts';

export type Suggestion = { setup?: string; check: string };

/** What a guess is made from: the operator's checkout and their shell's environment. */
export type Sources = {
  root: string;
  env: Environment;
  /** Empty outside git. */
  tracked: string[];
  has(...files: string[]): boolean;
  /** Whether a worktree would have one of them. Many projects ignore their lock file. */
  tracks(...files: string[]): boolean;
  /** Empty if there is no such file. */
  read(file: string): string;
};

export async function sourcesOf(checkout: Checkout): Promise<Sources> {
  const { path: root, env } = checkout;
  const tracked = splitPaths((await tryGit(checkout, ['ls-files', '-z'])).stdout).map(readable);
  const has = (...files: string[]): boolean => files.some((file) => existsSync(join(root, file)));
  return {
    root,
    env,
    tracked,
    has,
    tracks: (...files) => (tracked.length > 0 ? files.some((file) => tracked.includes(file)) : has(...files)),
    read: (file) =>
      has(file) && statSync(join(root, file)).isFile() ? new TextDecoder().decode(readFileSync(join(root, file))) : '',
  };
}
