import { dollars, type UsageWindow, WARNING_SHARE, type WatchedWindow } from '../../protocol/budget.ts';
import type { State } from '../../protocol/state.ts';
import { dayOf, timeOf } from '../../protocol/when.ts';
import type { Change, Context } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import type { Timer } from '../extensions.ts';
import { openTasks } from '../tasks/queries.ts';
import { capOf, meterOf, sharesOf } from './meters.ts';

/** Two usage reports are about the same rate-limit window if their reset times are this close. */
const SAME_WINDOW_MS = 10 * 60_000;

/** Keeps the highest percentage for each usage window, because agents' reports can arrive out of order. */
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

function isNearlyFull({ percent }: UsageWindow): boolean {
  return percent >= WARNING_SHARE * 100;
}

export function closedWindow(state: State): WatchedWindow | undefined {
  return state.windows.find((window) => isNearlyFull(window) && !window.allowed);
}

/** Asks whether to start tasks when the account is near its usage limit. After a "no", only a new goal asks again. */
export function requestWindow(change: Change): void {
  const { state, context, events } = change;
  const window = openTasks(state).some((task) => task.state === 'queued') ? closedWindow(state) : undefined;
  withdraw(change, ({ subject }) => subject.type === 'window' && subject.name !== window?.name);
  if (!window || change.state.decisions.some(({ subject }) => subject.type === 'window')) return;
  const isNewGoal = events.some((event) => event.type === 'task.created' && !event.record.parent && !event.record.duty);
  if (window.allowed === false && !isNewGoal) return;
  openDecision(change, {
    subject: { type: 'window', name: window.name },
    text: `Your ${window.name} usage window is ${window.percent}% full, and resets at ${timeOf(window.resetsAt, context.at)}. Start new tasks before then?`,
    detail:
      'The team and you share one usage limit. If you answer "no", running tasks finish, and new tasks wait until the limit resets.',
  });
}

export function windowAnswered(change: Change, name: string, allowed: boolean): void {
  const window = change.state.windows.find((each) => each.name === name);
  if (window) change.emit({ type: 'window.measured', window: { ...window, allowed } });
}

export function mayStartUnasked(state: State, context: Pick<Context, 'at' | 'config'>): boolean {
  return whyNoUnasked(state, context) === null;
}

/** Why the team may not start work by itself, or null. A nearly full usage window blocks it even after a "yes". */
export function whyNoUnasked(state: State, { at, config }: Pick<Context, 'at' | 'config'>): string | null {
  if (!config.budget.unasked) return 'budget.unasked is false in .nexus/config.json';
  if (state.down) return 'the team is down';
  for (const scope of ['unasked', 'day'] as const) {
    const meter = meterOf(state, { scope, key: dayOf(at) });
    const { usd, tokens } = sharesOf(meter, capOf(state, config, meter));
    if (Math.max(usd, tokens) >= 1)
      return `today's budget${scope === 'day' ? '' : ' for unasked work'} is spent (${dollars(meter.usd)})`;
  }
  const window = state.windows.find((each) => isNearlyFull(each) && each.resetsAt > at);
  return window ? `your ${window.name} usage window is ${window.percent}% full` : null;
}
