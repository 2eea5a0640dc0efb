import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { Tally } from '../../protocol/standing.ts';

/** What an agent is given unasked with a task, the rules included. */
export const MEMORY_BYTES = 4096;

/** The longest entry that `remember` takes. */
export const ENTRY_KILOBYTES = 2;

/** A prompt edit needs signals from this many tasks, and a drain makes at most this many edits. */
export const MIN_SIGHTINGS = 3;
export const MAX_EDITS = 3;

/** The duties of a drain: memory-coordinator's, and meta-agent's. */
export const CONSOLIDATE = 'consolidate';
export const EVOLVE = 'evolve';

export const MemoryConfig = z.strictObject({
  drainAfterSeconds: z
    .number()
    .min(0)
    .max(604_800)
    .default(60)
    .describe('How long after a goal ends its signals are drained. Goals that end meanwhile share the drain.'),
});

export type MemoryKind = 'preference' | 'rule' | 'correction' | 'error' | 'lesson' | 'role' | 'playbook';

/** A list item or paragraph of a memory file, or a whole playbook. */
export type MemoryEntry = {
  /** From its file and its text, so an edit makes a new entry. */
  id: string;
  kind: MemoryKind;
  /** Whose `MEMORY.md` it is in. */
  role: string | null;
  /** False for what agents wrote, until the operator accepts it. */
  accepted: boolean;
  /** The heading that it is under, or a playbook's name. */
  topic: string | null;
  text: string;
  /** Who wrote it, and when. */
  source: string | null;
  path: string;
};

/** A closing's MEMORY HANDOFF or EVOLUTION SIGNAL, while it is on the bus. */
export const Signal = z.object({
  id: z.string(),
  at: z.number(),
  kind: z.enum(['memory', 'evolution']),
  task: z.string(),
  role: z.string(),
  text: z.string(),
  /** The files that its closing spoke of. */
  tree: z.string(),
  /** Those files passed their check, and the task made no finding. */
  checked: z.boolean(),
  /**
   * `early` until its task has ended. `seen` is an evolution signal that made no edit, and may yet be one of three.
   * `spent` waits for the archive.
   */
  stage: z.enum(['early', 'waiting', 'seen', 'spent']),
  /** The drain's task that is working on it. */
  heldBy: z.string().nullable(),
});
export type Signal = z.infer<typeof Signal>;

/** `old` gives way to `new` in a role's prompt. An empty `old` appends. */
export const PromptEdit = z.object({
  id: z.string(),
  role: z.string(),
  old: z.string(),
  new: z.string(),
  reason: z.string(),
  signals: z.array(z.string()),
});
export type PromptEdit = z.infer<typeof PromptEdit>;

const Trust = Tally.extend({ weight: z.number() });
export type EditTrust = z.infer<typeof Trust>;

export type EditRow = PromptEdit & {
  state: 'proposed' | 'declined' | 'applied' | 'reverted';
  diff: string;
  /** The role's standing when the edit was applied, and now or when it was reverted. */
  before: EditTrust | null;
  after: EditTrust | null;
};

/** `mail` is the message that it quotes. */
export const HistoryLine = z.object({ at: z.number(), text: z.string(), mail: z.string().nullable() });
export type HistoryLine = z.infer<typeof HistoryLine>;

/** An agent's state note, and the end of its history. The journal has the rest. */
export const Notebook = z.object({ agent: z.string(), note: z.string().nullable(), history: z.array(HistoryLine) });
export type Notebook = z.infer<typeof Notebook>;

export const MemoryState = z.object({
  counters: z.object({ signal: z.int(), edit: z.int() }),
  signals: z.array(Signal),
  /** When the first goal ended that left signals for the next drain. */
  goalEndedAt: z.number().nullable(),
  lastDrain: z.object({ at: z.number(), lessons: z.int(), edits: z.int() }).nullable(),
  notebooks: z.array(Notebook),
});
export type MemoryState = z.infer<typeof MemoryState>;

export const NO_MEMORY: MemoryState = {
  counters: { signal: 0, edit: 0 },
  signals: [],
  goalEndedAt: null,
  lastDrain: null,
  notebooks: [],
};

const signals = z.array(z.string());

export const MemoryEvent = z.discriminatedUnion('type', [
  event('memory.remembered', { agent: z.string(), text: z.string() }),
  event('memory.noted', { agent: z.string(), text: z.string() }),
  event('memory.learned', { text: z.string(), signals }),
  event('rules.told', { agent: z.string() }),
  event('drain.started', { asked: z.boolean() }),
  event('signal.raised', Signal.pick({ kind: true, task: true, role: true, text: true, tree: true }).shape),
  event('signals.held', { task: z.string(), signals }),
  event('signals.released', { signals, stage: Signal.shape.stage }),
  event('signals.cleared', { signals }),
  event('edit.proposed', { edit: PromptEdit, diff: z.string() }),
  event('edit.declined', { id: z.string() }),
  event('edit.applied', { id: z.string(), trust: Trust }),
  event('edit.reverted', { id: z.string(), trust: Trust }),
]);

export type MemoryData = {
  /** Null for a state note. */
  remember: { id: string | null };
  recall: MemoryEntry[];
  memory: { entries: MemoryEntry[]; faults: string[] };
  'memory accept': { paths: string[] };
  'memory forget': { ids: string[] };
  notebook: Notebook & { charter: string };
  signals: Signal[];
  drain: { ids: string[] };
  lesson: { id: string };
  /** Null when it only read the prompt. */
  'edit-prompt': { id: string | null };
  edits: EditRow[];
  'edits revert': { id: string; path: string };
};
