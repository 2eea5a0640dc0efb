import { type FSWatcher, renameSync, rmSync, watch } from 'node:fs';
import { basename } from 'node:path';
import type { Message } from '../../protocol/mail.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { claimDropped, dropFolder, readDropped, rejectedPath, writeMessage } from '../../store/bus.ts';
import { reasonOf } from '../../system/files.ts';
import { inSlices } from '../../system/slices.ts';
import type { Team } from '../team.ts';

const GATHER_MS = 100;

/** The retry delay after an error is long, because an unreadable folder or a full disk needs a person to fix it. */
const AFTER_FAULT_MS = 5000;

/** Copies mail to files, and sends each file in `bus/drop/` as mail. Returns a stop function. */
export function runBus(team: Team): () => void {
  const { state } = team.project;
  let timer: NodeJS.Timeout | undefined;
  let watcher: FSWatcher | undefined;
  let isStopped = false;
  /** Runs scans of the drop folder one at a time. Scans are slow on macOS, and two at once could send a file twice. */
  let looking = Promise.resolve();
  const lookIn = (wait: number): void => {
    if (isStopped) return;
    timer ??= setTimeout(() => {
      looking = looking.then(look);
    }, wait);
  };
  async function look(): Promise<void> {
    timer = undefined;
    if (isStopped) return;
    // Recreate the watcher at each scan, because the folder may have been deleted and recreated.
    watcher?.close();
    try {
      watcher = watch(dropFolder(state), () => lookIn(GATHER_MS));
      const { files, wait } = await claimDropped(state);
      // If stopped meanwhile, leave the rest of these files to be sent when the supervisor next starts.
      await inSlices(files, (file) => isStopped || collect(team, file));
      if (wait !== null) lookIn(wait);
    } catch (error) {
      console.error(error);
      lookIn(AFTER_FAULT_MS);
    }
  }

  void inSlices(team.state.mail, (message) => isStopped || copy(state, message));
  const dispose = team.entries.add((entry) => {
    // Do not copy undeliverable mail to a file: its address is unvalidated, and it has no inbox.
    if (entry.type === 'mail.queued' && team.state.mail.findLast(({ id }) => id === entry.message.id))
      copy(state, entry.message);
  });
  looking = look();
  return () => {
    isStopped = true;
    dispose();
    clearTimeout(timer);
    watcher?.close();
  };
}

/** Copies a message to a file. A failure is only logged, since delivery uses the journal. */
function copy(state: string, message: Message): void {
  try {
    writeMessage(state, message);
  } catch (error) {
    console.error(error);
  }
}

function collect(team: Team, file: string): void {
  try {
    const bounce = team.decide('collect', { file: basename(file), draft: readDropped(file) });
    if (bounce) throw new Refusal('mail-bounced', bounce);
    rmSync(file);
  } catch (error) {
    const path = rejectedPath(team.project.state, file);
    const name = basename(file).replace(/^\d+-/, '');
    team.decide('setAside', { name, path, reason: reasonOf(error) });
    renameSync(file, path);
  }
}
