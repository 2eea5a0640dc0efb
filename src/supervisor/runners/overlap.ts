import { parsePatch } from 'diff';
import { changedFiles } from '../../git/history.ts';
import { workingTree } from '../../git/snapshots.ts';
import { activeWriters, agentNamed, type ChangedLines, newOverlaps } from '../../kernel/index.ts';
import type { Task } from '../../protocol/task.ts';
import { changesOf } from '../commands/diff.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';

/** A notice gives this many ranges of lines for a file. */
const MAX_RANGES = 8;

/** Records which files each agent has changed, to detect two agents editing the same file. */
export function lookForOverlap({ team, jobs, running }: Runtime): void {
  const writers = activeWriters(team.state).filter(({ origin }) => origin !== null);
  if (writers.length < 2) return;
  for (const writer of writers) {
    const { id, agent, base, state } = writer;
    const own = running.get(agent);
    const { key, workspace } = agentNamed(team.state, agent);
    if (!own?.usedTools || state !== 'running' || !base || !workspace) continue;
    // Lock the agent's worktree, so that files from a merge in progress do not count as its edits.
    jobs.start(['overlap', key], async () => {
      own.usedTools = false;
      const worktree = team.checkout(workspace.path);
      // Ignore errors here: an unreadable worktree is reported when the agent's turn ends.
      const files = await workingTree(worktree)
        .then((tree) => changedFiles(worktree, base, tree))
        .catch(() => []);
      if (activeWriters(team.state).some((task) => task.id === id && task.base === base))
        await recordTouched(team, writer, files);
    });
  }
}

/** Records a task's changed files, with the lines that it and other tasks have changed in any that they share. */
export async function recordTouched(team: Team, task: Task, files: string[]): Promise<void> {
  const others = newOverlaps(team.state, { task: task.id, files }).shared.map(([other]) => other);
  const lines: ChangedLines = {};
  // The notice is still worth sending without its lines, so ignore a worktree that cannot be read.
  for (const each of others.length > 0 ? [task, ...others] : [])
    lines[each.id] = await changesOf(team, each)
      .then(rangesIn)
      .catch(() => ({}));
  team.decide('touched', { task: task.id, files, lines });
}

/** The lines of the base that a patch changes, or adds after, by file. */
function rangesIn(patch: string): Record<string, string> {
  const entries = parsePatch(patch).map(({ oldFileName = '', hunks }) => {
    const ranges = hunks.slice(0, MAX_RANGES).map(({ oldStart, oldLines, lines }) => {
      const isChanged = (line: string): boolean => /^[+-]/.test(line);
      const first = oldStart + lines.findIndex(isChanged);
      const last = oldStart + oldLines - (lines.length - lines.findLastIndex(isChanged));
      return last > first ? `${first}-${last}` : String(first);
    });
    return [oldFileName.replace(/^a\//, ''), ranges.join(', ')];
  });
  return Object.fromEntries(entries);
}
