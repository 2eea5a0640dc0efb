import * as z from 'zod';
import { type Command, none, ProjectPath, text, word } from '../../protocol/commands/command.ts';
import type { FeatureProtocol } from '../../protocol/feature.ts';
import { WHEN_EXAMPLES } from '../../protocol/when.ts';
import { EMPTY_GATEKEEPER, GatekeeperConfig, GatekeeperEvent, GatekeeperState, RulingVerdict } from './records.ts';

const sentences = z.string().trim().min(1, 'must not be empty').max(2000);
const proposalId = word.describe("A proposal's id, such as p2");
const ticketId = word.describe("A ticket's id, such as k1");
const scope = {
  files: z.array(ProjectPath).max(50).optional().describe('Limit it to work on these paths or globs'),
  routes: z.array(word).max(50).optional().describe('Limit it to work on these routes'),
  components: z.array(word).max(50).optional().describe('Limit it to work on these components'),
};

const COMMANDS = {
  propose: {
    help: 'Propose a piece of work to the gatekeeper',
    advice: 'Propose work outside your task. `brief` is Markdown; errors list needed headings.',
    callers: 'anyone',
    starts: 'the team',
    fromFile: ['brief'],
    input: z.strictObject({ brief: text('A file with the brief, in JSON or Markdown; - reads standard input') }),
  },
  proposals: {
    help: 'List proposals, or show one with its overlaps and rulings',
    advice: 'List proposals, or show the one with that `id` in full.',
    callers: 'anyone',
    onDuty: true,
    query: true,
    positional: ['id'],
    input: z.strictObject({
      id: proposalId.optional(),
      all: z.boolean().optional().describe('Include those decided long ago'),
    }),
  },
  triage: {
    help: 'Rule on a proposal yourself, or overrule the gatekeeper',
    advice:
      'Rule on the proposal `id`, with a `reason` that its author will read. approve makes a ticket, and merge one ticket of it and the proposals in `with`. ' +
      'Both need `mitigations` for its risks, `stop` (what discoveries halt the work, one on each line) and `fallback` (what to do then); `criteria` add to what the briefs ask, and `role` names a builder in place of a boss. ' +
      'defer needs `until`: green, clear (nothing forbids it), the id of a hold, incident, ticket or task, or a time such as 3d. ' +
      'return asks the author for what `reason` names. kill ends it. escalate asks the operator.',
    callers: 'anyone',
    starts: 'the team',
    onDuty: true,
    positional: ['id', 'verdict', 'reason'],
    input: z.strictObject({
      id: proposalId,
      verdict: RulingVerdict.describe('approve, merge, defer, return or kill. Your approval also starts the ticket'),
      reason: sentences.describe('Why. The author reads it, and later rulings cite it'),
      with: z.array(proposalId).max(9).optional().describe('For merge: the other proposals'),
      until: word.optional().describe('For defer: green, clear, the id of a hold, incident, ticket or task, or a time'),
      criteria: z.array(sentences).max(20).optional().describe("Acceptance criteria beside the briefs' own"),
      mitigations: sentences.optional().describe('What keeps its risks small'),
      stop: sentences.optional().describe('What discovery halts the work'),
      fallback: sentences.optional().describe('What to do then'),
      role: word.optional().describe('Who leads or builds it. By default cto'),
    }),
  },
  tickets: {
    help: 'List tickets, or show one',
    callers: 'anyone',
    onDuty: true,
    query: true,
    positional: ['id'],
    input: z.strictObject({
      id: ticketId.optional(),
      all: z.boolean().optional().describe('Include those that ended long ago'),
    }),
  },
  'tickets start': {
    help: 'Start a ticket as a goal',
    callers: 'operator',
    starts: 'new work',
    positional: ['id'],
    input: z.strictObject({ id: ticketId }),
  },
  'tickets drop': {
    help: 'Drop a ticket that has not started, which kills its proposals',
    callers: 'operator',
    positional: ['id', 'reason'],
    input: z.strictObject({ id: ticketId, reason: sentences.optional().describe('Why. Later rulings cite it') }),
  },
  hold: {
    help: 'Forbid the gatekeeper to approve work, until a time or until you lift it',
    callers: 'operator',
    positional: ['reason'],
    input: z.strictObject({
      reason: sentences.describe('Your directive, such as "critical fixes only"'),
      until: word.optional().describe(`When it ends: ${WHEN_EXAMPLES}`),
      ...scope,
    }),
  },
  holds: {
    help: "List holds and open incidents, with the error budgets and the branch's health",
    callers: 'operator',
    query: true,
    input: none,
  },
  'holds lift': {
    help: 'End a hold',
    callers: 'operator',
    positional: ['id'],
    input: z.strictObject({ id: word.describe("A hold's id, such as h1") }),
  },
  incident: {
    help: 'Open an incident, during which the gatekeeper approves nothing',
    callers: 'operator',
    positional: ['reason'],
    input: z.strictObject({ reason: sentences.describe('What is wrong'), ...scope }),
  },
  incidents: { help: 'List open incidents', callers: 'operator', query: true, input: none },
  'incidents close': {
    help: 'Close an incident',
    callers: 'operator',
    positional: ['id'],
    input: z.strictObject({ id: word.describe("An incident's id, such as i1") }),
  },
  'error-budget': {
    help: 'Report how much of an error budget is left. At 0 the gatekeeper approves nothing',
    callers: 'operator',
    positional: ['name'],
    input: z.strictObject({
      name: word.describe('The service or objective'),
      left: z.number().max(100).optional().describe('The percentage that is left'),
      forget: z.boolean().optional().describe('Remove it'),
    }),
  },
  health: {
    help: "Check your branch's health now, with the CI command or the check",
    callers: 'operator',
    input: none,
  },
} as const satisfies Record<string, Command>;

export const GATEKEEPER = {
  heading: 'The gatekeeper and scheduled jobs',
  commands: COMMANDS,
  events: [GatekeeperEvent],
  subjects: [
    /** Asks the operator about a proposal that the gatekeeper agent did not decide. */
    z.object({ type: z.literal('proposal'), id: z.string() }),
    z.object({ type: z.literal('ticket'), id: z.string() }),
    z.object({ type: z.literal('principle'), principle: z.string() }),
  ],
  state: { docket: GatekeeperState },
  emptyState: { docket: EMPTY_GATEKEEPER },
  config: { gatekeeper: GatekeeperConfig.prefault({}) },
  shellCommands: ({ gatekeeper }: { gatekeeper?: { ci?: string } }) => ({ 'gatekeeper.ci': gatekeeper?.ci }),
} satisfies FeatureProtocol;
