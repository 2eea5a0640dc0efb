import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { Tally } from '../../protocol/standing.ts';

/** The size limit on the saved notes and operator's rules that an agent gets with each task. */
export const MEMORY_BYTES = 4096;

export const ENTRY_KILOBYTES = 2;

/** Editing a role's prompt needs evidence from `MIN_TASKS` tasks. One run may propose at most `MAX_EDITS` edits. */
export const MIN_TASKS = 3;
export const MAX_EDITS = 3;

/** Tasks that process agents' notes: one stores lessons, and the other proposes prompt edits. */
export const CONSOLIDATE = 'consolidate';
export const EVOLVE = 'evolve';

export const MemoryConfig = z.strictObject({
  drainAfterSeconds: z
    .number()
    .min(0)
    .max(604_800)
    .default(60)
    .describe(
      "The delay after a goal ends before agents' notes are turned into lessons. One run covers all goals that end meanwhile.",
    ),
});

export type MemoryKind = 'preference' | 'rule' | 'correction' | 'error' | 'lesson' | 'role' | 'playbook';

/** A list item or paragraph of a memory file, or a whole playbook. */
export type MemoryEntry = {
  /** A hash of the entry's file and text, so editing the text changes the id. */
  id: string;
  kind: MemoryKind;
  role: string | null;
  /** False for an entry that an agent wrote, until the operator accepts it. */
  accepted: boolean;
  /** The heading above the entry, or a playbook's name. */
  topic: string | null;
  text: string;
  source: string | null;
  path: string;
};

/** A MEMORY HANDOFF or EVOLUTION SIGNAL section of an agent's final report, kept until used. */
export const Signal = z.object({
  id: z.string(),
  at: z.number(),
  kind: z.enum(['memory', 'evolution']),
  task: z.string(),
  role: z.string(),
  text: z.string(),
  /** The git tree of the task's files when its agent reported. */
  tree: z.string(),
  /** True if `tree` passed the project's check command and the task reported no finding. */
  checked: z.boolean(),
  /**
   * `early`: the task has not ended. `waiting`: ready to be processed. `seen`: led to no prompt
   * edit, but can still count towards a later edit. `spent`: ready to be archived.
   */
  stage: z.enum(['early', 'waiting', 'seen', 'spent']),
  /** The id of the task that is processing this signal. */
  heldBy: z.string().nullable(),
});
export type Signal = z.infer<typeof Signal>;

/** Replaces `old` with `new` in a role's prompt. If `old` is empty, `new` is appended. */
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
  /** The role's trust score when the edit was applied, and its score now or when the edit was reverted. */
  before: EditTrust | null;
  after: EditTrust | null;
};

/** `mail` is the id of the message that this line quotes, if any. */
export const HistoryLine = z.object({ at: z.number(), text: z.string(), mail: z.string().nullable() });
export type HistoryLine = z.infer<typeof HistoryLine>;

/** An agent's note on its own progress, and its recent history. The journal has older history. */
export const Notebook = z.object({ agent: z.string(), note: z.string().nullable(), history: z.array(HistoryLine) });
export type Notebook = z.infer<typeof Notebook>;

export const MemoryState = z.object({
  counters: z.object({ signal: z.int(), edit: z.int() }),
  signals: z.array(Signal),
  /** When a goal first ended with signals (agents' notes) left to process. Reset when their processing starts. */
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
  /** A short hand-off became a lesson without a drain. */
  event('memory.stored', { text: z.string() }),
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

/** How one finished goal went. `firstTry` is null if it had no check, and `proven` if it has no proof. */
export type GoalOutcome = {
  id: string;
  title: string;
  startedAt: number;
  endedAt: number;
  state: 'done' | 'failed';
  roles: string[];
  firstTry: boolean | null;
  proven: boolean | null;
  sendBacks: number;
  costUsd: number;
};

/** Totals over some goals. `of` counts the goals that the measure applies to. */
export type Totals = {
  goals: number;
  firstTry: { count: number; of: number };
  proven: { count: number; of: number };
  sendBacks: number;
  costUsd: number;
};

/** Something that changed what agents are told. If `role` is set, it affects only goals in which that role worked. */
export type Learning = { at: number; kind: 'lesson' | 'rule' | 'edit' | 'revert'; role: string | null; text: string };

export type TeamProgress = {
  goals: GoalOutcome[];
  /** `week` is the date of its Monday. */
  weeks: (Totals & { week: string })[];
  learnings: (Learning & { before: Totals; after: Totals })[];
};

export type MemoryData = {
  progress: TeamProgress;
  /** `id` is null if the agent only saved a note on its own progress. */
  remember: { id: string | null };
  recall: MemoryEntry[];
  memory: { entries: MemoryEntry[]; faults: string[] };
  'memory accept': { paths: string[] };
  'memory forget': { ids: string[] };
  notebook: Notebook & { charter: string };
  signals: Signal[];
  drain: { ids: string[] };
  lesson: { id: string };
  /** `id` is null if the call only read the prompt. */
  'edit-prompt': { id: string | null };
  edits: EditRow[];
  'edits revert': { id: string; path: string };
};
