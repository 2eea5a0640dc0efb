import { capOf, isDaily, meterOf, titleOf } from '../../kernel/index.ts';
import {
  ACTIVITIES,
  type Activity,
  type Cost,
  type CostRow,
  dollars,
  type Meter,
  tokenCount,
} from '../../protocol/budget.ts';
import type { Entry } from '../../protocol/events.ts';
import { table } from '../../protocol/table.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { count } from '../../protocol/text.ts';
import { dayOf, timeOf } from '../../protocol/when.ts';
import type { Kind } from '../../store/journal.ts';
import { storyOf } from '../story.ts';
import type { Team } from '../team.ts';
import type { Handlers } from './handler.ts';

const DAYS = 30;

const SPENDING: Kind[] = ['agent.created', 'agent.restored', 'task.created', 'task.handed', 'agent.spent'];

export const BUDGET_COMMANDS: Handlers<'cost' | 'budget'> = {
  async cost({ team }, { goal, days = goal === undefined ? DAYS : undefined }) {
    const since = days ? new Date().setHours(24 * (1 - days), 0, 0, 0) : 0;
    const entries = goal === undefined ? team.journal.ofKind(...SPENDING) : await storyOf(team, goal);
    const { windows } = team.state;
    const data = {
      ...(await spentSince(entries, since)),
      budgets: budgetsOf(team),
      windows,
      estimated: windows.length > 0,
    };
    return { data, text: costText(data, days, team.settings.config.budget.unasked) };
  },

  budget({ team }, input, { caller }) {
    const budget = team.decide('setCap', input, caller);
    const data = withCap(team, meterOf(team.state, budget));
    const paused = data.stage === 'reached' ? ' That reaches the cap, so its work is paused.' : '';
    return { data, text: `${nameOf(data)} may spend ${capText(data)}, and has spent ${spentText(data)}.${paused}` };
  },
};

/** Adds up spending from the journal, because the live state drops old goals and days. */
async function spentSince(
  entries: AsyncIterable<Entry> | Entry[],
  since: number,
): Promise<Omit<Cost, 'budgets' | 'windows' | 'estimated'>> {
  const agents = new Map<string, { role: string; goal?: string; activity?: Activity }>();
  const titles = new Map<string, string>();
  const [goals, roles, days] = [new Map<string, CostRow>(), new Map<string, CostRow>(), new Map<string, CostRow>()];
  const activities = new Map<string, CostRow>();
  const total = { costUsd: 0, tokens: 0, cachedTokens: 0 };
  for await (const entry of entries) {
    if (entry.type === 'agent.created' || entry.type === 'agent.restored')
      agents.set(entry.record.name, { role: entry.record.role });
    if (entry.type === 'task.created') {
      const { agent, role, goal, id, parent } = entry.record;
      agents.set(agent, { role, goal, activity: activityOf(entry.record) });
      if (!parent) titles.set(id, titleOf(entry.record, 60));
    }
    if (entry.type === 'task.handed')
      agents.set(entry.agent, { role: entry.role, goal: entry.task, activity: activityOf(entry) });
    if (entry.type !== 'agent.spent' || entry.at < since) continue;
    const { role = '', goal = 'none', activity = 'building' } = agents.get(entry.agent) ?? {};
    const rows = [
      rowIn(goals, goal),
      rowIn(roles, role),
      rowIn(days, dayOf(entry.at)),
      rowIn(activities, `${goal} ${activity}`),
    ];
    for (const sum of [total, ...rows]) {
      sum.costUsd += entry.costUsd;
      sum.tokens += entry.tokens;
      sum.cachedTokens += entry.cached ?? 0;
    }
  }
  const spentOn = ({ name }: CostRow, activity: Activity): number => rowIn(activities, `${name} ${activity}`).costUsd;
  return {
    ...total,
    goals: [...goals.values()].map((row) => ({
      ...row,
      title: titles.get(row.name) ?? 'Agents with no task',
      buildingUsd: spentOn(row, 'building'),
      reviewingUsd: spentOn(row, 'reviewing'),
      coordinatingUsd: spentOn(row, 'coordinating'),
    })),
    roles: [...roles.values()].sort((one, other) => other.costUsd - one.costUsd),
    days: [...days.values()],
  };
}

/** A reader that an agent dispatched helps with the work itself. One that the supervisor started judges it. */
function activityOf({ access, review, duty, parent }: Pick<Task, 'access'> & Partial<Task>): Activity {
  if (review || (duty && parent && access !== 'write')) return 'reviewing';
  return access === 'plan' || (duty && access === 'read') ? 'coordinating' : 'building';
}

function rowIn(rows: Map<string, CostRow>, name: string): CostRow {
  const row = rows.get(name) ?? { name, costUsd: 0, tokens: 0, cachedTokens: 0 };
  rows.set(name, row);
  return row;
}

function budgetsOf(team: Team): Meter[] {
  const { state } = team;
  const of = (scope: Meter['scope'], key: string): Meter => withCap(team, meterOf(state, { scope, key }));
  const agents = state.agents
    .filter(({ stopped, argv }) => stopped === null && !argv)
    .map(({ name }) => of('agent', name));
  return [
    of('day', dayOf(Date.now())),
    of('unasked', dayOf(Date.now())),
    ...state.tasks.filter((task) => !task.parent && isOpen(task)).map(({ id }) => of('goal', id)),
    ...agents.filter(({ cap }) => cap.usd || cap.tokens),
  ];
}

function withCap({ state, settings }: Team, meter: Meter): Meter {
  return { ...meter, cap: capOf(state, settings.config, meter) };
}

function nameOf(meter: Meter): string {
  return isDaily(meter) ? `Today${meter.scope === 'day' ? '' : "'s unasked work"}` : meter.key;
}

function capText({ cap: { usd, tokens } }: Meter): string {
  return [usd && dollars(usd), tokens && tokenCount(tokens)].filter(Boolean).join(' and ') || 'none';
}

function spentText({ usd, tokens, cap }: Meter): string {
  return `${dollars(usd)}${cap.tokens ? ` and ${tokenCount(tokens)}` : ''}`;
}

function costText(cost: Cost, days: number | undefined, unasked: boolean): string {
  const cells = ({ name, costUsd, tokens, cachedTokens }: CostRow): string[] => [
    name,
    dollars(costUsd),
    tokens.toLocaleString('en-US'),
    `${Math.round((100 * cachedTokens) / (tokens || 1))}%`,
  ];
  const by = (heading: string, rows: CostRow[]): string =>
    table([heading, 'COST', 'TOKENS', 'CACHED'], rows.map(cells), '');
  const budgets = cost.budgets.map((meter) =>
    meter.scope === 'unasked' && !unasked
      ? [nameOf(meter), spentText(meter), 'off']
      : [nameOf(meter), spentText(meter), capText(meter), meter.stage === 'reached' ? 'paused' : ''],
  );
  const goals = cost.goals.map((row) => [
    ...cells(row),
    ...ACTIVITIES.map((each) => dollars(row[`${each}Usd`])),
    row.title,
  ]);
  const windows = cost.windows.map(({ name, percent, resetsAt }) => [
    name,
    `${percent}%`,
    timeOf(resetsAt, Date.now()),
  ]);
  const period = !days ? 'in all' : days === 1 ? 'today' : `in the last ${count(days, 'day')}`;
  const estimate = cost.estimated
    ? ' Dollars are estimates at API prices; your subscription is not billed for them.'
    : '';
  return [
    `${dollars(cost.costUsd)} and ${tokenCount(cost.tokens)} ${period}.${estimate}`,
    table(['GOAL', 'COST', 'TOKENS', 'CACHED', ...ACTIVITIES.map((each) => each.toUpperCase()), 'TITLE'], goals, ''),
    by('ROLE', cost.roles),
    by('DAY', cost.days),
    table(['BUDGET', 'SPENT', 'CAP', ''], budgets, ''),
    table(['WINDOW', 'USED', 'RESETS'], windows, ''),
  ]
    .filter(Boolean)
    .join('\n\n');
}
