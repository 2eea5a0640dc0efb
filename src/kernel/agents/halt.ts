import type { Agent } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { timeOf } from '../../protocol/when.ts';
import { spentBudget } from '../budget/enforce.ts';
import { vitalsOf } from '../supervision/vitals.ts';
import { openTaskOf } from '../tasks/queries.ts';

const BACKOFF_REASONS = {
  limit: 'at a usage limit',
  overload: 'the API is failing',
  login: 'the API rejected the login',
  crash: 'it crashed',
  breaker: 'a breaker has tripped',
};

/** Why an agent is halted (blocked from model requests and tool calls), in a few words. Null if it is not. */
export function haltOf(state: State, agent: Agent): string | null {
  const budget = spentBudget(state, agent);
  if (budget)
    return {
      goal: `${budget.key}'s budget is spent`,
      agent: 'its budget is spent',
      day: "today's budget is spent",
      unasked: 'no more unasked work for now',
    }[budget.scope];
  const { rest, heardAt = 0 } = vitalsOf(state, agent.name) ?? {};
  if (!rest) return null;
  return `${BACKOFF_REASONS[rest.cause]}${rest.until ? `; resumes at ${timeOf(rest.until, heardAt)}` : ''}`;
}

/** Whether the agent was paused in mid-turn, and now waits until fewer than `maxWorking` agents are working. */
export function isParked(state: State, agent: Agent): boolean {
  return vitalsOf(state, agent.name)?.parked === true && openTaskOf(state, agent)?.state === 'running';
}
