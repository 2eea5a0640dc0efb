import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import picomatch from 'picomatch';
import type { Checkout } from '../../git/git.ts';
import { commitId } from '../../git/history.ts';
import { treeOfCommit } from '../../git/objects.ts';
import { listNames, type RawPath, readable, withoutSlash } from '../../git/paths.ts';
import { digestOf } from '../../git/private-files.ts';
import { workingTree } from '../../git/snapshots.ts';
import type { Config } from '../../protocol/config.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { sha256 } from '../../system/digest.ts';
import { ifPresent } from '../../system/files.ts';
import { hasLayeredInstalls } from '../environment/python.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import {
  type Before,
  excludeSetupArtifacts,
  holdsOnly,
  isOnlyDependencies,
  noteSetup,
  stamp,
  stampOf,
  untracked,
} from './artifacts.ts';
import { copyPrepared, isPrepared, keepPrepared, manifestOf, preparedWith, unshare } from './prepared.ts';
import { type Order, onFailureAt, type Purpose, runCommand } from './run.ts';

type Setup = {
  worktree: Checkout;
  command: string;
  recipe: Recipe;
  included: RawPath[];
  purpose: Purpose;
  onFailure?: Order['onFailure'];
};

export class SetupFailure extends Refusal {
  readonly reason: string;
  readonly output: string;

  constructor(reason: string, output: string) {
    super('setup-failed', `${reason}\n\n${output}`.trim());
    this.reason = reason;
    this.output = output;
  }
}

/**
 * Matches `npm ci`, which deletes node_modules first. If the lock file is unchanged, we run `npm
 * install` instead, which fetches nothing and runs the same scripts.
 */
const CLEAN_INSTALL = /(?<=^|&& *|; *)npm ci(?=$|[\s;&])/g;
const KEEPING_INSTALL = 'npm install --no-save --no-audit --no-fund';

/** Returns a setup's two cache keys: one by lock files alone, and one by lock files and source. */
export function namesOf({ key, source }: Recipe): [string, string] {
  return [key, `${key}-${source}`];
}

/**
 * Runs the setup, or copies its cached result. `consult()` throws if this setup has already failed.
 * `consult(error)` records a failure, so that queued worktrees do not repeat it.
 */
export async function setUp(runtime: Runtime, setup: Setup, consult: (failure?: unknown) => void): Promise<void> {
  const { team } = runtime;
  const { worktree, recipe, purpose } = setup;
  const started = performance.now();
  const had = stampOf(worktree);
  const before = {
    tree: recipe.tree,
    paths: await untracked(worktree),
    keepRef: had && keepRef(team, basename(worktree.path)),
  };
  stamp(worktree, null);
  const forget = noteSetup(runtime, worktree.path, before);
  const { name, reused } = await runOrCopy(runtime, setup, { ...before, had }, consult).finally(forget);
  stamp(worktree, name);
  team.decide('setupFinished', { name: purpose.name, reused, ms: Math.round(performance.now() - started) });
}

async function runOrCopy(
  runtime: Runtime,
  setup: Setup,
  { had, ...before }: Before & { had: string | null },
  consult: (failure?: unknown) => void,
): Promise<{ name: string; reused: boolean }> {
  const { team, runs } = runtime;
  const { worktree, recipe, purpose } = setup;
  const prepared = (): string | undefined => namesOf(recipe).find((name) => isPrepared(team.project, name));
  // Worktrees that start together wait for the first setup, and then copy its result.
  const queue = { lane: recipe.key, kind: 'setup', width: () => (recipe.usesSlot ? Infinity : 1) } as const;
  const own = await runs.inLine(queue, purpose, async () => {
    if (prepared()) return null;
    const similar = had?.startsWith(`${recipe.key}-`) ? had : preparedWith(team.project, recipe.key);
    // If this setup failed in another worktree, give up only if it has never worked anywhere. If it has worked, that
    // worktree's source code may have caused the failure.
    if (!similar) consult();
    const running =
      similar && canRebuild(runtime, setup)
        ? rebuild(runtime, setup, before, similar === had ? null : similar)
        : runAndKeep(runtime, setup, { ...before, had });
    return running.catch((error) => {
      if (!purpose.signal.aborted) consult(error);
      throw error;
    });
  });
  const name = own ?? prepared() ?? recipe.key;
  if (!own) {
    const run = runs.begin('setup', purpose, 'running', 'copying the prepared dependencies');
    try {
      await copyPrepared(team.project, name, worktree.path, purpose.signal);
      runs.end(run, 'passed');
    } catch (error) {
      runs.end(run, 'stopped');
      throw error;
    } finally {
      await excludeSetupArtifacts(worktree, before);
    }
  }
  return { name, reused: !own };
}

/** Whether `npm install` can replace `npm ci`. It cannot if the command has a redacted secret. */
function canRebuild({ team }: Runtime, { command, recipe }: Setup): boolean {
  return command.search(CLEAN_INSTALL) >= 0 && !recipe.copiesSource && command === team.settings.config.setup;
}

/** Reruns the setup, reusing the packages in this worktree or in the cache entry `from`. */
async function rebuild(runtime: Runtime, setup: Setup, before: Before, from: string | null): Promise<string> {
  const { worktree, recipe, purpose } = setup;
  const command = setup.command.replace(CLEAN_INSTALL, KEEPING_INSTALL);
  await run(runtime, { ...setup, command }, before, async () => {
    const isInstalled = (path: string): boolean => basename(path) === 'node_modules';
    if (from) await copyPrepared(runtime.team.project, from, worktree.path, purpose.signal, isInstalled);
  });
  return namesOf(recipe)[1];
}

async function run(runtime: Runtime, setup: Setup, before: Before, first?: () => Promise<void>): Promise<string[]> {
  const { worktree, command, purpose } = setup;
  let left: RawPath[];
  try {
    await first?.();
    const { passed, output } = await runCommand(runtime, {
      ...purpose,
      kind: 'setup',
      command,
      path: worktree.path,
      onFailure: setup.onFailure,
    });
    if (!passed) throw new SetupFailure(`\`${headline(command, 200)}\` failed.`, output);
  } finally {
    left = await excludeSetupArtifacts(worktree, before);
  }
  const paths = left.map(withoutSlash);
  await unshare(worktree.path, paths, purpose.signal);
  return paths;
}

/** Runs the setup and caches its output if it can be shared. Returns the result's cache key. */
async function runAndKeep(runtime: Runtime, setup: Setup, before: Before & { had: string | null }): Promise<string> {
  const { team } = runtime;
  const { worktree, recipe, included, purpose } = setup;
  // Cache the output only if no agent has worked in this worktree.
  const wasFresh = await holdsOnly(worktree, before.paths, included);
  const includedBefore = await digestOf(worktree, included);
  const isCommitted = wasFresh && recipe.tree === (await treeOfCommit(worktree, 'HEAD'));
  const onFailure = isCommitted ? await onFailureAt(team, purpose, await commitId(worktree, 'HEAD')) : undefined;
  const paths = await run(runtime, { ...setup, onFailure }, before);
  const [forLocks, forSource] = namesOf(recipe);
  // If the setup uses this worktree's ports, say for a database, neither cache nor rerun it.
  if (recipe.usesSlot) return forLocks;
  if (!wasFresh) return before.had && !before.had.includes('-') ? forLocks : forSource;
  // Do not cache a setup whose output is outside the worktree, since a copy would lack that output.
  if (paths.length === 0 || hasLayeredInstalls(team, worktree.path)) return forLocks;
  try {
    const manifest = await manifestOf(worktree.path, paths, purpose.signal);
    if (!manifest) return forSource;
    const { dependencies } = team.settings.config;
    const name =
      !recipe.copiesSource && !recipe.readsSource && isOnlyDependencies(manifest, dependencies) ? forLocks : forSource;
    const isWhole =
      (await holdsOnly(worktree, before.paths, included)) && includedBefore === (await digestOf(worktree, included));
    if (isWhole) await keepPrepared(team.project, name, manifest, purpose.signal);
    return name;
  } catch (error) {
    purpose.signal.throwIfAborted();
    // Only log the error: this worktree is ready, and the next one will run the setup itself.
    console.error(`The setup's output could not be cached: ${messageOf(error)}`);
    return forSource;
  }
}

type Recipe = {
  /** A hash of the setup command, the lock files and everything else that an install reads. */
  key: string;
  /** A hash of every file, for a setup that builds from the source. */
  source: string;
  tree: string;
  /** Whether the setup installs a copy of one of the project's own packages. */
  copiesSource: boolean;
  /** Whether the setup runs a script of the project's, which may read any file, and `setupInputs` does not say which. */
  readsSource: boolean;
  /** Whether the setup reads PORT or a similar variable, so its result suits only one worktree. */
  usesSlot: boolean;
};

/** Files that an install reads, including manifests. A change to any of them reruns the setup. */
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

/** Matches a program's line in `git ls-tree`. */
const SCRIPT = /^100755 |\.([cm]?[jt]s|py|rb|php|exs|(ba|z)?sh)$|\t(GNUm|[Mm])akefile$/;

const SCRIPT_BYTES = 1024 * 1024;

export async function recipeOf(
  worktree: Checkout,
  config: Config,
  included: RawPath[],
  environment = '',
): Promise<Recipe> {
  const { setup = '', setupInputs, dependencies } = config;
  const tree = await workingTree(worktree);
  const entries = await listNames(worktree, ['ls-tree', '-r', '-z', tree]);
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
  const isRead = (path: string): boolean => words.has(path) || isInput(path);
  const inputs = entries.filter((entry) => entry.startsWith('160000 ') || isRead(pathOf(entry)));
  const includedInputs = included.filter((path) => isRead(readable(path)));
  return {
    key: digest([setup, environment, dependencies, inputs, await digestOf(worktree, includedInputs)]),
    source: digest([tree, await digestOf(worktree, included)]),
    tree,
    copiesSource: manifests.some((text) => /"file:|"injected"/.test(text)),
    readsSource: setupInputs.length === 0 && entries.some((entry) => words.has(pathOf(entry)) && SCRIPT.test(entry)),
    usesSlot: [commands, ...paths.filter((path) => words.has(path)).map(read)].some((text) => SLOT_VARIABLE.test(text)),
  };
}

export function digest(parts: unknown[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 32);
}
