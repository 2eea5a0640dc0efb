import { capOf, meterOf } from '../kernel/index.ts';
import type { Budget, BudgetView, Gauge } from '../protocol/budget.ts';
import { dayOf } from '../protocol/when.ts';
import type { Team } from './team.ts';

export function budgetView(team: Team): BudgetView {
  const key = dayOf(Date.now());
  return {
    day: gaugeOf(team, { scope: 'day', key }),
    unasked: team.settings.config.budget.unasked ? gaugeOf(team, { scope: 'unasked', key }) : null,
    windows: team.state.windows.toSorted((one, other) => one.name.localeCompare(other.name)),
  };
}

export function gaugeOf({ state, settings }: Team, budget: Budget): Gauge {
  const meter = meterOf(state, budget);
  return { costUsd: meter.usd, capUsd: capOf(state, settings.config, meter).usd };
}
