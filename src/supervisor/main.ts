import { once } from 'node:events';
import { openSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';
import { codeOf, messageOf, Refusal } from '../protocol/refusal.ts';
import { readAddress } from '../system/address.ts';
import { awakeDeadline } from '../system/awake.ts';
import { hasCode } from '../system/files.ts';
import { claimProject, type Project } from '../system/project.ts';
import { RESTARTED_FLAG } from '../system/restart.ts';
import { endSpawner, useSpawner } from '../system/spawner.ts';
import { isBeneathAgent } from '../system/team-processes.ts';
import { supervise } from './supervisor.ts';

/** How long to wait for another supervisor, which may be starting or stopping, to release the lock. */
const LOCK_TIMEOUT_MS = 30_000;

// Ignore errors on stderr, the log file: a full disk must not crash the supervisor while its agents run.
process.stderr.on('error', () => undefined);

try {
  const project = claimProject(process.argv[2] ?? '.', process.env);
  if (await isBeneathAgent(project, process.ppid, null)) {
    throw new Refusal(
      'operator-only',
      "Only the operator may start the supervisor. Run this outside any agent's pane, worktree or check command.",
    );
  }
  if (await takeLock(project)) {
    useSpawner();
    const shutDown = await supervise(project, process.env, process.argv[3] === RESTARTED_FLAG);
    // The signal listeners stay installed, so that a second signal does not interrupt the shutdown.
    const asked = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
    void asked
      .then(shutDown)
      .then(endSpawner)
      .then(() => process.exit());
  }
  report({ code: '', reason: '' });
} catch (error) {
  if (!(error instanceof Refusal)) console.error(error);
  const remedy = hasCode(error, 'ENOSPC', 'EDQUOT')
    ? '. The disk is full. Free some space, then run `nexus-tui up`: nothing is lost.'
    : '';
  report({ code: codeOf(error), reason: messageOf(error) + remedy }, () => process.exit(1));
}

/** Tells the parent process, if alive, how start-up went. Empty strings mean success. */
function report(refusal: { code: string; reason: string }, then = (): void => undefined): void {
  process.send?.(refusal, undefined, undefined, then);
}

/** Takes the team's lock, or returns false if another supervisor is serving. The OS releases the lock on exit. */
async function takeLock(project: Project): Promise<boolean> {
  const lock = openSync(join(project.state, 'lock'), 'a', 0o600);
  for (const isOver = awakeDeadline(LOCK_TIMEOUT_MS); !tryLock(lock); await setTimeout(25)) {
    if (await isServed(project)) return false;
    if (isOver())
      throw new Refusal(
        'supervisor-hung',
        `Another supervisor has locked ${project.state} but does not answer. Kill that process, and try again.`,
      );
  }
  return true;
}

async function isServed(project: Project): Promise<boolean> {
  const address = readAddress(project);
  if (!address) return false;
  const socket = connect(address.socket);
  const [attempt] = await Promise.allSettled([once(socket, 'connect')]);
  socket.destroy();
  return attempt.status === 'fulfilled';
}
