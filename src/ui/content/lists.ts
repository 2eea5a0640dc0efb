import type { Size } from '../../protocol/panes.ts';
import type { ListName } from '../keymap.ts';
import { keyOf, LISTS } from '../keymap.ts';
import { clamp, clip, dotted, span, wrap } from '../lines.ts';
import { listOf } from '../selection.ts';
import { contextOf, type UiState } from '../store.ts';
import { firstRow, marker, type PanelContent, padded, textArea } from './panel.ts';
import { LOOKS } from './rows.ts';

export function listContent<Name extends ListName>(state: UiState, name: Name, size: Size): PanelContent {
  const look = LOOKS[name];
  const { items, index } = listOf(state, name);
  const { width } = textArea(size);
  const { first, count, rowHeight } = listWindow(state, name, size);
  const focused = contextOf(state) === name;
  const filter = state.filters[name];
  const lines = items.slice(first, first + count).flatMap((item, row) => {
    const selected = first + row === index && (state.focus === name || name === 'team');
    const { short, long } = look.draw(item, width, items, selected ? 'key' : 'plain');
    return Array.from({ length: rowHeight }, (_, part) => (rowHeight > 1 && long ? (long[part] ?? []) : short)).map(
      (line, part) => [...marker(selected && part === 0), ...clip(line, width)],
    );
  });
  const empty = filter
    ? `Nothing matches. ${keyOf(state.keymap, 'back')} clears the filter.`
    : look.empty(state.keymap);
  const waiting = name === 'needs' && items.length > 0;
  return {
    border: focused ? 'focus' : waiting ? 'warn' : 'rest',
    title: [span(` ${LISTS.indexOf(name) + 1} ${look.title} `, focused ? 'focus' : waiting ? 'alert' : 'strong')],
    status: dotted(filter && span(`/${filter}`, 'warn')),
    foot: dotted(
      items.length > count &&
        (focused || first + count < items.length || name === 'team') &&
        span(`${index + 1} of ${items.length}`, 'dim'),
    ),
    lines: items.length > 0 ? lines : padded(wrap([span(empty, 'dim')], width)),
  };
}

/** Which rows are in sight, and how many lines each has. */
export function listWindow(
  state: UiState,
  name: ListName,
  size: Size,
): { first: number; count: number; rowHeight: number } {
  const { items, index } = listOf(state, name);
  const { height } = textArea(size);
  const share = Math.floor(height / Math.max(1, items.length));
  // The oracle's answer matters more than how many are in sight.
  const most = { team: 2, needs: 2, syscalls: 1, trust: 2, oracle: height }[name];
  const rowHeight = clamp(share, name === 'oracle' ? Math.min(height, 3) : 1, most);
  const count = Math.floor(height / rowHeight);
  return { first: firstRow(index, items.length, count), count, rowHeight };
}
