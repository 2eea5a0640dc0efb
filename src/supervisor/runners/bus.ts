import { type FSWatcher, renameSync, rmSync, watch } from 'node:fs';
import { basename } from 'node:path';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { writeMessage } from '../../store/bus.ts';
import { claimDropped, dropFolder, readDropped, rejectedPath } from '../../store/drop.ts';
import type { Team } from '../team.ts';

/** Shorter than a dropped file takes to count as whole. */
const LOOK_AGAIN_MS = 100;

/** Keeps the file bus in step with the journal, and posts what lands in `bus/drop/`. Gives the function that stops it. */
export function runBus(team: Team): () => void {
  const { state } = team.project;
  let timer: NodeJS.Timeout | undefined;
  let watcher: FSWatcher | undefined;
  const lookSoon = (): void => {
    timer ??= setTimeout(look, LOOK_AGAIN_MS);
  };
  function look(): void {
    timer = undefined;
    // Anew each time, because the folder may have been deleted and made again.
    watcher?.close();
    watcher = watch(dropFolder(state), lookSoon);
    const { files, unsettled } = claimDropped(state);
    for (const file of files) collect(team, file);
    if (unsettled) lookSoon();
  }

  for (const message of team.state.mail) writeMessage(state, message);
  const dispose = team.entries.add((entry) => {
    // A message that bounced at once has no inbox, and its address is whatever the sender typed.
    if (entry.type === 'mail.queued' && team.state.mail.some(({ id }) => id === entry.message.id))
      writeMessage(state, entry.message);
  });
  look();
  return () => {
    dispose();
    clearTimeout(timer);
    watcher?.close();
  };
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
