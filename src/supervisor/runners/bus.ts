import { type FSWatcher, renameSync, rmSync, watch } from 'node:fs';
import { basename } from 'node:path';
import type { Message } from '../../protocol/mail.ts';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { writeMessage } from '../../store/bus.ts';
import { claimDropped, dropFolder, readDropped, rejectedPath } from '../../store/drop.ts';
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
  const lookIn = (wait: number): void => {
    timer ??= setTimeout(look, wait);
  };
  function look(): void {
    timer = undefined;
    // Anew each time, because the folder may have been deleted and made again.
    watcher?.close();
    try {
      watcher = watch(dropFolder(state), () => lookIn(GATHER_MS));
      const { files, wait } = claimDropped(state);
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
  look();
  return () => {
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
    if (bounce) throw new Refusal(bounce);
    rmSync(file);
  } catch (error) {
    const path = rejectedPath(team.project.state, file);
    const name = basename(file).replace(/^\d+-/, '');
    team.decide('setAside', { name, path, reason: messageOf(error).replace(file, 'It') });
    renameSync(file, path);
  }
}
