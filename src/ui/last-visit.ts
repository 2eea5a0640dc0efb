import { join } from 'node:path';
import * as z from 'zod';
import { isOpen } from '../protocol/task.ts';
import type { View } from '../protocol/view.ts';
import { hasCode, writeWhole } from '../system/files.ts';
import { readJsonFile } from '../system/json-file.ts';
import type { Project } from '../system/project.ts';
import type { UiState } from './store.ts';

/** What the dashboard saves between runs. The file is not part of the team's state, and can be deleted. */
const LastVisit = z.object({
  history: z.record(z.string(), z.array(z.string())).catch({}),
  allTeams: z.boolean().catch(false),
  folded: z.boolean().catch(false),
  viewed: z.array(z.string()).catch([]),
  seen: z
    .object({ ended: z.array(z.string()), needs: z.array(z.string()), costUsd: z.number() })
    .nullable()
    .catch(null),
});
type LastVisit = z.infer<typeof LastVisit>;
export type Seen = NonNullable<LastVisit['seen']>;

const KEPT = ['view', 'history', 'allTeams', 'folded', 'viewed'] as const;
/** The oldest marks are forgotten, since nothing else removes those of landed goals. */
const MAX_VIEWED = 5000;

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
    if (KEPT.every((key) => state[key] === saved?.[key])) return;
    saved = state;
    save(project, { ...choicesIn(state), seen: seenIn(state.view) });
  };
}

export function saveHistory(project: Project, state: UiState): void {
  save(project, { ...readLastVisit(project), ...choicesIn(state) });
}

function choicesIn({ history, allTeams, folded, viewed }: UiState): Omit<LastVisit, 'seen'> {
  return { history, allTeams, folded, viewed: [...viewed].slice(-MAX_VIEWED) };
}

export function seenIn(view: View): Seen {
  const ended = view.tasks.filter((task) => !isOpen(task)).map(({ id }) => id);
  return { ended, needs: [...view.decisions, ...view.notes].map(({ id }) => id), costUsd: view.costUsd };
}

function save(project: Project, visit: LastVisit): void {
  try {
    writeWhole(fileOf(project), JSON.stringify(visit));
  } catch (error) {
    // Ignore a full or read-only disk, since the dashboard must keep working without this file.
    if (!hasCode(error, 'ENOSPC', 'EDQUOT', 'EROFS')) throw error;
  }
}

function fileOf(project: Project): string {
  return join(project.state, 'dashboard.json');
}
