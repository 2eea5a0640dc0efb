import { setTimeout } from 'node:timers/promises';
import { count } from '../protocol/text.ts';
import { Observer, ShadowFolder } from '../store/observer.ts';
import type { Project } from '../system/project.ts';
import { type Finding, ok } from './finding.ts';
import { existingJournal } from './journal.ts';

/** Thousands of entries: enough to try the oracle on the team's own history, without a wait. */
const TAIL_BYTES = 4 * 1024 * 1024;

/** It answers in well under a second, so this only bounds a hang. */
const PATIENCE_MS = 30_000;

/** Asks a thread of our own, so that nothing is journalled. */
export async function checkOracle(project: Project | null): Promise<Finding> {
  if (project && !new ShadowFolder(project).isOn) return ok('it is off; `nexus-tui shadow on` rebuilds it');
  const state = project && existingJournal(project.state) ? project.state : null;
  const observer = new Observer({ state, checkout: null, windowBytes: TAIL_BYTES });
  try {
    void setTimeout(PATIENCE_MS, null, { ref: false }).then(() => observer.stop());
    const { observations } = await observer.reflect({ roles: [], waiting: [] });
    return ok(`it answered over ${count(observations, 'task event')}`);
  } finally {
    await observer.stop();
  }
}
