import type { Pane } from '../../terminal/pane.ts';
import type { Wake } from '../engine.ts';
import { boxWith, pasteOf, ruledBox } from '../prompt-box.ts';

/**
 * What is typed in the prompt box. Null if the cursor is not in that box, as at a dialog, where Enter would approve.
 * The screen is read for this alone, to hold back a paste. It never decides an agent's state.
 */
export function draftIn(pane: Pane): string | null {
  const box = ruledBox(pane, /^/);
  // A long draft scrolls, and takes the mark with it.
  if (!box || !(/^[❯>](\s|$)/.test(pane.row(box.top)) || /^─+ ↑ \d+ more/.test(pane.row(box.top - 1)))) return null;
  const { x, y } = pane.cursor();
  const draft = box.rows.join(' ');
  // A placeholder is dim, except for its first letter when the cursor is drawn on that.
  const isPlaceholder =
    x === 2 && y === box.top && [...draft.trim()].length <= 1 && pane.row(y).slice(2).trim() !== box.rows[0];
  return isPlaceholder ? '' : draft;
}

/** Submits a wake's line, unless that would touch a dialog or the operator's draft. */
export function submit(pane: Pane, wake: Wake, keys = (): string => pasteOf(wake)): boolean {
  const box = boxWith(draftIn(pane), pane);
  // An early Esc puts the prompt that it cancels back in the box.
  if (box !== 'taken') pane.write(box === 'ours' ? '\r' : `${keys()}\r`);
  return box !== 'taken';
}
