import * as z from 'zod';
import { Intent, intentNamed } from '../oracle.ts';
import { type Command, none, onlyGoal, taskId, text, word } from './command.ts';

export const HISTORY = {
  log: {
    help: 'Show the journal',
    callers: 'operator',
    query: true,
    input: z.strictObject({
      follow: z.boolean().optional().describe('Keep printing entries as they come'),
      seq: z.int().positive().optional().describe('Only this entry, in full'),
      goal: onlyGoal,
    }),
  },
  trace: {
    help: "Show one goal's history across its agents",
    advice: 'Show the history of a goal, such as t1, across its agents.',
    callers: 'anyone',
    access: ['plan'],
    query: true,
    key: 't',
    positional: ['id'],
    input: z.strictObject({ id: taskId }),
  },
  intuit: {
    help: 'Ask the oracle: have we seen this, and what fixed it?',
    advice: 'Search team history at no cost: how an error was fixed, what files change together, the best role.',
    callers: 'anyone',
    key: 'o',
    redacted: true,
    positional: ['question'],
    input: z.strictObject({
      question: text('The error, or a question about it'),
      files: z.array(z.string().max(1000)).max(100).optional().describe('Files that the question is about'),
      // `intent` is a string, since an enum would add its six values to the tool schema in every model request.
      intent: z
        .string()
        .refine(intentNamed, `must be one of ${Intent.options.join(', ')}, or left out`)
        .optional()
        .describe(`One of ${Intent.options.join(', ')}. By default it is inferred`),
    }),
  },
  shadow: {
    help: "Show the patterns and problems found in the team's history",
    callers: 'operator',
    query: true,
    input: none,
  },
  'shadow on': { help: 'Rebuild the Shadow Mind from the journal and git', callers: 'operator', input: none },
  'shadow off': { help: 'Stop the Shadow Mind, and delete its folder', callers: 'operator', input: none },
} as const satisfies Record<string, Command>;

export const BUDGET = {
  cost: {
    help: 'Show what was spent by goal, role and day, and the budgets',
    callers: 'operator',
    query: true,
    input: z.strictObject({
      days: z
        .int()
        .min(1)
        .max(36_500)
        .optional()
        .describe('How many days to count, including today. By default 30, or all for a goal'),
      goal: onlyGoal,
    }),
  },
  budget: {
    help: 'Give one budget a new cap',
    callers: 'operator',
    positional: ['of'],
    input: z.strictObject({
      of: word.describe("A goal's id, an agent's name, or day or unasked for today's budgets"),
      usd: z.number().positive().optional().describe('The cap in dollars, including what is already spent'),
      tokens: z.int().positive().optional().describe('The cap in tokens, including what is already spent'),
    }),
  },
} as const satisfies Record<string, Command>;
