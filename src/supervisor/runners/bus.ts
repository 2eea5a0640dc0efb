import { type FSWatcher, renameSync, rmSync, watch } from 'node:fs';
import { basename } from 'node:path';
import type { Message } from '../../protocol/mail.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { claimDropped, dropFolder, readDropped, rejectedPath, writeMessage } from '../../store/bus.ts';
import type { Team } from '../team.ts';

/** One write raises several events, which one look covers. */
const GATHER_MS = 100;

/** A folder that cannot be read, or a full disk, needs a person, so there is no hurry to try again. */
const AFTER_FAULT_MS = 5000;

/** Keeps the file bus in step with the journal, and posts what lands in `bus/drop/`. Gives the function that stops it. */
export function runBus(team: Team): () => void {
  const { state } = team.project;
  let timer: NodeJS.Timeout | undefined;
  let watcher: FSWatcher | undefined;
  let isStopped = false;
  /** On macOS a look takes a while, and two at once could post a file twice. */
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
    // Anew each time, because the folder may have been deleted and made again.
    watcher?.close();
    try {
      watcher = watch(dropFolder(state), () => lookIn(GATHER_MS));
      const { files, wait } = await claimDropped(state);
      // What has been claimed is posted at the next start.
      if (isStopped) return;
      for (const file of files) collect(team, file);
      if (wait !== null) lookIn(wait);
    } catch (error) {
      console.error(error);
      lookIn(AFTER_FAULT_MS);
    }
  }

  for (const message of team.state.mail) copy(state, message);
  const dispose = team.entries.add((entry) => {
    // A message that bounced at once has no inbox, and its address is whatever the sender typed.
    if (entry.type === 'mail.queued' && team.state.mail.some(({ id }) => id === entry.message.id))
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

/** The message is in the journal and is delivered from there, so a copy that fails stops nothing. */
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
    team.decide('setAside', { name, path, reason: messageOf(error).replace(file, 'It') });
    renameSync(file, path);
  }
}
