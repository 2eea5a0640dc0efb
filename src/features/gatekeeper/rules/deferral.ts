import type { Change } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { headline } from '../../../protocol/text.ts';
import { readWhen, whenText } from '../../../protocol/when.ts';
import type { Proposal, Until } from '../records/proposal.ts';
import { obstaclesTo } from './conditions.ts';
import { isInFlight, isLive } from './queries.ts';

const CHOICES = 'green, clear, the id of an open hold, incident, ticket or task, or a time such as 3d or 2030-01-31';

/** A condition that holds already would bring the proposal straight back, at the price of another batch. */
export function readUntil(change: Change, proposal: Proposal, given: string | undefined): Until {
  if (given === undefined) throw new Refusal('until-needed', `defer needs until: ${CHOICES}.`);
  const until = untilOf(given.toLowerCase(), change.context.at);
  if (!until)
    throw new Refusal(
      'invalid-until',
      `The supervisor cannot see when "${headline(given, 60)}" comes true. Give ${CHOICES}.`,
    );
  if (hasCome(change, proposal, until))
    throw new Refusal(
      'condition-already-met',
      `There is no waiting until ${untilText(until)}: that is so already. Rule on it now, or give ${CHOICES}.`,
    );
  return until;
}

export function hasCome({ state, context }: Change, { brief }: Proposal, until: Until): boolean {
  const { health, freezes, tickets } = state.docket;
  switch (until.type) {
    case 'green':
      return health.state !== 'red';
    case 'clear':
      return obstaclesTo(state, brief).length === 0;
    case 'time':
      return until.at <= context.at;
    case 'over':
      return (
        !freezes.some(({ id }) => id === until.id) &&
        !tickets.some((ticket) => ticket.id === until.id && isLive(state, ticket)) &&
        !isInFlight(state, until.id)
      );
  }
}

export function untilText(until: Until): string {
  if (until.type === 'time') return whenText(until.at);
  if (until.type === 'over') return `${until.id} is over`;
  return until.type === 'green' ? 'the main branch is no longer red' : 'nothing forbids it';
}

function untilOf(word: string, now: number): Until | null {
  if (word === 'green' || word === 'clear') return { type: word };
  if (/^[hikt]\d+$/.test(word)) return { type: 'over', id: word };
  const at = readWhen(word, now);
  return at === null ? null : { type: 'time', at };
}
