import * as z from 'zod';
import { event } from './event.ts';

/** The fraction of a budget at which the operator is warned, and of a usage window at which new tasks need approval. */
export const WARNING_SHARE = 0.8;

const usd = z.number().positive().nullable();
const tokens = z.int().positive().nullable();

export const BudgetConfig = z.strictObject({
  goalUsd: usd.default(25).describe('Dollars for one goal, with all its agents. Null is no cap.'),
  goalTokens: tokens.default(null).describe('Tokens for one goal.'),
  dayUsd: usd.default(null).describe('Dollars for the whole team, from midnight to midnight.'),
  dayTokens: tokens.default(null).describe('Tokens for the whole team in a day.'),
  agentUsd: usd.default(null).describe('Dollars for one agent, over its life.'),
  agentTokens: tokens.default(null).describe('Tokens for one agent.'),
  unasked: z.boolean().default(true).describe('False turns off all model work that you did not ask for.'),
  unaskedUsd: z.number().positive().default(5).describe('Dollars a day for all work that you did not ask for.'),
});

const Scope = z.enum(['goal', 'agent', 'day', 'unasked']);

/** `key` is a goal's id, an agent's name, or a date. */
export const Budget = z.object({ scope: Scope, key: z.string() });
export type Budget = z.infer<typeof Budget>;

export const Cap = z.object({ usd, tokens });
export type Cap = z.infer<typeof Cap>;

export const BudgetStage = z.enum(['within', 'warned', 'reached']);
export type BudgetStage = z.infer<typeof BudgetStage>;

/** What has been spent of one budget. `cap` is the operator's override of the default cap. */
export const Meter = Budget.extend({ usd: z.number(), tokens: z.number(), cap: Cap, stage: BudgetStage });
export type Meter = z.infer<typeof Meter>;

/** A subscription's allowance for a stretch of time, such as `5h`. */
export const UsageWindow = z.object({ name: z.string(), percent: z.number(), resetsAt: z.number() });
export type UsageWindow = z.infer<typeof UsageWindow>;

/** `allowed` is the operator's answer on starting tasks while the window is nearly full. */
export const WatchedWindow = UsageWindow.extend({ allowed: z.boolean().nullable() });
export type WatchedWindow = z.infer<typeof WatchedWindow>;

export type Gauge = { costUsd: number; capUsd: number | null };

/** Today's spending. `unasked` is null while such work is turned off, and only a subscriber has windows. */
export type BudgetView = { day: Gauge; unasked: Gauge | null; windows: UsageWindow[] };

export type CostRow = { name: string; costUsd: number; tokens: number };

export type Cost = Omit<CostRow, 'name'> & {
  /** The user has a subscription, so the dollars are what the API would have charged. */
  estimated: boolean;
  goals: (CostRow & { title: string })[];
  roles: CostRow[];
  days: CostRow[];
  /** Each budget, with the cap that now applies. */
  budgets: Meter[];
  windows: UsageWindow[];
};

export const BudgetEvent = z.discriminatedUnion('type', [
  event('budget.staged', { ...Budget.shape, stage: BudgetStage }),
  event('budget.set', { ...Budget.shape, cap: Cap }),
  event('window.measured', { window: WatchedWindow }),
  event('window.reset', { name: z.string() }),
]);

export function dollars(amount: number): string {
  return `$${amount.toFixed(2)}`;
}

export function tokenCount(amount: number): string {
  return `${amount.toLocaleString('en-US')} tokens`;
}
