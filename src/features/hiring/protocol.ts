import * as z from 'zod';
import { type Command, word } from '../../protocol/commands/command.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';
import { HireAccess, Hiring, HiringEvent, NO_HIRING } from './records.ts';

function brief(description: string, length: number): z.ZodString {
  return z
    .string()
    .trim()
    .min(1, 'must not be empty')
    .max(length, `is above the limit of ${length} characters`)
    .describe(description);
}

const COMMANDS = {
  hire: {
    help: 'Have recruiter research and draft a role for a domain, for you to accept',
    callers: 'operator',
    starts: 'new work',
    positional: ['domain'],
    input: z.strictObject({
      domain: brief('A language or a field, such as rust or payments', 40),
      access: HireAccess.optional().describe('write for a builder, read for a reviewer. By default recruiter chooses'),
      brief: brief('What you want of the role', 4000).optional(),
    }),
  },
  hiring: {
    help: 'List the hires and the gaps in the roster, or show one hire',
    callers: 'operator',
    query: true,
    positional: ['id'],
    input: z.strictObject({ id: word.optional().describe("A hire's id, such as hr1, or its domain") }),
  },
  'hiring stop': {
    help: 'End a hire that you have not yet accepted',
    callers: 'operator',
    positional: ['id'],
    input: z.strictObject({ id: word.describe("A hire's id, such as hr1, or its domain") }),
  },
  trend: {
    help: 'Estimate how much work outside trends will bring to a domain',
    advice: 'Give the trend as `value`, from 0 to 1. `reason` has your dated sources.',
    callers: 'agent',
    onDuty: true,
    positional: ['value', 'reason'],
    input: z.strictObject({ value: z.number().min(0).max(1).describe('From 0 to 1'), reason: brief('Why', 2000) }),
  },
  cosign: {
    help: 'Co-sign a hire, or withhold your signature',
    callers: 'agent',
    onDuty: true,
    positional: ['verdict', 'reason'],
    input: z.strictObject({
      verdict: z.enum(['co-signed', 'withheld']).describe('co-signed or withheld'),
      reason: brief('Why', 2000),
    }),
  },
  draft: {
    help: 'Submit the draft of a role, to be checked against the contracts',
    advice: 'Submit the role. Your task explains each part.',
    callers: 'agent',
    onDuty: true,
    redacted: true,
    input: z.strictObject({
      description: brief('What it does, and when to use it', 300),
      access: HireAccess.describe('write or read'),
      domains: z.array(word).max(6).describe('Words that planners route work by'),
      prompt: brief('Its prompt, with no front matter', 20_000),
      memory: brief('What it should know of this project', 2000),
      trial: brief('A small first task', 2000),
      expected: brief("That task's right answer", 2000),
    }),
  },
} as const satisfies Record<string, Command>;

export const HIRING = {
  heading: 'Trust and hiring',
  commands: COMMANDS,
  events: [HiringEvent],
  subjects: [z.object({ type: z.literal('hire'), id: z.string() })],
  state: { hiring: Hiring },
  emptyState: { hiring: NO_HIRING },
} satisfies FeatureProtocol;
