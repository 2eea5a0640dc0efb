import type { ColorDepth, Theme } from '../../protocol/panes.ts';
import { applyCodes, INVERSE, indexedColor, type Rgb, rgbColor } from '../../terminal/style.ts';

/** What the operator's terminal can show, and the colours that it has reported. */
export type Look = { depth: ColorDepth; theme: Theme };

export type Side = 'old' | 'now';

/** `tints` are the backgrounds of a changed line and of its changed words. Null if the background is unknown. */
export type Colors = { syntax: Record<string, number>; tints: Record<Side, { line: number; word: number }> | null };

/** For each kind of token: its scopes, its ANSI colour, and its colours on a dark and on a light background. */
const SYNTAX: [scopes: string, code: number, dark: Rgb, light: Rgb][] = [
  ['keyword doctag template-tag selector-tag', 35, [255, 135, 175], [175, 0, 95]],
  ['string regexp addition link', 33, [215, 215, 135], [0, 95, 135]],
  ['number literal symbol bullet', 36, [175, 175, 255], [95, 0, 215]],
  ['title section name selector-class selector-id', 34, [135, 215, 255], [0, 95, 215]],
  ['type built_in attr attribute variable template-variable meta', 36, [95, 215, 215], [135, 95, 0]],
  ['comment quote', 90, [148, 148, 148], [108, 108, 108]],
];

const HUES: Record<Side, Rgb> = { old: [248, 60, 60], now: [40, 190, 80] };

/** With 256 colours, the nearest colour to a faint tint is a grey, so these are picked by hand. */
const INDEXED = {
  dark: { old: { line: 52, word: 124 }, now: { line: 22, word: 28 } },
  light: { old: { line: 224, word: 217 }, now: { line: 194, word: 157 } },
};

export const SEARCH_MATCH = applyCodes({ fg: INVERSE, bg: 0 }, '33');

export function colorsFor({ depth, theme }: Look): Colors {
  const [red, green, blue] = (theme['11']?.match(/(?<=[:/])[\da-f]+/gi) ?? []).map(
    (hex) => (255 * Number.parseInt(hex, 16)) / (16 ** hex.length - 1),
  );
  const back: Rgb | null =
    depth >= 8 && red !== undefined && green !== undefined && blue !== undefined ? [red, green, blue] : null;
  const isLight = back !== null && 0.3 * back[0] + 0.59 * back[1] + 0.11 * back[2] > 128;
  const syntax = Object.fromEntries(
    SYNTAX.flatMap(([scopes, code, dark, light]) => {
      const color = back ? rgbColor(isLight ? light : dark) : applyCodes({ fg: 0, bg: 0 }, String(code)).fg;
      return scopes.split(' ').map((scope) => [scope, color]);
    }),
  );
  if (!back) return { syntax, tints: null };
  const tint = (side: Side, part: 'line' | 'word'): number => {
    if (depth === 8) return indexedColor(INDEXED[isLight ? 'light' : 'dark'][side][part]);
    const mix = (at: 0 | 1 | 2): number =>
      Math.round(back[at] + (HUES[side][at] - back[at]) * (part === 'line' ? 0.15 : 0.4));
    return rgbColor([mix(0), mix(1), mix(2)]);
  };
  const both = (side: Side): { line: number; word: number } => ({ line: tint(side, 'line'), word: tint(side, 'word') });
  return { syntax, tints: { old: both('old'), now: both('now') } };
}
