import { readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { DEPENDENCIES } from '../../git/ignored-work.ts';
import { onDisk, type RawPath, withoutSlash } from '../../git/paths.ts';
import { ensureWorktree, removeWorktree } from '../../git/worktrees.ts';
import { placeOfGoal } from '../../kernel/index.ts';
import { ifPresent } from '../../system/files.ts';
import { worktreesFolder } from '../../system/project.ts';
import type { Runtime } from '../runtime.ts';
import { untracked } from './artifacts.ts';
import { untilReady } from './ready.ts';
import { release } from './release.ts';
import type { Purpose } from './run.ts';

/** Build caches that notice changed sources by themselves. They are kept between trials, which saves a full build. */
const CACHES = [...DEPENDENCIES, 'target', '__pycache__'];

/**
 * A temporary checkout, which has only a commit's files and what the setup makes. A goal's proof goes on in the one that
 * its check used, which saves a setup and a first build.
 */
export class FreshCheckout {
  readonly #runtime: Runtime;
  readonly #purpose: Purpose;
  #path: string | null = null;
  #fromSetup = new Set<RawPath>();

  constructor(runtime: Runtime, purpose: Purpose) {
    this.#runtime = runtime;
    this.#purpose = purpose;
  }

  /** Makes and prepares a new checkout, in place of any earlier one. Paths are reused, which helps tools' caches. */
  async open(commit: string): Promise<{ path: string; isReady: boolean }> {
    const { team, runs } = this.#runtime;
    await this.close();
    const numbered = (number: number): string => join(worktreesFolder(team.project.state), `check-${number}`);
    let number = 1;
    while (runs.checkouts.has(numbered(number))) number++;
    const path = numbered(number);
    runs.checkouts.add(path);
    this.#path = path;
    await ensureWorktree(team.checkout(), path, commit);
    const place = placeOfGoal(team.state, this.#purpose.task);
    if (place) await this.#runtime.remotes.open(path, place.name, 'check', this.#purpose);
    const isReady = await untilReady(this.#runtime, path, this.#purpose);
    this.#fromSetup = new Set(await (this.#runtime.remotes.at(path)?.untracked() ?? untracked(team.checkout(path))));
    return { path, isReady };
  }

  /** Null if no checkout is open. */
  get path(): string | null {
    return this.#path;
  }

  /** Deletes what checks have left, but for caches and what the setup made. */
  async clean(path: string): Promise<void> {
    const isLeft = (left: RawPath): boolean =>
      !CACHES.includes(basename(withoutSlash(left))) &&
      ![...this.#fromSetup].some((own) => own.startsWith(left) || left.startsWith(own));
    const checkout = this.#runtime.team.checkout(path);
    for (const left of (await untracked(checkout)).filter(isLeft))
      await rm(onDisk(checkout, left), { recursive: true, force: true });
    const remote = this.#runtime.remotes.at(path);
    await remote?.remove((await remote.untracked()).filter(isLeft));
  }

  async close(): Promise<void> {
    const { name, agent, task, environment } = this.#purpose;
    const path = this.#path;
    this.#path = null;
    if (path) await discard(this.#runtime, path, { name, agent, task, environment });
  }
}

export async function withFreshCheckout<Value>(
  runtime: Runtime,
  purpose: Purpose,
  work: (checkout: FreshCheckout) => Promise<Value>,
): Promise<Value> {
  const checkout = new FreshCheckout(runtime, purpose);
  try {
    return await work(checkout);
  } finally {
    await checkout.close();
  }
}

export function discardLeftovers(runtime: Runtime): void {
  const folder = worktreesFolder(runtime.team.project.state);
  // One that was being made or deleted has a longer name.
  const names = (ifPresent(() => readdirSync(folder)) ?? []).flatMap((name) => /\bcheck-\d+\b/.exec(name)?.[0] ?? []);
  for (const path of names.map((name) => join(folder, name))) {
    runtime.runs.checkouts.add(path);
    runtime.jobs.start([path], () => discard(runtime, path, {}));
  }
}

/** Removes a check's checkout. On failure the path stays reserved, so no later check reuses it. */
async function discard(runtime: Runtime, path: string, purpose: Partial<Purpose>): Promise<void> {
  try {
    await release(runtime, path, purpose).finally(() => runtime.remotes.close(path));
    await removeWorktree(runtime.team.checkout(), path, null);
    runtime.runs.checkouts.delete(path);
  } catch (error) {
    console.error(error);
  }
}
