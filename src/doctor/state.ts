import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { FULL_BYTES, freeBytes } from '../system/disk.ts';
import { hasCode } from '../system/files.ts';
import { type Environment, type Project, teamsFolder } from '../system/project.ts';
import { attempt, combine, type Finding, failed, ok, warning } from './finding.ts';
import { checkJournal } from './journal.ts';
import { checkSupervisor } from './supervisor.ts';

const MB = 1024 * 1024;

/** Less than this may not hold a few worktrees. */
const LOW_BYTES = 500 * MB;

export async function checkState(project: Project | null, env: Environment): Promise<Finding> {
  if (!project || !existsSync(project.state)) {
    const folder = nearestExisting(teamsFolder(env));
    requireUsable(folder);
    return combine([ok('no team yet'), checkSpace(folder), ...checkProjectsDisk(project, folder)]);
  }
  const { state } = project;
  requireUsable(state);
  return combine([
    checkPrivacy(state),
    checkSpace(state),
    ...checkProjectsDisk(project, state),
    await attempt(() => checkJournal(state), 'Make it a file that you can read and write.'),
    await attempt(() => checkSupervisor(project, env), 'Delete supervisor.json from the state folder.'),
  ]);
}

export function requireUsable(folder: string): void {
  if (!statSync(folder).isDirectory()) throw new Refusal('not-a-folder', `${folder} is not a folder. Move it away.`);
  try {
    accessSync(folder, constants.R_OK | constants.W_OK | constants.X_OK);
  } catch (error) {
    if (!hasCode(error, 'EACCES', 'EPERM', 'EROFS')) throw error;
    throw new Refusal(
      'no-access',
      `${folder} cannot be read and written. Make it yours with chown and chmod u+rwx, on a disk that can be written.`,
    );
  }
}

function checkPrivacy(state: string): Finding {
  const { uid, mode } = statSync(state);
  if (uid !== process.getuid?.())
    return failed(`${state} belongs to user ${uid}.`, 'Run nexus-tui as that user, or make it yours with `chown -R`.');
  if ((mode & 0o077) === 0) return ok(state);
  return warning(
    `${state} holds the team's mail and work, and is open to other users (mode ${(mode & 0o777).toString(8)}).`,
    'Run `chmod 700` on it.',
  );
}

/** Commits and landings are written there. It is named only if it is short of space, and not the disk of `state` too. */
function checkProjectsDisk(project: Project | null, state: string): Finding[] {
  if (!project || statSync(project.root).dev === statSync(state).dev) return [];
  return [checkSpace(project.root)].filter(({ status }) => status !== 'ok');
}

function checkSpace(folder: string): Finding {
  const bytes = freeBytes(folder);
  const free = `${bytes < 1024 * MB ? `${Math.floor(bytes / MB)} MB` : `${Math.floor(bytes / 1024 / MB)} GB`} free`;
  if (bytes >= LOW_BYTES) return ok(free);
  return (bytes < FULL_BYTES ? failed : warning)(`The disk of ${folder} has ${free}.`, 'Free some space on it.');
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}
