import type { ToolEnd } from '../engines/engine.ts';
import type { Running, Runtime } from './runtime.ts';

/** An agent may go round several commands, as in build, test, build, test. */
const REMEMBERED = 20;

const KEPT_CHARACTERS = 2000;

/** Tool calls bypass the journal, so the counts last as long as the agent's process. */
const streaks = new WeakMap<Running, Map<string, { likeness: string; times: number }>>();

/** Counts each command's like failures, for the breaker. An edit may have mended anything, and starts all afresh. */
export function countRepeats({ team, running }: Runtime, agent: string, { command, failure, edited }: ToolEnd): void {
  const own = running.get(agent);
  if (edited && own) streaks.delete(own);
  if (!own || command === null) return;
  const known = streaks.get(own) ?? new Map();
  streaks.set(own, known);
  const last = known.get(command);
  known.delete(command);
  if (failure === null) return;
  // Before it is cut, or half a secret would stay.
  const tail = team.secrets.scrub(failure).slice(-KEPT_CHARACTERS);
  // Times, ports and process ids make no failure new.
  const likeness = tail.replace(/\d+/g, '0').slice(-KEPT_CHARACTERS / 2);
  const times = last?.likeness === likeness ? last.times + 1 : 1;
  known.set(command, { likeness, times });
  for (const old of [...known.keys()].slice(0, -REMEMBERED)) known.delete(old);
  if (times > 1) team.decide('commandRepeated', { agent, command, failure: tail, times });
}
