import { usualMode } from '../../protocol/routing.ts';
import { countWorking, type TaskView, type View } from '../../protocol/view.ts';
import { keyOf } from '../keymap.ts';
import { dotted, type Line, lineWidth, type Span, span, spread, type Tone, wrap } from '../lines.ts';
import { needsOf } from '../selection.ts';
import type { UiState } from '../store.ts';
import { allowances, total } from './spending.ts';

/** A long project name gives way to the budgets. */
const NAME_WIDTH = 16;

/** The mode is the selected goal's, or else that of the next. */
export function titleLine(view: View, width: number, goal?: TaskView): Line {
  const working = countWorking(view.agents);
  const needs = needsOf(view).length;
  const name = [span(' '), ...dotted(span('nexus', 'key'), span(view.project.name, 'strong'))];
  const usual = [
    span(goal?.mode ? `${goal.id} ${goal.mode}` : (view.mode ?? usualMode(true)), 'dim'),
    span(`${working} working`, working > 0 ? 'accent' : 'dim'),
  ];
  const totals = (extra: Span[]): Line =>
    dotted(...usual, needs > 0 && span(` ${needs} needs you `, 'alert'), ...extra, total(view));
  const extra = allowances(view, goal);
  while (extra.length > 0 && lineWidth(totals(extra)) >= width - Math.min(lineWidth(name), NAME_WIDTH)) {
    // The mode gives way to the one figure that is nearly used up.
    if (extra.length === 1 && extra[0]?.tone !== 'dim' && usual.length > 1) usual.shift();
    else extra.pop();
  }
  return spread(name, totals(extra), width);
}

/** What must stay in sight whatever has the focus. Each is wrapped, never cut. */
export function barLines({ banner, view, connected, keymap, size }: UiState): Line[] {
  const bar = (text: string | null, tone: Tone): Line[] =>
    text
      ? wrap([span(text, tone)], size.width - 2).map((line) =>
          spread([span(' ', tone), ...line], [], size.width, span(' ', tone)),
        )
      : [];
  const down = `The supervisor is not running. This reconnects when it is back; ${keyOf(keymap, 'up')} starts it.`;
  return [
    ...(banner?.split('\n') ?? []).flatMap((line) => bar(line, 'banner')),
    ...bar(connected ? view.fault : down, 'alarm'),
  ];
}
