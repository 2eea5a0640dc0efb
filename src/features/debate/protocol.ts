import * as z from 'zod';
import { agent, type Command, text, word } from '../../protocol/commands/command.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';
import { CouncilVerdict, DebateEvent, Debates, NO_DEBATES, Outcome } from './records.ts';

const verdict = CouncilVerdict.describe('approved, approved-with-conditions or rejected');
const seat = z.string().trim().min(1).max(4096);
const points = z.array(text('A point')).max(50).optional().describe('One point each');

const COMMANDS = {
  challenge: {
    help: 'Give the outcome of your challenge',
    advice:
      'Say if the claim you attacked stands. `reason` says why, and what to do instead. Other fields report your five attacks.',
    callers: 'agent',
    onDuty: true,
    positional: ['outcome', 'reason'],
    input: z.strictObject({
      outcome: Outcome.describe('survived, modified or overturned'),
      reason: text('Why, and what to change or do instead'),
      alternative: text('The strongest alternative'),
      assumptions: text('Hidden assumptions'),
      evidence: text('How good the evidence is'),
      missedCases: text('Cases that it misses'),
      downstream: text('Downstream effects'),
    }),
  },
  dispute: {
    help: 'Open a dispute with an agent, or state your side of one',
    advice: 'Ask an arbiter to settle a disagreement.',
    callers: 'agent',
    positional: ['agent', 'case'],
    input: z.strictObject({ agent, case: text('Your side. Omit it to be told the format').optional() }),
  },
  rule: {
    help: 'Rule on a dispute',
    advice: 'Rule on the dispute `id`. `winner` is an agent; omit it if neither is right.',
    callers: 'anyone',
    starts: 'the team',
    access: ['plan'],
    positional: ['id', 'reason'],
    input: z.strictObject({
      id: word.describe("A dispute's id, such as dp1"),
      reason: text('Why, and what each is to do'),
      winner: word.optional().describe('The agent whose proposal is to be followed; omit it for a third option'),
    }),
  },
  council: {
    help: 'Have several roles review a file independently, and get one verdict',
    callers: 'operator',
    starts: 'new work',
    positional: ['path'],
    input: z.strictObject({
      path: z.string().min(1).max(4096).describe('The file to review: a plan, a design, a patch or code'),
      roles: z.array(seat).describe('Its members: from 2 to 9 roles that cannot write, each as ROLE[@ENGINE][:MODEL]'),
      question: text('What they are to decide').optional(),
      chair: seat
        .optional()
        .describe('The role that gives the final verdict, in the same form. By default evidence-validator'),
    }),
  },
  vote: {
    help: 'Give your review as a member of a council',
    advice: 'Vote in a council. Its chair reads only `review`, so put your findings and evidence there.',
    callers: 'agent',
    onDuty: true,
    positional: ['verdict', 'review'],
    input: z.strictObject({ verdict, review: text('Your findings, with their evidence'), conditions: points }),
  },
  synthesis: {
    help: "Give a council's verdict, as its chair",
    advice: "Give the council's verdict. Each point must make sense by itself.",
    callers: 'agent',
    onDuty: true,
    positional: ['verdict'],
    input: z.strictObject({ verdict, agreements: points, conditions: points, conflicts: points }),
  },
  debates: {
    help: 'List the challenges, disputes and councils, or show every side of one',
    callers: 'operator',
    query: true,
    positional: ['id'],
    input: z.strictObject({ id: word.optional().describe("A dispute's id, or a goal's") }),
  },
} as const satisfies Record<string, Command>;

export const DEBATE = {
  heading: 'Disputes and councils',
  commands: COMMANDS,
  events: [DebateEvent],
  subjects: [],
  state: { debates: Debates },
  emptyState: { debates: NO_DEBATES },
} satisfies FeatureProtocol;
