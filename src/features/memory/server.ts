import { merge } from '../../protocol/merge.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import { MEMORY_COMMANDS } from './server/commands.ts';
import { offerCorrection } from './server/corrections.ts';
import { acceptEdit, DRAIN_COMMANDS } from './server/drains.ts';
import { memoryOf } from './server/memory.ts';
import { MemoryPrompter } from './server/prompter.ts';
import { signalBus } from './server/signal-bus.ts';

export const MEMORY_SERVER = {
  name: 'memory',
  handlers: merge(MEMORY_COMMANDS, DRAIN_COMMANDS),
  // Drains, however often, are held to `budget.unaskedUsd`.
  config: { memory: (written) => written },
  start: ({ team }) => ({ run: signalBus(team) }),
  answering: {
    edit(team, { yes, subject }, record) {
      const made = yes ? acceptEdit(team, subject.edit) : '';
      return record() + made;
    },
  },
  prompts: {
    system: (team) => memoryOf(team).reloadRules(),
    prompter: (team, agent) => new MemoryPrompter(team, agent),
    files: (team) => [memoryOf(team).files.usersFile],
  },
  corrected: offerCorrection,
  backlog: ({ state }) => state.memory.signals.filter(({ stage }) => stage === 'waiting'),
} satisfies FeatureServer;
