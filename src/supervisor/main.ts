import { once } from 'node:events';
import { openSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { readAddress } from '../system/address.ts';
import { awakeDeadline } from '../system/awake.ts';
import { hasCode } from '../system/files.ts';
import { claimProject, type Project } from '../system/project.ts';
import { endSpawner, useSpawner } from '../system/spawner.ts';
import { isBeneathAgent } from '../system/team-processes.ts';
import { supervise } from './supervisor.ts';

/** How long another supervisor may hold the lock, starting or stopping, before we say so. */
const LOCK_PATIENCE_MS = 30_000;

// The log is a file, and a disk too full for a line of it must not end the supervisor before its agents.
process.stderr.on('error', () => undefined);

try {
  const project = claimProject(process.argv[2] ?? '.', process.env);
  if (await isBeneathAgent(project, process.ppid, null)) {
    throw new Refusal(
      'operator-only',
      "Only the operator may start the supervisor, and not from an agent's pane or worktree, or from a check.",
    );
  }
  if (await takeLock(project)) {
    useSpawner();
    const shutDown = await supervise(project, process.env);
    // The listeners stay, so that a second signal does not cut the shutdown short.
    const asked = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
    void asked
      .then(shutDown)
      .then(endSpawner)
      .then(() => process.exit());
  }
  report('');
} catch (error) {
  if (!(error instanceof Refusal)) console.error(error);
  const remedy = hasCode(error, 'ENOSPC', 'EDQUOT')
    ? '. The disk is full. Free some space, then run `nexus-tui up`: nothing is lost.'
    : '';
  report(messageOf(error) + remedy, () => process.exit(1));
}

/** Tells the command that started us how it went: nothing, or why not. It may have gone. */
function report(refusal: string, then = (): void => undefined): void {
  process.send?.(refusal, undefined, undefined, then);
}

/**
 * False if another supervisor serves the team. The system holds the lock until this process ends, however it ends, so
 * none is ever stale.
 */
async function takeLock(project: Project): Promise<boolean> {
  const lock = openSync(join(project.state, 'lock'), 'a', 0o600);
  for (const isOver = awakeDeadline(LOCK_PATIENCE_MS); !tryLock(lock); await setTimeout(25)) {
    if (await isServed(project)) return false;
    if (isOver())
      throw new Refusal(
        'supervisor-hung',
        `Another supervisor holds ${project.state} but does not answer. End it, and try again.`,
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
