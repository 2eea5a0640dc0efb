import { type UsageWindow, WARNING_SHARE, type WatchedWindow } from '../../protocol/budget.ts';
import type { State } from '../../protocol/state.ts';
import { timeOf } from '../../protocol/when.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import type { Timer } from '../extensions.ts';
import { openTasks } from '../tasks/queries.ts';

/** Two reports whose reset times are this close are of one window. */
const SAME_WINDOW_MS = 10 * 60_000;

/** Each agent reports what its own last request saw, so an old figure can come after a new one. */
export function windowsMeasured(change: Change, input: { windows: UsageWindow[] }): void {
  for (const window of input.windows.filter(({ resetsAt }) => resetsAt > change.context.at)) {
    const known = change.state.windows.find(
      ({ name, resetsAt }) => name === window.name && Math.abs(resetsAt - window.resetsAt) < SAME_WINDOW_MS,
    );
    const percent = Math.floor(window.percent);
    if (!known || percent > known.percent)
      change.emit({ type: 'window.measured', window: { ...window, percent, allowed: known?.allowed ?? null } });
  }
}

export const WINDOW_RESETS: Timer = {
  isTimeLimit: false,
  due: (state) => Math.min(...state.windows.map(({ resetsAt }) => resetsAt)),
  fire(change) {
    for (const { name, resetsAt } of change.state.windows)
      if (resetsAt <= change.context.at) change.emit({ type: 'window.reset', name });
  },
};

export function isNearlyFull({ percent }: UsageWindow): boolean {
  return percent >= WARNING_SHARE * 100;
}

/** The window for whose sake no new task starts. */
export function closedWindow(state: State): WatchedWindow | undefined {
  return state.windows.find((window) => isNearlyFull(window) && !window.allowed);
}

/** Asks once a task would start. After a no it asks again only when the operator gives a new goal. */
export function requestWindow(change: Change): void {
  const { state, context, events } = change;
  const window = openTasks(state).some((task) => task.state === 'queued') ? closedWindow(state) : undefined;
  withdraw(change, ({ subject }) => subject.type === 'window' && subject.name !== window?.name);
  if (!window || change.state.decisions.some(({ subject }) => subject.type === 'window')) return;
  const isNewGoal = events.some((event) => event.type === 'task.created' && !event.record.parent && !event.record.duty);
  if (window.allowed === false && !isNewGoal) return;
  openDecision(change, {
    subject: { type: 'window', name: window.name },
    agent: null,
    text: `Your ${window.name} usage window is ${window.percent}% full, and resets at ${timeOf(window.resetsAt, context.at)}. Start new tasks before then?`,
    detail: 'The team shares it with your own use. After "no", running tasks finish and new ones start at the reset.',
  });
}

export function windowAnswered(change: Change, name: string, allowed: boolean): void {
  const window = change.state.windows.find((each) => each.name === name);
  if (window) change.emit({ type: 'window.measured', window: { ...window, allowed } });
}
