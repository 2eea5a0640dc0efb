import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../../protocol/refusal.ts';
import { plain } from '../../../protocol/text.ts';
import type { Team } from '../../../supervisor/team.ts';
import { writeWhole } from '../../../system/files.ts';
import { prepareIgnored } from '../../../system/ignored-folder.ts';
import { insideProject } from '../../../system/inside.ts';
import type { Signal } from '../records.ts';
import { quoteSignal } from '../rules/drain-text.ts';
import { memoryOf } from './memory.ts';

const FILES = { 'memory-handoffs.md': 'memory', 'evolution-signals.md': 'evolution' };

/** Gives the runner that keeps `signal-bus/` in step with the state, and clears a spent signal once it is archived. */
export function signalBus(team: Team): () => void {
  const folder = join(memoryOf(team).files.folder, 'signal-bus');
  let written = team.state.memory.counters.signal > 0 ? undefined : team.state.memory.signals;
  const pathOf = (name: string): string => {
    prepareIgnored(insideProject(team.project.root, folder), join(folder, name));
    return join(folder, name);
  };
  return () => {
    const { signals } = team.state.memory;
    if (signals === written) return;
    written = signals;
    try {
      for (const [name, kind] of Object.entries(FILES))
        writeWhole(pathOf(name), listing(signals.filter((signal) => signal.kind === kind && signal.stage !== 'spent')));
      const spent = signals.filter(({ stage }) => stage === 'spent');
      if (spent.length === 0) return;
      appendFileSync(pathOf('drained.md'), listing(spent), { flush: true });
      team.backup.save();
      team.decide('signalsStored', { signals: spent.map(({ id }) => id) });
    } catch (error) {
      memoryOf(team).report([
        `The signal bus cannot be written, so its signals stay in the journal. ${messageOf(error)}`,
      ]);
    }
  };
}

function listing(signals: Signal[]): string {
  return signals.map((signal) => `${plain(quoteSignal(signal))}\n\n`).join('');
}
