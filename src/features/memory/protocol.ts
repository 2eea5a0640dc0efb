import * as z from 'zod';
import { agent, type Command, none, word } from '../../protocol/commands/command.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';
import { byteLength } from '../../protocol/text.ts';
import { ENTRY_KILOBYTES, MemoryConfig, MemoryEvent, MemoryState, NO_MEMORY, PromptEdit } from './records.ts';

function short(kilobytes: number, description: string): z.ZodString {
  return z
    .string()
    .refine((value) => value.trim() !== '', 'must not be empty')
    .refine((value) => byteLength(value) <= kilobytes * 1024, `is above the limit of ${kilobytes} KB; shorten it`)
    .describe(description);
}

const ids = z.array(word).min(1).max(200).describe("Entries' ids, as `memory` lists them");
const signals = z.array(word).min(1).max(200).describe('The ids of the signals that it is based on');

const COMMANDS = {
  remember: {
    help: "Add to the team's memory: an agent to the error log, the operator to the corrections or the rules",
    advice: 'Log an error and fix (`text`), or your `state`: doing, found, next.',
    callers: 'anyone',
    positional: ['text'],
    operatorOnly: ['as'],
    redacted: true,
    input: z.strictObject({
      text: short(ENTRY_KILOBYTES, `Up to ${ENTRY_KILOBYTES} KB`).optional(),
      state: short(4, "An agent's own state note, up to 4 KB").optional(),
      as: z.enum(['correction', 'rule', 'preference']).optional().describe('By default correction'),
    }),
  },
  recall: {
    help: "Search the team's memory",
    advice: 'Search team memory.',
    callers: 'anyone',
    query: true,
    redacted: true,
    positional: ['query'],
    input: z.strictObject({ query: short(16, "Words, or an entry's id. Omit it for the rules").optional() }),
  },
  memory: {
    help: "List the team's memory",
    callers: 'operator',
    query: true,
    input: z.strictObject({ learned: z.boolean().optional().describe('Only what you have not accepted, in full') }),
  },
  'memory accept': {
    help: 'Move learned entries into the files that the project commits',
    callers: 'operator',
    positional: ['ids'],
    input: z.strictObject({ ids }),
  },
  'memory forget': {
    help: 'Delete entries from the memory',
    callers: 'operator',
    positional: ['ids'],
    input: z.strictObject({ ids }),
  },
  notebook: {
    help: "Show an agent's charter, state note and history",
    callers: 'operator',
    query: true,
    positional: ['agent'],
    input: z.strictObject({ agent }),
  },
  signals: { help: 'List the signals that wait for a drain', callers: 'operator', query: true, input: none },
  drain: {
    help: 'Turn the waiting signals into lessons and prompt edits now',
    callers: 'operator',
    starts: 'new work',
    input: none,
  },
  lesson: {
    help: 'Store a lesson or a playbook, in a drain',
    advice:
      'Store one lesson (`text`) based on `signals`. Give `role` if only that role needs it, `playbook` (a name) if it is a procedure, and `replaces` (an id from `recall`) if it supersedes a learned entry.',
    callers: 'agent',
    onDuty: true,
    redacted: true,
    positional: ['text'],
    input: z.strictObject({
      text: short(3, 'Up to 3 KB'),
      signals,
      role: word.optional().describe('The only role that needs it'),
      playbook: word.optional().describe("The playbook's name"),
      replaces: word.optional().describe('The id of a learned entry that it supersedes'),
    }),
  },
  'edit-prompt': {
    help: "Propose an edit to a role's prompt, in a drain",
    advice:
      '`role` alone reads its prompt. To propose an edit give `old` (exact text, or none to append), `new`, the `reason` and the `signals` that show the pattern.',
    callers: 'agent',
    onDuty: true,
    redacted: true,
    positional: ['role'],
    input: z.strictObject({
      role: word.describe("The role's name"),
      old: z.string().max(4096).optional().describe('The text to replace. Omit it to append'),
      new: short(2, 'The replacement text').optional(),
      reason: short(1, 'The pattern, and what should change').optional(),
      signals: signals.optional(),
    }),
  },
  edits: {
    help: "List the prompt edits, with each role's trust before and after, or show one as a diff",
    callers: 'operator',
    query: true,
    positional: ['id'],
    input: z.strictObject({ id: word.optional().describe("An edit's id, such as pe1") }),
  },
  'edits revert': {
    help: 'Undo a prompt edit',
    callers: 'operator',
    positional: ['id'],
    input: z.strictObject({ id: word.describe("An edit's id, such as pe1") }),
  },
  progress: {
    help: 'Show whether goals are going better, by week and around each lesson or prompt edit',
    callers: 'operator',
    query: true,
    input: z.strictObject({
      days: z.int().min(1).max(36_500).optional().describe('How many days to show, including today. By default 90'),
    }),
  },
} as const satisfies Record<string, Command>;

export const MEMORY = {
  heading: 'Memory',
  commands: COMMANDS,
  events: [MemoryEvent],
  subjects: [z.object({ type: z.literal('edit'), edit: PromptEdit })],
  state: { memory: MemoryState },
  emptyState: { memory: NO_MEMORY },
  config: { memory: MemoryConfig.prefault({}) },
} satisfies FeatureProtocol;
