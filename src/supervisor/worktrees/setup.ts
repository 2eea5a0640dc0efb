import { basename } from 'node:path';
import type { Checkout } from '../../git/git.ts';
import { digestOf } from '../../git/includes.ts';
import { type RawPath, readable } from '../../git/paths.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { hasLayeredInstalls } from '../environment/python.ts';
import { keepRef } from '../runners/workspace.ts';
import type { Runtime } from '../runtime.ts';
import { noteSetup } from './cut-setups.ts';
import { type Before, disown, holdsOnly, isOnlyDependencies, untracked } from './leavings.ts';
import { copyPrepared, isPrepared, keepPrepared, manifestOf, preparedWith, unshare } from './prepared.ts';
import type { Recipe } from './recipe.ts';
import { runCommand } from './run.ts';
import type { Purpose } from './runs.ts';
import { stamp, stampOf } from './stamp.ts';

export type Setup = { worktree: Checkout; command: string; recipe: Recipe; included: RawPath[]; purpose: Purpose };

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
 * `npm ci` begins by deleting the packages. On those that it installed from the same lock file, `npm install` has nothing
 * to fetch, and runs the same scripts of the project and its workspaces.
 */
const CLEAN_INSTALL = /(?<=^|&& *|; *)npm ci(?=$|[\s;&])/g;
const KEEPING_INSTALL = 'npm install --no-save --no-audit --no-fund';

/** The names under which a recipe's result holds: for any source with its lock files, and for this source alone. */
export function namesOf({ key, source }: Recipe): [string, string] {
  return [key, `${key}-${source}`];
}

/**
 * Runs the setup, or copies what it left elsewhere. `consult` throws if it is known to fail, and hears of a failure
 * before the next in line would run into the same.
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
  // Worktrees that start together wait for the first, and then copy.
  const line = { line: recipe.key, kind: 'setup', room: () => (recipe.usesSlot ? Infinity : 1) } as const;
  const own = await runs.inLine(line, purpose, async () => {
    if (prepared()) return null;
    const kin = had?.startsWith(`${recipe.key}-`) ? had : preparedWith(team.project, recipe.key);
    // Where it works for some sources, its failure on others, which may not compile, says nothing about these.
    if (!kin) consult();
    const running =
      kin && canRebuild(runtime, setup)
        ? rebuild(runtime, setup, before, kin === had ? null : kin)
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
      await disown(worktree, before);
    }
  }
  return { name, reused: !own };
}

/** A command with a secret in it is known here only with that hidden, and so runs as it is written. */
function canRebuild({ team }: Runtime, { command, recipe }: Setup): boolean {
  return command.search(CLEAN_INSTALL) >= 0 && !recipe.copiesSource && command === team.settings.config.setup;
}

/** Builds again on packages that are installed already, here or in the prepared copy `from`. */
async function rebuild(runtime: Runtime, setup: Setup, before: Before, from: string | null): Promise<string> {
  const { worktree, recipe, purpose } = setup;
  const command = setup.command.replace(CLEAN_INSTALL, KEEPING_INSTALL);
  await run(runtime, { ...setup, command }, before, async () => {
    const isInstalled = (path: string): boolean => basename(path) === 'node_modules';
    if (from) await copyPrepared(runtime.team.project, from, worktree.path, purpose.signal, isInstalled);
  });
  return namesOf(recipe)[1];
}

/** Gives the paths that it left. */
async function run(runtime: Runtime, setup: Setup, before: Before, first?: () => Promise<void>): Promise<string[]> {
  const { worktree, command, purpose } = setup;
  let left: RawPath[];
  try {
    await first?.();
    const { passed, output } = await runCommand(runtime, { ...purpose, kind: 'setup', command, path: worktree.path });
    if (!passed) throw new SetupFailure(`\`${headline(command, 200)}\` failed.`, output);
  } finally {
    left = await disown(worktree, before);
  }
  const paths = left.map((path) => readable(path).replace(/\/$/, ''));
  await unshare(worktree.path, paths, purpose.signal);
  return paths;
}

/** Gives the name under which the result holds. */
async function runAndKeep(runtime: Runtime, setup: Setup, before: Before & { had: string | null }): Promise<string> {
  const { team } = runtime;
  const { worktree, recipe, included, purpose } = setup;
  // Only what was made where no agent has worked is fit for others.
  const wasFresh = await holdsOnly(worktree, before.paths, included);
  const includedBefore = await digestOf(worktree, included);
  const paths = await run(runtime, setup, before);
  const [forLocks, forSource] = namesOf(recipe);
  // What it makes for a slot, such as a database, may not bear being made again before each check.
  if (recipe.usesSlot) return forLocks;
  if (!wasFresh) return before.had && !before.had.includes('-') ? forLocks : forSource;
  // With nothing left here its work is somewhere else, and may be tied to this folder.
  if (paths.length === 0 || hasLayeredInstalls(team, worktree.path)) return forLocks;
  try {
    const manifest = await manifestOf(worktree.path, paths, purpose.signal);
    if (!manifest) return forSource;
    const { dependencies } = team.settings.config;
    const name = !recipe.copiesSource && isOnlyDependencies(manifest, dependencies) ? forLocks : forSource;
    const isWhole =
      (await holdsOnly(worktree, before.paths, included)) && includedBefore === (await digestOf(worktree, included));
    if (isWhole) await keepPrepared(team.project, name, manifest, purpose.signal);
    return name;
  } catch (error) {
    purpose.signal.throwIfAborted();
    // This worktree is ready all the same, and the next runs the setup itself.
    console.error(`What the setup left could not be kept: ${messageOf(error)}`);
    return forSource;
  }
}
