import { OPERATOR } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { plain } from '../../protocol/text.ts';
import { lookUpTask } from '../archive.ts';
import type { Team } from '../team.ts';
import { entryInFull, entryLine } from './entry-text.ts';
import type { Caller, Handlers } from './handler.ts';
import { storyOf, traceText } from './trace.ts';

/** Claude Code cuts a tool result at 25,000 tokens. */
const TRACE_FOR_AGENTS = 40_000;

export const HISTORY_COMMANDS: Handlers<'log' | 'trace'> = {
  async log({ team }, { follow, seq }, caller) {
    if (seq === undefined) return { data: { entries: await streamLog(team, follow === true, caller) }, text: '' };
    for await (const entry of team.journal.read([`"seq":${seq},`])) {
      if (entry.seq !== seq) continue;
      await caller.stream?.({ data: entry, text: '' });
      return { data: { entries: 1 }, text: entryInFull(entry) };
    }
    throw new Refusal('entry-not-found', `The journal has no entry ${seq}. Its last is ${team.state.seq}.`);
  },

  async trace({ team }, { id }, { caller }) {
    const data = await storyOf(team.journal.read(), (await lookUpTask(team, id)).goal);
    const text = traceText(data, Date.now());
    const half = TRACE_FOR_AGENTS / 2;
    const cut = caller !== OPERATOR && text.length > TRACE_FOR_AGENTS;
    return { data, text: cut ? `${text.slice(0, half)}\n… the middle is left out …\n${text.slice(-half)}` : text };
  },
};

async function streamLog(team: Team, follow: boolean, { stream, hungUp }: Caller): Promise<number> {
  const fresh: Entry[] = [];
  const dispose = team.entries.add((entry) => follow && fresh.push(entry));
  let sent = 0;
  try {
    for (let entries: AsyncIterable<Entry> | Entry[] | undefined = team.journal.read(); entries; ) {
      for await (const entry of entries) {
        if (hungUp.aborted) return sent;
        await stream?.({ data: entry, text: plain(entryLine(entry)) });
        sent += 1;
      }
      entries = follow ? await team.until(() => fresh.length > 0 && fresh.splice(0), hungUp) : undefined;
    }
    return sent;
  } finally {
    dispose();
  }
}
