import * as z from 'zod';
import { type Command, ProjectPath, text, word } from '../../protocol/commands/command.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';
import { FindingVerdict, RoleStage, Tally } from '../../protocol/standing.ts';
import { Career, Finding, FindingEvent, Route, Severity, TrustEvent } from './records.ts';

const role = word.describe("A role's name");

function prose(description: string, length: number): z.ZodString {
  return z
    .string()
    .trim()
    .min(1, 'must not be empty')
    .max(length, `is above the limit of ${length} characters; \`post\` the rest`)
    .describe(description);
}

const COMMANDS = {
  trust: {
    help: "Show each role's trust and stage",
    callers: 'operator',
    query: true,
    input: z.strictObject({ role: word.optional().describe("List this role's verdicts") }),
  },
  'trust verdict': {
    help: "Record your verdict on a role's finding, in place of any earlier one",
    callers: 'operator',
    positional: ['role', 'verdict'],
    input: z.strictObject({
      role,
      verdict: FindingVerdict.describe('confirmed, partial, refuted or unverifiable'),
      finding: word.describe("A finding's id, a checked task's, or your own name for a claim made elsewhere"),
      reason: prose('Why', 2000).optional(),
    }),
  },
  'trust stage': {
    help: "Set a role's stage, which verdicts then do not change",
    callers: 'operator',
    positional: ['role', 'stage'],
    input: z.strictObject({
      role,
      stage: z
        .enum([...RoleStage.options, 'auto'])
        .describe(`${RoleStage.options.join(', ')}, or auto to let its verdicts move it again`),
    }),
  },
  'trust release': {
    help: 'Release a role from quarantine',
    callers: 'operator',
    positional: ['role'],
    input: z.strictObject({ role }),
  },
  'trust trial': {
    help: 'Give a new role a trial task',
    callers: 'operator',
    starts: 'new work',
    positional: ['role', 'task'],
    input: z.strictObject({ role, task: text('The task') }),
  },
  'trust vet': {
    help: "Check a new role's file, and have a challenger agent decide if it may start probation",
    callers: 'operator',
    starts: 'new work',
    positional: ['role'],
    input: z.strictObject({ role }),
  },
  findings: {
    help: 'List the findings and their verdicts, or show one',
    callers: 'operator',
    query: true,
    positional: ['id'],
    input: z.strictObject({ id: word.optional().describe("A finding's id, such as f3") }),
  },
  finding: {
    help: 'File a fault that you found, to be validated',
    advice: 'Report a fault. `quote` is exact code.',
    callers: 'agent',
    input: z.strictObject({
      claim: prose('What is wrong, in a sentence or two', 500),
      evidence: prose('How you know', 4000),
      file: ProjectPath.describe('Where'),
      line: z.int().positive().describe('The line there'),
      quote: prose('Text of that file', 2000).optional(),
      severity: Severity.describe('How much it matters'),
      action: prose('What to do about it', 2000).optional(),
      verify: prose('How to check the claim', 2000).optional(),
    }),
  },
  validate: {
    help: 'Give your verdict on a finding',
    advice: 'Give your verdict on one `finding`, such as f3. `reason` is what you saw, by file and line.',
    callers: 'agent',
    onDuty: true,
    positional: ['finding', 'verdict'],
    input: z.strictObject({
      finding: word.describe("The finding's id"),
      verdict: FindingVerdict.describe('confirmed, partial, refuted or unverifiable'),
      reason: prose('What you saw', 2000),
    }),
  },
} as const satisfies Record<string, Command>;

export const TRUST = {
  heading: 'Trust and hiring',
  commands: COMMANDS,
  events: [FindingEvent, TrustEvent],
  subjects: [
    /** These ask the operator whether to deprecate a low-trust role, or to suspend a failing but essential role. */
    z.object({ type: z.literal('deprecation'), role: z.string() }),
    z.object({ type: z.literal('quarantine'), role: z.string() }),
  ],
  state: {
    trust: z.array(Tally.extend({ role: z.string() })),
    careers: z.array(Career),
    routes: z.array(Route),
    findings: z.array(Finding),
    lastFinding: z.int(),
  },
  emptyState: { trust: [], careers: [], routes: [], findings: [], lastFinding: 0 },
} satisfies FeatureProtocol;
