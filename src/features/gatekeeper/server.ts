import { OPERATOR } from '../../protocol/agent.ts';
import type { Config } from '../../protocol/config.ts';
import { merge } from '../../protocol/merge.ts';
import { table } from '../../protocol/table.ts';
import { headline } from '../../protocol/text.ts';
import { archived } from '../../supervisor/archive.ts';
import type { Handlers } from '../../supervisor/commands/handler.ts';
import type { FeatureServer } from '../../supervisor/feature.ts';
import type { Allows } from '../../supervisor/loosening/allows.ts';
import { digestOf } from '../../supervisor/loosening/allows.ts';
import { isUndecided, type Proposal } from './records/proposal.ts';
import type { ProposalRow } from './records/rows.ts';
import { reviewerNamed } from './rules/approve.ts';
import { overlapsOf, overlapText } from './rules/overlaps.ts';
import { precedentsFor, precedentText } from './rules/precedents.ts';
import { proposalWithId } from './rules/queries.ts';
import { proposalText } from './rules/texts.ts';
import { CONDITION_COMMANDS } from './server/conditions.ts';
import { lookAtDiffs } from './server/diffs.ts';
import { addPrinciple } from './server/principles.ts';
import { DocketRunner } from './server/runner.ts';
import { TICKET_COMMANDS, ticketOutcome } from './server/tickets.ts';

const PROPOSAL_COMMANDS: Handlers<'propose' | 'proposals' | 'triage'> = {
  async propose({ team }, input, { caller }) {
    const id = team.decide('propose', input, caller);
    const proposal = proposalWithId(team.state, id);
    const { state, brief } = proposal;
    await lookAtDiffs(team);
    const overlaps = overlapsOf(team.state, proposal);
    const strangers = brief.reviewers.filter((name) => !reviewerNamed(team.rules, name));
    const lines = [
      `${id} is filed for the gatekeeper. The ruling will come as mail.`,
      caller !== OPERATOR && 'Do not wait for it or do the work: go on with your task.',
      ...overlaps.map((overlap) => `The ${overlapText(overlap)}.`),
      ...precedentsFor(team.state, proposal).map((precedent) => `A similar one was ${precedentText(precedent)}`),
      strangers.length > 0 && `Only a role can be a review gate, and these are none: ${strangers.join(', ')}.`,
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
    await lookAtDiffs(team);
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
          ? `Still before you: ${left.join(', ')}.`
          : 'That was the last of your batch, so close.';
    return { data: { id, state, ticket }, text: `${id} is ${state}${note && `: ${note}`}.${next ? ` ${next}` : ''}` };
  },
};

function rowOf({ id, state, note, ticket, at, brief, author, rulings }: Proposal): ProposalRow {
  return { id, state, title: brief.title, author: author.name, role: author.role, note, ticket, at, rulings };
}

export const GATEKEEPER_SERVER = {
  name: 'gatekeeper',
  handlers: merge(PROPOSAL_COMMANDS, TICKET_COMMANDS, CONDITION_COMMANDS),
  config: { gatekeeper: allowedGatekeeper },
  start: (runtime) => new DocketRunner(runtime),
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

/** Rulings, however often, are held to `budget.unaskedUsd`. */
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
