import { dollars, type Gauge, WARNING_SHARE } from '../../protocol/budget.ts';
import { usualMode } from '../../protocol/routing.ts';
import { countWorking, type TaskView, type View } from '../../protocol/view.ts';
import { timeOf } from '../../protocol/when.ts';
import { keyOf } from '../keymap.ts';
import { dotted, type Line, lineWidth, type Span, span, spread, type Tone, wrap } from '../lines.ts';
import { needsOf } from '../selection.ts';
import type { UiState } from '../store.ts';

/** The header may cut the project's name to this width, to make room for the spending limits. */
const NAME_WIDTH = 16;

/** The top line. It shows the mode (fast, balanced, full) of the selected goal, or of new ones. */
export function titleLine(view: View, width: number, goal?: TaskView): Line {
  const working = countWorking(view.agents);
  const needs = needsOf(view).length;
  const name = [span(' '), ...dotted(span('nexus', 'key'), span(view.project.name, 'strong'))];
  const mode = goal?.mode ? `${goal.id} ${goal.mode}` : (view.mode ?? usualMode(true));
  const autonomy = goal?.autonomy ?? view.autonomy ?? 'ask';
  const usual = [
    span(mode, 'dim'),
    span(autonomy, autonomy === 'ask' ? 'dim' : 'good'),
    span(`${working} working`, working > 0 ? 'accent' : 'dim'),
  ];
  const totals = (extra: Span[]): Line =>
    dotted(...usual, needs > 0 && span(` ${needs} needs you `, 'alert'), ...extra, total(view));
  const isTooWide = (): boolean => lineWidth(totals(extra)) >= width - Math.min(lineWidth(name), NAME_WIDTH);
  const extra = allowances(view, goal);
  while (extra.length > 0 && isTooWide()) {
    // The header is too wide. To keep a nearly spent budget visible, drop the mode label (such as "fast").
    if (extra.length === 1 && extra[0]?.tone !== 'dim' && usual.length > 1) usual.shift();
    else extra.pop();
  }
  // On a phone, what needs the operator matters most.
  while (usual.length > 0 && lineWidth(totals(extra)) >= width - ' nexus '.length) usual.shift();
  return spread(name, totals(extra), width);
}

/** The banner and error bars, which are always visible. They are wrapped and never cut. */
export function barLines({ banner, view, connected, keymap, size }: UiState): Line[] {
  const bar = (text: string | null, tone: Tone): Line[] =>
    text
      ? wrap([span(text, tone)], size.width - 2).map((line) =>
          spread([span(' ', tone), ...line], [], size.width, span(' ', tone)),
        )
      : [];
  const down = `The supervisor is not running. Press ${keyOf(keymap, 'up')} to start it, or wait to reconnect.`;
  return [
    ...(banner?.split('\n') ?? []).flatMap((line) => bar(line, 'banner')),
    ...bar(connected ? view.fault : down, 'alarm'),
  ];
}

/** The usage limits and budgets in the header. Nearly spent ones are listed first, since not all may fit. */
function allowances({ budget: { day, unasked, windows } }: View, goal: TaskView | undefined): Span[] {
  const parts = [
    ...windows.map(({ name, percent, resetsAt }) => ({
      text: `${name} ${percent}% until ${timeOf(resetsAt, Date.now())}`,
      share: percent / 100,
    })),
    ...gauge(goal?.id ?? '', goal && { costUsd: goal.costUsd ?? 0, capUsd: goal.budgetUsd }),
    ...gauge('today', day),
    ...gauge('unasked', unasked?.costUsd ? unasked : null),
  ];
  const isPressing = ({ share }: { share: number }): number => Number(share >= WARNING_SHARE);
  return parts.sort((a, b) => isPressing(b) - isPressing(a)).map(({ text, share }) => span(text, toneOf(share)));
}

/** The total cost. It is marked as an estimate for a subscriber, who does not pay by usage. */
export function total({ costUsd, budget }: View): Span {
  return span(`${dollars(costUsd)}${budget.windows.length > 0 ? ' est.' : ''} `);
}

function gauge(name: string, figures: Gauge | null | undefined): { text: string; share: number }[] {
  if (!figures?.capUsd) return [];
  const { costUsd, capUsd } = figures;
  return [{ text: `${name} ${dollars(costUsd)} of ${dollars(capUsd).replace(/\.00$/, '')}`, share: costUsd / capUsd }];
}

function toneOf(share: number): Tone {
  return share >= 1 ? 'bad' : share >= WARNING_SHARE ? 'warn' : 'dim';
}
