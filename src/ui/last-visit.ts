import { join } from 'node:path';
import * as z from 'zod';
import { dollars } from '../protocol/budget.ts';
import { isOpen } from '../protocol/task.ts';
import { count } from '../protocol/text.ts';
import type { View } from '../protocol/view.ts';
import { hasCode, writeWhole } from '../system/files.ts';
import { readJsonFile } from '../system/json-file.ts';
import type { Project } from '../system/project.ts';
import { needsOf } from './selection.ts';
import type { UiState } from './store.ts';

/** What the dashboard saves between runs. The file is not part of the team's state, and can be deleted. */
const LastVisit = z.object({
  history: z.record(z.string(), z.array(z.string())).catch({}),
  seen: z
    .object({ ended: z.array(z.string()), needs: z.array(z.string()), costUsd: z.number() })
    .nullable()
    .catch(null),
});
type LastVisit = z.infer<typeof LastVisit>;

export function readLastVisit(project: Project): LastVisit {
  return readJsonFile(fileOf(project), LastVisit);
}

/**
 * Returns a function to call on each input, which saves the current view as seen. Only input proves that the operator
 * is there: a dashboard keeps drawing after SSH has dropped, and one that is killed cannot save at exit.
 */
export function presenceRecorder(project: Project): (state: UiState) => void {
  let saved: UiState | undefined;
  return (state) => {
    if (state.view === saved?.view && state.history === saved.history) return;
    saved = state;
    save(project, { history: state.history, seen: seenIn(state.view) });
  };
}

export function saveHistory(project: Project, { history }: UiState): void {
  save(project, { ...readLastVisit(project), history });
}

function seenIn(view: View): LastVisit['seen'] {
  const ended = view.tasks.filter((task) => !isOpen(task)).map(({ id }) => id);
  return { ended, needs: needsOf(view).map(({ id }) => id), costUsd: view.costUsd };
}

function save(project: Project, visit: LastVisit): void {
  try {
    writeWhole(fileOf(project), JSON.stringify(visit));
  } catch (error) {
    // Ignore a full or read-only disk, since the dashboard must keep working without this file.
    if (!hasCode(error, 'ENOSPC', 'EDQUOT', 'EROFS')) throw error;
  }
}

export function whileAway({ seen }: LastVisit, view: View): string | null {
  if (!seen) return null;
  const ended = view.tasks.filter((task) => !seen.ended.includes(task.id));
  const tasks = (['done', 'failed', 'cancelled'] as const).flatMap((state) => {
    const number = ended.filter((task) => task.state === state).length;
    return number > 0 ? [`${count(number, 'task')} ${state}`] : [];
  });
  const needs = needsOf(view).filter(({ id }) => !seen.needs.includes(id)).length;
  const spent = view.costUsd - seen.costUsd;
  const news = [
    ...tasks,
    ...(needs > 0 ? [`${needs} new for you`] : []),
    ...(spent >= 0.005 ? [`${dollars(spent)} spent`] : []),
  ];
  return news.length > 0 ? `While you were away: ${news.join(', ')}.` : null;
}

function fileOf(project: Project): string {
  return join(project.state, 'dashboard.json');
}
