import { findTask, waitsFor } from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Config } from '../../protocol/config.ts';
import type { State } from '../../protocol/state.ts';
import { table } from '../../protocol/table.ts';
import { headline } from '../../protocol/text.ts';
import { whenText } from '../../protocol/when.ts';
import { archived } from '../../supervisor/archive.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import { startTeam } from '../../supervisor/commands/start.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import { type Allows, digestOf } from '../../supervisor/loosening/allows.ts';
import type { Team } from '../../supervisor/team.ts';
import {
  type GatekeeperData,
  isUndecided,
  type Proposal,
  type ProposalRow,
  type Restriction,
  type Ticket,
} from './records.ts';
import { errorBudgetLines, healthText, obstaclesTo, restrictionText } from './rules/conditions.ts';
import {
  itemsIn,
  overlapsOf,
  overlapText,
  precedentsFor,
  precedentText,
  proposalWithId,
  ticketWithId,
} from './rules/queries.ts';
import { proposalText, ticketText } from './rules/texts.ts';
import { ticketsToStart, waitsOf } from './rules/tickets.ts';
import { reviewerNamed } from './rules/triage.ts';
import { addPrinciple, checkHealth, GatekeeperRunner, HEALTH_LANE, reportDiffs } from './server/runner.ts';

const COMMANDS: Handlers<keyof GatekeeperData> = {
  async propose({ team }, input, { caller }) {
    const id = team.decide('propose', input, caller);
    const proposal = proposalWithId(team.state, id);
    const { state, brief } = proposal;
    await reportDiffs(team);
    const overlaps = overlapsOf(team.state, proposal);
    const unknown = brief.reviewers.filter((name) => !reviewerNamed(team.rules, name));
    const lines = [
      `${id} is filed for the gatekeeper. The ruling will come as mail.`,
      caller !== OPERATOR && 'Do not wait for the ruling or do the proposed work: go on with your task.',
      ...overlaps.map((overlap) => `The ${overlapText(overlap)}.`),
      ...precedentsFor(team.state, proposal).map((precedent) => `A similar one was ${precedentText(precedent)}`),
      unknown.length > 0 && `These reviewers will be ignored, because they are not roles: ${unknown.join(', ')}.`,
    ];
    return { data: { id, state, overlaps }, text: lines.filter(Boolean).join('\n') };
  },

  async proposals({ team }, { id, all }) {
    const isLive = team.state.docket.proposals.some((proposal) => proposal.id === id);
    const old = all || (id && !isLive) ? await archived(team.journal.ofKind('proposal.archived')) : [];
    if (id === undefined) {
      const data = [...old, ...team.state.docket.proposals].sort((a, b) => a.at - b.at).map(rowOf);
      const rows = data.map((row) => [row.id, row.state, row.author, headline(row.title, 50), headline(row.note, 70)]);
      const empty = 'No proposals. Agents file what they discover with `propose`, and so can you.';
      return { data, text: table(['ID', 'STATE', 'AUTHOR', 'TITLE', 'NOTE'], rows, empty) };
    }
    await reportDiffs(team);
    const proposal = old.find((each) => each.id === id) ?? proposalWithId(team.state, id);
    const overlaps = isUndecided(proposal) ? overlapsOf(team.state, proposal) : [];
    return {
      data: [{ ...rowOf(proposal), brief: proposal.brief, overlaps }],
      text: proposalText(team.state, proposal),
    };
  },

  async triage({ team }, input, { caller }) {
    const id = team.decide('triage', input, caller);
    const { state, note, ticket } = proposalWithId(team.state, id);
    const left = team.state.docket.proposals.filter((each) => each.state === 'ruling').map((each) => each.id);
    const next =
      caller === OPERATOR
        ? ticket && (await ticketOutcome(team, ticket))
        : left.length > 0
          ? `Still to rule on: ${left.join(', ')}.`
          : 'That was the last proposal of your batch. Now close your task.';
    return { data: { id, state, ticket }, text: `${id} is ${state}${note && `: ${note}`}.${next ? ` ${next}` : ''}` };
  },

  async tickets({ team }, { id, all }) {
    const isLive = team.state.docket.tickets.some((ticket) => ticket.id === id);
    const old = all || (id && !isLive) ? await archived(team.journal.ofKind('ticket.archived')) : [];
    const { state } = team;
    if (id !== undefined) {
      const ticket = noted(state, old.find((each) => each.id === id) ?? ticketWithId(state, id));
      return {
        data: [ticket],
        text: `## ${ticket.title}\n${standing(ticket)}${ticket.goal ? ` It is ${ticket.state}.` : ''}\n\n${ticketText(state, ticket)}`,
      };
    }
    const data = [...old, ...state.docket.tickets].sort((a, b) => a.at - b.at).map((ticket) => noted(state, ticket));
    const rows = data.map((ticket) => [
      ticket.id,
      ticket.state,
      ticket.goal ?? '',
      ticket.proposals.join(' '),
      headline(ticket.title, 50),
      headline(ticket.note, 70),
    ]);
    const empty = 'No tickets. A proposal becomes a ticket when it is approved.';
    return { data, text: table(['ID', 'STATE', 'GOAL', 'FROM', 'TITLE', 'NOTE'], rows, empty) };
  },

  async 'tickets start'({ team }, input, { caller }) {
    const id = team.decide('clearTicket', input, caller);
    const text = await ticketOutcome(team, id);
    const { state, goal } = ticketWithId(team.state, id);
    return { data: { id, state, goal }, text };
  },

  'tickets drop'({ team }, input, { caller }) {
    const id = team.decide('dropTicket', input, caller);
    return { data: { id }, text: `Dropped ${id}. Its authors are told, and this sets a precedent for the gatekeeper.` };
  },

  hold({ team }, input, { caller }) {
    const id = team.decide('freeze', { ...input, kind: 'hold' }, caller);
    const hold = team.state.docket.freezes.find((freeze) => freeze.id === id);
    const text = `In force: ${hold ? restrictionText(hold) : id}. \`holds lift ${id}\` ends it.`;
    return { data: { id, until: hold?.until ?? null }, text };
  },

  holds({ team: { state } }) {
    const { freezes, health } = state.docket;
    const lines = [
      listing(freezes, 'No hold or incident is stopping new work.'),
      '',
      healthText(health),
      ...errorBudgetLines(state),
    ];
    return { data: freezes, text: lines.join('\n') };
  },

  'holds lift'({ team }, input, { caller }) {
    const id = team.decide('thaw', { ...input, kind: 'hold' }, caller);
    return { data: { id }, text: `Lifted ${id}. Work that it blocked will be reconsidered.` };
  },

  incident({ team }, input, { caller }) {
    const id = team.decide('freeze', { ...input, kind: 'incident' }, caller);
    return { data: { id }, text: `Incident ${id} is open. \`incidents close ${id}\` ends it.` };
  },

  incidents({ team }) {
    const data = team.state.docket.freezes.filter(({ kind }) => kind === 'incident');
    return { data, text: listing(data, 'No incident is open.') };
  },

  'incidents close'({ team }, input, { caller }) {
    const id = team.decide('thaw', { ...input, kind: 'incident' }, caller);
    return { data: { id }, text: `Closed ${id}. Work that it blocked will be reconsidered.` };
  },

  'error-budget'({ team }, input, { caller }) {
    team.decide('reportErrorBudget', input, caller);
    const { name, left = null } = input;
    const spent = left !== null && left <= 0 ? ' The gatekeeper approves nothing until more is reported.' : '';
    const text = left === null ? `Forgot ${name}.` : `${name} has ${left}% of its error budget left.${spent}`;
    return { data: { name, percentLeft: left }, text };
  },

  async health(runtime) {
    runtime.team.decide('reconsiderCi', null);
    await runtime.jobs.take(HEALTH_LANE, (signal) => checkHealth(runtime, signal));
    const { health } = runtime.team.state.docket;
    return { data: health, text: [healthText(health), health.output].filter(Boolean).join('\n') };
  },
};

/** Waits until the runner has tried to start a ticket that the operator just approved, and describes the outcome. */
async function ticketOutcome(team: Team, id: string): Promise<string> {
  startTeam(team);
  await team.until(() => team.state.down || !ticketsToStart(team.state).some((ticket) => ticket.id === id));
  const ticket = noted(team.state, ticketWithId(team.state, id));
  const passed = ticket.goal ? obstaclesTo(team.state, ticket) : [];
  return `${standing(ticket)}${passed.length > 0 ? ` Your approval overrode this: ${passed.join('; ')}.` : ''}`;
}

function standing({ id, state, goal, note }: Ticket): string {
  return `Ticket ${id} ${goal ? `became goal ${goal}` : `is ${state}`}${note && `: ${note.replace(/\.$/, '')}`}.`;
}

function noted(state: State, ticket: Ticket): Ticket {
  if (ticket.state === 'ready') return { ...ticket, note: ticket.note || 'waits for your approval' };
  const goal = findTask(state, ticket.goal);
  if (goal?.state === 'queued') return { ...ticket, note: `queued, ${waitsFor(state, goal)}` };
  const waits = ticket.state === 'cleared' ? waitsOf(state, ticket) : [];
  return waits.length > 0 ? { ...ticket, note: `blocked: ${waits.join('; ')}` } : ticket;
}

function listing(freezes: Restriction[], empty: string): string {
  const rows = freezes.map((freeze) => [
    freeze.id,
    freeze.kind,
    whenText(freeze.at),
    freeze.until === null ? 'you end it' : whenText(freeze.until),
    headline(itemsIn(freeze).join(', '), 40) || 'everything',
    headline(freeze.reason, 80),
  ]);
  return table(['ID', 'KIND', 'SINCE', 'UNTIL', 'ON', 'REASON'], rows, empty);
}

function rowOf({ id, state, note, ticket, at, brief, author, rulings }: Proposal): ProposalRow {
  return { id, state, title: brief.title, author: author.name, role: author.role, note, ticket, at, rulings };
}

export const GATEKEEPER_SERVER = {
  name: 'gatekeeper',
  handlers: COMMANDS,
  config: { gatekeeper: allowedGatekeeper },
  start: (runtime) => new GatekeeperRunner(runtime),
  answering: {
    principle(team, { yes, subject }, record) {
      if (yes) addPrinciple(team.project.root, subject.principle);
      return record();
    },
    ticket(team, { yes, subject }, record) {
      const text = record();
      return yes ? ticketOutcome(team, subject.id) : text;
    },
  },
} satisfies FeatureServer;

/**
 * Ignores `startAlone` (start tickets without asking) until the operator approves that setting. The other settings need
 * no approval here, since `budget.unaskedUsd` caps what the gatekeeper spends.
 */
function allowedGatekeeper(gatekeeper: Config['gatekeeper'], allows: Allows): Config['gatekeeper'] {
  const { startAlone } = gatekeeper;
  const mayStartAlone =
    startAlone &&
    allows({
      key: 'gatekeeper.startAlone',
      value: digestOf(startAlone),
      line: `gatekeeper.startAlone: tickets start without you, for up to $${startAlone.ticketUsd} each and $${startAlone.dailyUsd} a day`,
    });
  return { ...gatekeeper, startAlone: mayStartAlone ? startAlone : undefined };
}
