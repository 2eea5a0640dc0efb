import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { SHARED_SETTINGS } from '../../engines/claude/loaded-files.ts';
import type { Checkout } from '../../git/git.ts';
import { changedFiles, commitId, fileAt, mergeBase } from '../../git/history.ts';
import { agentNamed } from '../../kernel/index.ts';
import { ifPresent } from '../../system/files.ts';
import { isPlaceholder } from '../../system/placeholders.ts';
import type { Running, Runtime } from '../runtime.ts';
import { stop } from './stop.ts';

type ChangedSettings = { fingerprint: string; files: string[]; diff: string };

/** Each agent's settings files as they were at its first hook call, before it could edit them. */
const startedWith = new WeakMap<Running, string>();

/**
 * Finds the engine settings files in a worktree that differ from both the operator's checkout and
 * the commit `trusted`. Reads from disk, because the engine also obeys files that git ignores.
 */
export async function changedSettings(
  project: Checkout,
  worktree: Checkout,
  trusted: string,
  paths: string[],
  folder?: string,
): Promise<ChangedSettings | null> {
  const obeyed = downTo(folder, paths);
  const isObeyed = (file: string): boolean => obeyed.some((path) => file === path || file.startsWith(`${path}/`));
  // Compare with the merge base, since an idle agent's worktree may lag behind `trusted`.
  const head = await commitId(worktree, 'HEAD');
  const start = head === trusted ? head : ((await mergeBase(worktree, trusted, head)) ?? trusted);
  const candidates = new Set([
    ...obeyed.flatMap((path) => [...filesIn(worktree.path, path), ...filesIn(project.path, path, 1)]),
    ...(await changedFiles(worktree, start, head)).filter(isObeyed),
  ]);
  const hash = createHash('sha256');
  const files: string[] = [];
  let diff = '';
  for (const file of [...candidates].sort()) {
    const now = contentOf(join(worktree.path, file));
    if (now === contentOf(join(project.path, file))) continue;
    const before = (await fileAt(project, start, file))?.toString() ?? null;
    if (now === before) continue;
    hash.update(JSON.stringify([file, now]));
    files.push(file);
    diff +=
      createTwoFilesPatch(file, file, before ?? '', now ?? '', undefined, undefined, {
        timeout: 50,
        headerOptions: FILE_HEADERS_ONLY,
      }) ?? `${file}:\n${now}\n`;
  }
  return files.length > 0 ? { fingerprint: `settings ${hash.digest('hex')}`, files, diff } : null;
}

/** Stops an agent if its settings files changed, so that the new settings are reviewed when the agent is relaunched. */
export async function endIfSettingsChanged(runtime: Runtime, name: string): Promise<boolean> {
  const { team, jobs, running } = runtime;
  const { key, workspace } = agentNamed(team.state, name);
  const own = running.get(name);
  if (!own || !workspace || workspace.shared) return false;
  const files = downTo(workspace.folder, own.reloaded);
  const now = JSON.stringify([
    ...files.map((file) => contentOf(join(workspace.path, file))),
    ...files.filter((file) => file !== SHARED_SETTINGS).map((file) => contentOf(join(team.project.root, file))),
  ]);
  if (!startedWith.has(own)) startedWith.set(own, now);
  if (startedWith.get(own) === now) return false;
  await jobs.take(key, async () => running.get(name) === own && stop(runtime, agentNamed(team.state, name)));
  return true;
}

/** Joins each of `paths` to every prefix of `folder`. For `a/b`: to the root, `a` and `a/b`. */
export function downTo(folder: string | undefined, paths: string[]): string[] {
  const names = folder?.split('/') ?? [];
  const folders = ['', ...names.map((_, index) => names.slice(0, index + 1).join('/'))];
  return folders.flatMap((each) => paths.map((path) => join(each, path)));
}

/** Lists files recursively, following symlinks as the engine does. `depth` stops a symlink loop. */
function filesIn(root: string, path: string, depth = 8): string[] {
  const stats = ifPresent(() => statSync(join(root, path)));
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return depth === 0
    ? []
    : readdirSync(join(root, path)).flatMap((name) => filesIn(root, `${path}/${name}`, depth - 1));
}

function contentOf(path: string): string | null {
  if (isPlaceholder(path)) return null;
  return ifPresent(() => (statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8') : null));
}
