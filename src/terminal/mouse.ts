import type { Mouse } from '../protocol/panes.ts';

const MODIFIERS = 4 | 8 | 16;
const MOTION = 32;
const WHEEL_UP = 64;
const WHEEL_DOWN = 65;

/** What most terminals scroll for one notch. */
const LINES_PER_NOTCH = 3;

/** Negative is up, and 0 is not the wheel. */
export function wheelLines(mouse: Mouse): number {
  const button = mouse.button & ~MODIFIERS;
  return button === WHEEL_UP ? -LINES_PER_NOTCH : button === WHEEL_DOWN ? LINES_PER_NOTCH : 0;
}

export function isDrag(mouse: Mouse): boolean {
  return (mouse.button & MOTION) !== 0;
}

/** The left button went down. */
export function isClick(mouse: Mouse): boolean {
  return (mouse.button & ~MODIFIERS) === 0 && !mouse.released;
}
