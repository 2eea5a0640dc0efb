import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import picomatch from 'picomatch';
import type { Checkout } from '../../git/git.ts';
import { digestOf } from '../../git/includes.ts';
import { listPaths, type RawPath, readable } from '../../git/paths.ts';
import { workingTree } from '../../git/snapshots.ts';
import type { Config } from '../../protocol/config.ts';
import { sha256 } from '../../system/digest.ts';
import { ifPresent } from '../../system/files.ts';

/** What a setup's result depends on. */
export type Recipe = {
  /** Stands for the command, the lock files and whatever else an install reads. */
  key: string;
  /** Stands for every file, for a setup that builds from the source. */
  source: string;
  tree: string;
  /** It installs a copy of one of the project's own packages. */
  copiesSource: boolean;
  /** It reads the slot or the ports, so its result is for one worktree alone. */
  usesSlot: boolean;
};

/** Manifests count too, or a change that breaks `npm ci` would be checked with the old install. */
const INPUTS = [
  '**/*.{lock,lockb,gemspec,prisma}',
  '**/{package.json,package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,pnpm-workspace.yaml,.pnpmfile.cjs}',
  '**/{.npmrc,.yarnrc,.yarnrc.yml,bunfig.toml,.nvmrc,.node-version,.python-version,.tool-versions,mise.toml}',
  '**/{pyproject.toml,setup.py,setup.cfg,Pipfile,requirements*.txt,constraints*.txt,requirements/*.txt}',
  '**/{Cargo.toml,go.mod,go.sum,go.work,mix.exs,Gemfile,composer.json}',
  '**/patches/**',
];

const INSTALL_SCRIPT = /"(?:(?:pre|post)?install|prepare)"\s*:\s*"(.*)"/g;
const SLOT_VARIABLE = /\b(?:PORT|NEXUS_PORT_BASE|NEXUS_SLOT)\b/;

/** No script is this long, and a named archive may be of any size. */
const SCRIPT_BYTES = 1024 * 1024;

/** `environment` stands for the one that the setup runs in. */
export async function recipeOf(
  worktree: Checkout,
  config: Config,
  included: RawPath[],
  environment = '',
): Promise<Recipe> {
  const { setup = '', setupInputs, dependencies } = config;
  const tree = await workingTree(worktree);
  const entries = (await listPaths(worktree, ['ls-tree', '-r', '-z', tree])).map(readable);
  const pathOf = (entry: string): string => entry.slice(entry.indexOf('\t') + 1);
  const paths = entries.map(pathOf);
  const read = (path: string): string => {
    const stats = ifPresent(() => statSync(join(worktree.path, path)));
    return stats?.isFile() && stats.size < SCRIPT_BYTES ? readFileSync(join(worktree.path, path), 'utf8') : '';
  };
  const manifests = paths.filter((path) => /(^|\/)package\.json$/.test(path)).map(read);
  const hooks = manifests.flatMap((text) => [...text.matchAll(INSTALL_SCRIPT)].map((match) => match[1]));
  const calledScripts = [...setup.matchAll(/\b(?:npm|pnpm|yarn|bun) run ([\w:-]+)/g)].map(
    ([, name]) => new RegExp(`"${name}"\\s*:\\s*"(.*)"`).exec(read('package.json'))?.[1],
  );
  const commands = [setup, ...hooks, ...calledScripts].join('\n');
  const words = new Set(commands.split(/[\s;&|()<>"'=\\]+/).map((word) => word.replace(/^\.\//, '')));
  if (words.has('make')) for (const name of ['GNUmakefile', 'makefile', 'Makefile']) words.add(name);
  const isInput = picomatch([...INPUTS, ...setupInputs], { dot: true });
  const inputs = entries.filter((entry) => {
    return entry.startsWith('160000 ') || words.has(pathOf(entry)) || isInput(pathOf(entry));
  });
  const includedInputs = included.filter((path) => words.has(readable(path)) || isInput(readable(path)));
  return {
    key: digest([setup, environment, dependencies, inputs, await digestOf(worktree, includedInputs)]),
    source: digest([tree, await digestOf(worktree, included)]),
    tree,
    copiesSource: manifests.some((text) => /"file:|"injected"/.test(text)),
    usesSlot: [commands, ...paths.filter((path) => words.has(path)).map(read)].some((text) => SLOT_VARIABLE.test(text)),
  };
}

export function digest(parts: unknown[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 32);
}
