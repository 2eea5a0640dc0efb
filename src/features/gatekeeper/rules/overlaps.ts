import { titleOf } from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import { headline } from '../../../protocol/text.ts';
import type { Brief, Scope } from '../records/brief.ts';
import { isUndecided, type Proposal } from '../records/proposal.ts';
import type { Overlap } from '../records/rows.ts';
import { isInFlight, isLive } from './queries.ts';
import { shared } from './scope.ts';
import { ALIKE, likeness } from './wording.ts';

/** Open proposals, live tickets and unlanded tasks that touch what a proposal does; then those that only sound like it. */
export function overlapsOf(state: State, { id, brief, ticket }: Proposal): Overlap[] {
  const others = state.docket.proposals.filter((other) => other.id !== id && isUndecided(other));
  const proposals = others.map((other) => ({
    id: other.id,
    kind: 'proposal' as const,
    title: other.brief.title,
    shared: shared(brief, other.brief),
    isAlike: likeness(gistOf(brief), gistOf(other.brief)) >= ALIKE,
  }));
  const row = ({ isAlike: _, ...overlap }: (typeof proposals)[number]): Overlap => overlap;
  return [
    ...proposals.filter((each) => each.shared.length > 0).map(row),
    ...workOn(state, brief, ticket),
    ...proposals.filter((each) => each.shared.length === 0 && each.isAlike).map(row),
  ];
}

/** The tickets and tasks that touch a scope, but for one ticket's own. */
export function workOn(state: State, scope: Scope, own: string | null): Overlap[] {
  const { tickets } = state.docket;
  const ownGoal = tickets.find(({ id }) => id === own)?.goal;
  const found: Overlap[] = [
    ...tickets
      .filter((ticket) => ticket.id !== own && isLive(state, ticket))
      .map((ticket) => ({
        id: ticket.id,
        kind: 'ticket' as const,
        title: ticket.title,
        shared: shared(scope, ticket),
      })),
    ...state.tasks
      .filter((task) => task.goal !== ownGoal && task.access === 'write' && isInFlight(state, task.goal))
      .filter((task) => task.state !== 'failed' && task.state !== 'cancelled')
      .map((task) => ({
        id: task.id,
        kind: 'task' as const,
        title: titleOf(task, 100),
        shared: shared(scope, { files: [...new Set([...task.touched, ...task.files])], routes: [], components: [] }),
      })),
  ];
  return found.filter((overlap) => overlap.shared.length > 0);
}

export function overlapText({ id, kind, title, shared: both }: Overlap): string {
  const what = both.length > 0 ? `also touches ${headline(both.join(', '), 300)}` : 'is only worded alike';
  return `${kind} ${id} "${title}" ${what}`;
}

export function gistOf({ title, problem }: Pick<Brief, 'title' | 'problem'>): string {
  return `${title} ${problem.slice(0, 300)}`;
}
