import type { Size } from '../../protocol/panes.ts';
import { clamp, type Line, span } from '../lines.ts';

/** Everything that a bordered pane shows. A pane is rendered again only when this changes. */
export type PanelContent = {
  /** `keyboard` marks the pane of the agent that receives keys. */
  border: 'rest' | 'focus' | 'keyboard' | 'warn';
  title: Line;
  /** `status` is shown at the right of the top border, and `foot` at the right of the bottom border. */
  status?: Line;
  foot?: Line;
  lines: Line[];
};

export function textArea({ width, height }: Size): Size {
  return { width: Math.max(1, width - 4), height: Math.max(1, height - 2) };
}

export function padded(lines: Line[]): Line[] {
  return lines.map((line) => [span(' '), ...line]);
}

export function scrolled(
  lines: Line[],
  scroll: number,
  height: number,
): { lines: Line[]; above: number; below: number } {
  const above = clamp(scroll, 0, lines.length - height);
  return { lines: lines.slice(above, above + height), above, below: Math.max(0, lines.length - above - height) };
}

/** The first visible row of a list, chosen to keep the selected row near the middle. */
export function firstRow(index: number, count: number, room: number): number {
  return clamp(index - (room >> 1), 0, count - room);
}

export function marker(selected: boolean): Line {
  return [span(selected ? '❯' : ' ', 'key')];
}
