import { onTestFinished, vi } from 'vitest';
import { Event } from '../../src/protocol/events.ts';
import { HANDLERS } from '../../src/supervisor/commands/call.ts';
import { Team } from '../../src/supervisor/team.ts';
import type { Kernel } from '../kernel/driver.ts';
import { emptyFolder } from '../store/folder.ts';

/** Opens a team on a kernel's journal, and returns a function that runs its commands. */
export async function commandsOn({ journal }: Kernel) {
  const folder = emptyFolder();
  const open = () => Team.open({ root: folder, teamId: 'team', state: folder }, { HOME: folder });
  (await open()).journal.append(journal);
  const runtime = { team: await open(), running: new Map() };
  return (name: string, input: object, stream?: (answer) => void) =>
    HANDLERS[name](runtime, input, { caller: 'operator', hungUp: new AbortController().signal, stream });
}

/** Returns a function that says how many entries have been parsed since it was last called. */
export function countParsed(): () => number {
  const parse = vi.spyOn(Event, 'parse');
  onTestFinished(() => parse.mockRestore());
  return () => {
    const { length } = parse.mock.calls;
    parse.mockClear();
    return length;
  };
}
