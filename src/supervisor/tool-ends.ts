import type { ToolEnd } from '../engines/engine.ts';
import { watchAutoMemory } from './auto-memory.ts';
import { countRepeats } from './repeats.ts';
import type { Runtime } from './runtime.ts';
import { watchFailures } from './shadow/speak-up.ts';

type Watcher = (runtime: Runtime, agent: string, end: ToolEnd) => Promise<void> | void;

const WATCHERS: Watcher[] = [countRepeats, watchFailures, watchAutoMemory];

/** Tells each subject that watches tool calls how one ended. The agent waits meanwhile. */
export async function toolEnded(runtime: Runtime, agent: string, end: ToolEnd): Promise<void> {
  for (const watch of WATCHERS) await watch(runtime, agent, end);
}
