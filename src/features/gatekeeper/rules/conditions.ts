import type { Change, NeededCommand, Timer } from '../../../kernel/index.ts';
import type { Input } from '../../../protocol/commands.ts';
import type { Config } from '../../../protocol/config.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import { headline, shortCommit } from '../../../protocol/text.ts';
import { readWhen, WHEN_EXAMPLES, whenText } from '../../../protocol/when.ts';
import { type Health, isUnstarted, type Proposal, type Restriction, type Scope, type Until } from '../records.ts';
import { isLive, isUnlanded, itemsIn, shared } from './queries.ts';

/**
 * The maximum number of open holds and incidents, and separately of error budgets. Scripts can add
 * them, and all of them go into the gatekeeper agent's prompt.
 */
const MAX_CONDITIONS = 100;

/** Lists everything that forbids approving work in this scope, or starting it without the operator. */
export function obstaclesTo({ docket }: State, scope: Scope): string[] {
  return [
    ...docket.freezes
      .filter((freeze) => itemsIn(freeze).length === 0 || shared(freeze, scope).length > 0)
      .map(restrictionText),
    ...(docket.health.state === 'red' ? ['the main branch is red'] : []),
    ...docket.errorBudgets
      .filter(({ percentLeft }) => percentLeft <= 0)
      .map(({ name }) => `the error budget of ${name} is spent`),
  ];
}

export function restrictionText(freeze: Restriction): string {
  const { kind, id, reason, until } = freeze;
  const scope = itemsIn(freeze).join(', ');
  return `${kind} ${id} "${headline(reason, 300)}"${scope && ` on ${scope}`}${until ? ` until ${whenText(until)}` : ''}`;
}

export function healthText({ state, commit, note }: Health): string {
  return `The main branch${commit ? ` at ${shortCommit(commit)}` : ''} is ${state === 'unknown' ? 'of unknown health' : state}: ${note}.`;
}

export function errorBudgetLines({ docket }: State): string[] {
  return docket.errorBudgets.map(
    ({ name, percentLeft, at }) => `The error budget of ${name} had ${percentLeft}% left at ${whenText(at)}.`,
  );
}

/** Opens a hold or incident (a ban on approvals), or reuses an identical one. Returns its id. */
export function freeze(change: Change, input: Input<'hold'> & Pick<Restriction, 'kind'>): string {
  const { kind, reason, files = [], routes = [], components = [] } = input;
  const { at } = change.context;
  const { freezes, counters } = change.state.docket;
  const until = input.until === undefined ? null : readWhen(input.until, at);
  if (input.until !== undefined && until === null)
    throw new Refusal(
      'invalid-time',
      `"${headline(input.until, 40)}" is not a valid time. Give one such as ${WHEN_EXAMPLES}.`,
    );
  const record = { id: `${kind.charAt(0)}${counters[kind] + 1}`, kind, at, reason, until, files, routes, components };
  const essence = (each: Restriction): string => JSON.stringify([each.kind, each.reason, each.until, itemsIn(each)]);
  const twin = freezes.find((other) => essence(other) === essence(record));
  if (twin) return twin.id;
  if (freezes.length >= MAX_CONDITIONS)
    throw new Refusal(
      'hold-limit',
      `${MAX_CONDITIONS} holds and incidents are open, which is the limit. End one with \`holds lift\` or \`incidents close\`.`,
    );
  change.emit({ type: 'freeze.opened', record });
  return record.id;
}

export function thaw(change: Change, input: Pick<Restriction, 'id' | 'kind'>): string {
  const { kind } = input;
  const id = input.id.toLowerCase();
  if (!change.state.docket.freezes.some((each) => each.id === id && each.kind === kind))
    throw new Refusal(
      'hold-not-found',
      `No ${kind} "${headline(input.id, 20)}" is open. \`${kind}s\` lists those that are.`,
    );
  change.emit({ type: 'freeze.ended', id });
  return id;
}

export function reportErrorBudget(change: Change, { name, left, forget = false }: Input<'error-budget'>): void {
  const { errorBudgets } = change.state.docket;
  const known = errorBudgets.find((budget) => budget.name.toLowerCase() === name.toLowerCase());
  if (forget === (left !== undefined)) throw new Refusal('invalid-input', 'Give either --left PERCENT or --forget.');
  if (forget && !known)
    throw new Refusal(
      'error-budget-not-found',
      `There is no error budget "${headline(name, 40)}". \`holds\` lists them.`,
    );
  if (!known && errorBudgets.length >= MAX_CONDITIONS)
    throw new Refusal(
      'error-budget-limit',
      `There are ${MAX_CONDITIONS} error budgets, which is the limit. Remove one with --forget.`,
    );
  change.emit({ type: 'error-budget.reported', name: known?.name ?? name, percentLeft: left ?? null });
}

/** Records the branch's health if it changed. A change in output alone is ignored, since output varies between runs. */
export function healthSeen(change: Change, health: Health): void {
  if (healthText(health) !== healthText(change.state.docket.health)) change.emit({ type: 'health.seen', health });
}

export const EXPIRY_TIMER: Timer = {
  isTimeLimit: false,
  due: ({ docket }) => Math.min(...docket.freezes.flatMap(({ until }) => until ?? [])),
  fire(change) {
    for (const { id, until } of change.state.docket.freezes)
      if (until !== null && until <= change.context.at) change.emit({ type: 'freeze.ended', id });
  },
};

export function healthCommands({ docket }: State, { check, gatekeeper }: Config): NeededCommand[] {
  if (gatekeeper.ci)
    return [
      {
        command: gatekeeper.ci,
        source:
          'This command is gatekeeper.ci in .nexus/config.json. If you decline, CI is not checked until you run `nexus-tui health` and approve it.',
        question: `Run \`${gatekeeper.ci}\` to learn whether your branch is healthy? It runs as you, in your checkout.`,
      },
    ];
  const isNeeded = docket.proposals.some(({ state }) => state === 'waiting');
  return check && isNeeded
    ? [{ command: check, source: 'This command is the `check` setting in .nexus/config.json.' }]
    : [];
}

/** Forgets that the operator declined the CI command, so that the operator is asked again. */
export function reconsiderCi(change: Change, _input: null): void {
  const refused = change.state.approvals.find(
    ({ text, approved }) => text === change.context.config.gatekeeper.ci && !approved,
  );
  if (refused) change.emit({ type: 'approval.lapsed', text: refused.text });
}

/** Whether any work waits for a failing branch to recover. If none does, the health need not be polled. */
export function awaitsRecovery({ docket, down }: State): boolean {
  const waits = docket.proposals.some(({ until }) => until?.type === 'green' || until?.type === 'clear');
  return !down && docket.health.state === 'red' && (waits || docket.tickets.some(isUnstarted));
}

const CHOICES = 'green, clear, the id of an open hold, incident, ticket or task, or a time such as 3d or 2030-01-31';

/** Parses what a deferred proposal waits for. Refuses a condition that is already true: it would waste a ruling. */
export function readUntil(change: Change, proposal: Proposal, given: string | undefined): Until {
  if (given === undefined) throw new Refusal('until-needed', `defer needs until: ${CHOICES}.`);
  const until = untilOf(given.toLowerCase(), change.context.at);
  if (!until)
    throw new Refusal(
      'invalid-until',
      `The supervisor cannot detect the condition "${headline(given, 60)}". Give ${CHOICES}.`,
    );
  if (isMet(change, proposal, until))
    throw new Refusal(
      'condition-already-met',
      `Cannot defer until ${untilText(until)}: that is already true. Rule on the proposal now, or give ${CHOICES}.`,
    );
  return until;
}

export function isMet({ state, context }: Change, { brief }: Proposal, until: Until): boolean {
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
        !isUnlanded(state, until.id)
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
