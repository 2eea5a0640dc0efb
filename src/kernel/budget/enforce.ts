import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import {
  type Budget,
  type BudgetStage,
  type Cap,
  dollars,
  type Meter,
  tokenCount,
  WARNING_SHARE,
} from '../../protocol/budget.ts';
import type { Config } from '../../protocol/config.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { headline } from '../../protocol/text.ts';
import { dayOf } from '../../protocol/when.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import type { Timer } from '../extensions.ts';
import { tell } from '../mail/post.ts';
import { findTask, openTasks } from '../tasks/queries.ts';
import { capOf, is, isDaily, meterOf, paysFor, sharesOf, usualCap } from './meters.ts';

/** An upper estimate of the cost of one model request. */
const ONE_REQUEST = { usd: 5, tokens: 1_000_000 };

/** Marks each budget `within`, `warned` or `reached`, as spending, caps and the date change. */
export function enforceBudgets(change: Change): void {
  const { config, at } = change.context;
  const unasked: Budget = { scope: 'unasked', key: dayOf(at) };
  const unopened = !config.budget.unasked && !change.state.meters.some(is(unasked)) && isInUse(change.state, unasked);
  for (const meter of [...change.state.meters, ...(unopened ? [meterOf(change.state, unasked)] : [])]) {
    const stage = stageOf(change, meter, unasked.key);
    if (stage === meter.stage) continue;
    change.emit({ type: 'budget.staged', scope: meter.scope, key: meter.key, stage });
    if (stage === 'reached') offerExtension(change, meter);
    else if (stage === 'warned' && meter.stage === 'within' && meter.scope !== 'unasked')
      tell(
        change,
        OPERATOR,
        `${usageOf(change.state, config, meter)}. This work pauses when its budget cap is reached.`,
      );
  }
  withdraw(change, ({ subject }) => subject.type === 'budget' && meterOf(change.state, subject).stage !== 'reached');
}

function stageOf({ state, context: { config } }: Change, meter: Meter, today: string): BudgetStage {
  if (isDaily(meter) ? meter.key !== today : !isInUse(state, meter)) return 'within';
  if (meter.scope === 'unasked' && !config.budget.unasked) return 'reached';
  const share = Math.max(...Object.values(sharesOf(meter, capOf(state, config, meter))));
  return share >= 1 ? 'reached' : share >= WARNING_SHARE ? 'warned' : 'within';
}

function isInUse(state: State, budget: Budget): boolean {
  if (budget.scope === 'agent') return findAgent(state, budget.key)?.stopped === null;
  // A goal's budget is in use while any of its tasks is open, as subtasks continue if the goal's agent is killed.
  if (budget.scope === 'goal') return openTasks(state).some((task) => task.goal === budget.key);
  return state.agents.some((agent) => agent.stopped === null && paysFor(state, budget, agent));
}

function offerExtension(change: Change, meter: Meter): void {
  const { state, context } = change;
  const { scope, key } = meter;
  if (scope === 'unasked' && !(context.config.budget.unasked && isInUse(state, meter))) return;
  const more = amountOf(state, context.config, meter, usualCap(state, context.config, meter));
  openDecision(change, {
    subject: { type: 'budget', scope, key },
    task: scope === 'goal' ? key : null,
    text: `${usageOf(state, context.config, meter)}, and is paused. Allow ${more} more?`,
    detail: `No work is lost. If you answer "no", the work stays paused${isDaily(meter) ? ' until midnight, or' : ''} until you raise its budget: nexus-tui budget ${isDaily(meter) ? scope : key} --usd N, or --tokens N.`,
  });
}

/** Raises each nearly spent cap to what has been spent plus the cap's original amount. */
export function extend(change: Change, budget: Budget): void {
  const { state, context } = change;
  const meter = meterOf(state, budget);
  const [usual, now] = [usualCap(state, context.config, meter), capOf(state, context.config, meter)];
  const raised = (unit: keyof Cap): number | null =>
    sharesOf(meter, now)[unit] >= WARNING_SHARE ? meter[unit] + (usual[unit] ?? now[unit] ?? 0) : meter.cap[unit];
  const { scope, key } = meter;
  change.emit({ type: 'budget.set', scope, key, cap: { usd: raised('usd'), tokens: raised('tokens') } });
}

/** Text such as `t1 has spent $20.10 of $25.00`, in dollars or tokens, whichever runs out first. */
function usageOf(state: State, config: Config, meter: Meter): string {
  const who = { goal: meter.key, agent: meter.key, day: 'Today the team', unasked: 'Today unasked work' }[meter.scope];
  const amount = (figures: Cap): string => amountOf(state, config, meter, figures);
  return `${who} has spent ${amount(meter)} of ${amount(capOf(state, config, meter))}`;
}

function amountOf(state: State, config: Config, meter: Meter, figures: Cap): string {
  const cap = capOf(state, config, meter);
  const { usd, tokens } = sharesOf(meter, cap);
  return tokens > usd || cap.usd === null
    ? tokenCount(figures.tokens ?? cap.tokens ?? 0)
    : dollars(figures.usd ?? cap.usd);
}

export function spentBudget(state: State, agent: Agent): Meter | undefined {
  return state.meters.find((meter) => meter.stage === 'reached' && paysFor(state, meter, agent));
}

/** Whether an agent's latest request, which may not be counted yet, could have reached a cap. */
export function isNearCap(state: State, config: Config, agent: Agent, at: number): boolean {
  const budgets: Budget[] = [
    { scope: 'agent', key: agent.name },
    { scope: 'goal', key: findTask(state, agent.task)?.goal ?? '' },
    { scope: 'day', key: dayOf(at) },
    { scope: 'unasked', key: dayOf(at) },
  ];
  return budgets.some((budget) => {
    const meter = meterOf(state, budget);
    const cap = capOf(state, config, meter);
    const isNear = (unit: keyof Cap): boolean => cap[unit] !== null && cap[unit] - meter[unit] <= ONE_REQUEST[unit];
    return paysFor(state, budget, agent) && (isNear('usd') || isNear('tokens'));
  });
}

/** Lifts daily caps at midnight. `fire` is empty because `enforceBudgets` runs after every rule and does the work. */
export const MIDNIGHT: Timer = {
  isTimeLimit: false,
  due: (state) =>
    Math.min(
      ...state.meters
        .filter((meter) => isDaily(meter) && meter.stage === 'reached')
        .map(({ key }) => new Date(`${key}T12:00`).setHours(24, 0, 0, 0)),
    ),
  fire: () => undefined,
};

export function setCap(change: Change, { of, usd, tokens }: { of: string } & Partial<Cap>): Budget {
  if (!usd && !tokens)
    throw new Refusal('cap-needed', 'Give the new cap with --usd or --tokens. `cost` shows the current caps.');
  const budget = budgetNamed(change, of);
  const { cap } = meterOf(change.state, budget);
  change.emit({ type: 'budget.set', ...budget, cap: { usd: usd ?? cap.usd, tokens: tokens ?? cap.tokens } });
  return budget;
}

function budgetNamed({ state, context }: Change, name: string): Budget {
  const scope = name.toLowerCase();
  if (scope === 'unasked' && !context.config.budget.unasked)
    throw new Refusal(
      'unasked-work-off',
      'Unasked work (work that the team starts by itself) is turned off, so a cap would have no effect. Set budget.unasked to true in .nexus/config.json.',
    );
  if (scope === 'day' || scope === 'unasked') return { scope, key: dayOf(context.at) };
  const goal = findTask(state, findTask(state, scope)?.goal ?? null);
  if (goal && goal.id !== scope)
    throw new Refusal(
      'not-a-goal',
      `${scope} is a subtask, and shares its goal's budget. Set the budget of ${goal.id}.`,
    );
  if (goal?.state === 'done') throw new Refusal('task-ended', `${goal.id} is done, so its budget no longer matters.`);
  if (goal) return { scope: 'goal', key: goal.id };
  const agent = findAgent(state, name);
  if (agent && !agent.argv) return { scope: 'agent', key: agent.name };
  throw new Refusal(
    'budget-not-found',
    `"${headline(name, 40)}" has no budget. Name a goal such as t1, an agent, day or unasked.`,
  );
}
