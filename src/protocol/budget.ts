import * as z from 'zod';
import { event } from './event.ts';

/**
 * At this fraction of a budget, the operator is warned. At this fraction of a subscription's usage
 * limit, new tasks need approval.
 */
export const WARNING_SHARE = 0.8;

const usd = z.number().positive().nullable();
const tokens = z.int().positive().nullable();

export const BudgetConfig = z.strictObject({
  goalUsd: usd.default(25).describe('The dollar limit for one goal, across all its agents. Null means no limit.'),
  goalTokens: tokens.default(null).describe('The token limit for one goal.'),
  dayUsd: usd.default(null).describe('The daily dollar limit for the whole team. It resets at midnight.'),
  dayTokens: tokens.default(null).describe('The daily token limit for the whole team.'),
  agentUsd: usd.default(null).describe('The dollar limit for one agent, over its lifetime.'),
  agentTokens: tokens.default(null).describe('The token limit for one agent.'),
  unasked: z.boolean().default(true).describe('If false, agents run only for work that you asked for.'),
  unaskedUsd: z.number().positive().default(5).describe('The daily dollar limit for work that you did not ask for.'),
});

const Scope = z.enum(['goal', 'agent', 'day', 'unasked']);

/** Identifies one budget. Depending on `scope`, `key` is a goal's id, an agent's name or a date. */
export const Budget = z.object({ scope: Scope, key: z.string() });
export type Budget = z.infer<typeof Budget>;

export const Cap = z.object({ usd, tokens });
export type Cap = z.infer<typeof Cap>;

export const BudgetStage = z.enum(['within', 'warned', 'reached']);
export type BudgetStage = z.infer<typeof BudgetStage>;

/** What has been spent of one budget. `cap` is the operator's override of the default cap. */
export const Meter = Budget.extend({ usd: z.number(), tokens: z.number(), cap: Cap, stage: BudgetStage });
export type Meter = z.infer<typeof Meter>;

/** How much of a subscription's usage limit is used up in one time window, such as `5h`. */
export const UsageWindow = z.object({ name: z.string(), percent: z.number(), resetsAt: z.number() });
export type UsageWindow = z.infer<typeof UsageWindow>;

/** `allowed` says whether the operator lets new tasks start although the usage limit is near. */
export const WatchedWindow = UsageWindow.extend({ allowed: z.boolean().nullable() });
export type WatchedWindow = z.infer<typeof WatchedWindow>;

export type Gauge = { costUsd: number; capUsd: number | null };

/** Today's spending. `unasked` covers work that the team starts by itself, and is null if such work is turned off. */
export type BudgetView = { day: Gauge; unasked: Gauge | null; windows: UsageWindow[] };

/** `cachedTokens` is how many of the `tokens` were read from the prompt cache. */
export type CostRow = { name: string; costUsd: number; tokens: number; cachedTokens: number };

/** What a goal's money went on: writers build, reviewers and other judges review, and the rest coordinate. */
export const ACTIVITIES = ['building', 'reviewing', 'coordinating'] as const;
export type Activity = (typeof ACTIVITIES)[number];
export type GoalCost = CostRow & { title: string } & Record<`${Activity}Usd`, number>;

export type Cost = Omit<CostRow, 'name'> & {
  /** True on a subscription, where costs are estimates of what the API would have charged. */
  estimated: boolean;
  goals: GoalCost[];
  roles: CostRow[];
  days: CostRow[];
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
