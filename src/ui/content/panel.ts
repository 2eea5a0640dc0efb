import type { Size } from '../../protocol/panes.ts';
import { clamp, type Line, span } from '../lines.ts';

/** All that a bordered pane shows. A pane is rendered again only when this differs. */
export type PanelContent = {
  /** `keyboard`: an agent has it. */
  border: 'rest' | 'focus' | 'keyboard' | 'warn';
  title: Line;
  /** At the right of the top and of the bottom border. */
  status?: Line;
  foot?: Line;
  lines: Line[];
};

/** The room for text in a pane: its border and a column of padding on each side are taken off. */
export function textArea({ width, height }: Size): Size {
  return { width: Math.max(1, width - 4), height: Math.max(1, height - 2) };
}

export function padded(lines: Line[]): Line[] {
  return lines.map((line) => [span(' '), ...line]);
}

/** The lines in sight at a scroll position, and how many lie beyond them. */
export function scrolled(
  lines: Line[],
  scroll: number,
  height: number,
): { lines: Line[]; above: number; below: number } {
  const above = clamp(scroll, 0, lines.length - height);
  return { lines: lines.slice(above, above + height), above, below: Math.max(0, lines.length - above - height) };
}

/** The first row in sight of a list that keeps its selection near the middle. */
export function firstRow(index: number, count: number, room: number): number {
  return clamp(index - (room >> 1), 0, count - room);
}

export function marker(selected: boolean): Line {
  return [span(selected ? '❯' : ' ', 'key')];
}
