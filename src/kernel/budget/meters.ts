import type { Agent } from '../../protocol/agent.ts';
import type { Budget, Cap, Meter } from '../../protocol/budget.ts';
import type { Config } from '../../protocol/config.ts';
import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { dayOf } from '../../protocol/when.ts';
import { find, remove, update } from '../lists.ts';
import { findTask } from '../tasks/queries.ts';

export function applyToMeters(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'agent.spent': {
      const taskWith = (id: string | null | undefined): Task | undefined => find(state.tasks, (task) => task.id === id);
      const agent = find(state.agents, ({ name }) => name === entry.agent);
      const task = taskWith(agent?.task ?? agent?.handedOver);
      for (const budget of budgetsFor(entry.agent, task, taskWith(task?.goal), entry.at)) {
        const meter = opened(state, budget);
        meter.usd += entry.costUsd;
        meter.tokens += entry.tokens;
      }
      break;
    }
    case 'budget.staged':
      opened(state, entry).stage = entry.stage;
      break;
    case 'budget.set':
      opened(state, entry).cap = entry.cap;
      break;
    case 'task.archived':
      remove(state.meters, is({ scope: 'goal', key: entry.record.id }));
      break;
    case 'agent.archived':
      remove(state.meters, is({ scope: 'agent', key: entry.record.name }));
      break;
    case 'agent.restored':
      opened(state, { scope: 'agent', key: entry.record.name });
      update(state.meters, is({ scope: 'agent', key: entry.record.name }), { usd: entry.record.costUsd });
      break;
    case 'window.measured':
      remove(state.windows, ({ name }) => name === entry.window.name);
      state.windows.push(entry.window);
      break;
    case 'window.reset':
      remove(state.windows, ({ name }) => name === entry.name);
      break;
  }
}

/** Finds or creates a budget's meter. A new day's meter replaces the previous day's. */
function opened(state: State, budget: Budget): Meter {
  const known = find(state.meters, is(budget));
  if (known) return known;
  if (isDaily(budget)) remove(state.meters, ({ scope }) => scope === budget.scope);
  const meter = unused(budget);
  state.meters.push(meter);
  return meter;
}

function unused({ scope, key }: Budget): Meter {
  return { scope, key, usd: 0, tokens: 0, cap: { usd: null, tokens: null }, stage: 'within' };
}

export function is(budget: Budget): (other: Budget) => boolean {
  return ({ scope, key }) => scope === budget.scope && key === budget.key;
}

export function isDaily({ scope }: Budget): boolean {
  return scope === 'day' || scope === 'unasked';
}

export function meterOf(state: State, budget: Budget): Meter {
  return state.meters.find(is(budget)) ?? unused(budget);
}

function budgetsFor(agent: string, task: Task | undefined, goal: Task | undefined, at: number): Budget[] {
  const budgets: Budget[] = [
    { scope: 'agent', key: agent },
    { scope: 'day', key: dayOf(at) },
  ];
  if (goal) budgets.push({ scope: 'goal', key: goal.id });
  if (isUnasked(task, goal)) budgets.push({ scope: 'unasked', key: dayOf(at) });
  return budgets;
}

export function isUnasked(task: Pick<Task, 'duty'> | undefined, goal: Pick<Task, 'duty'> | undefined): boolean {
  return task?.duty?.asked === false || goal?.duty?.asked === false;
}

export function paysFor(state: State, { scope, key }: Budget, agent: Agent): boolean {
  if (agent.argv) return false;
  if (scope === 'day' || scope === 'agent') return scope === 'day' || key === agent.name;
  const task = findTask(state, agent.task);
  return scope === 'goal' ? task?.goal === key : isUnasked(task, findTask(state, task?.goal ?? null));
}

/** A budget's original cap, from the config or `dispatch`. Each extension adds this much. */
export function usualCap(state: State, { budget }: Config, { scope, key }: Budget): Cap {
  if (scope === 'unasked') return { usd: budget.unaskedUsd, tokens: null };
  const ordered = scope === 'goal' ? findTask(state, key)?.budgetUsd : undefined;
  return { usd: ordered ?? budget[`${scope}Usd`], tokens: budget[`${scope}Tokens`] };
}

export function capOf(state: State, config: Config, meter: Meter): Cap {
  const usual = usualCap(state, config, meter);
  return { usd: meter.cap.usd ?? usual.usd, tokens: meter.cap.tokens ?? usual.tokens };
}

export function sharesOf(meter: Meter, cap: Cap): { usd: number; tokens: number } {
  return { usd: cap.usd ? meter.usd / cap.usd : 0, tokens: cap.tokens ? meter.tokens / cap.tokens : 0 };
}
