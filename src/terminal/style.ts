import type { ColorDepth } from '../protocol/panes.ts';

// A cell's style is two 32-bit words, packed as in xterm.js so that screens are read without conversion. Each word has
// a colour in its low 24 bits, the colour's kind in the next two, and attributes above.
const COLOR = 0x3ffffff;
const KIND = 0x3000000;
const BASIC = 0x1000000;
const INDEXED = 0x2000000;
const RGB = 0x3000000;

export const INVERSE = 0x4000000;
export const UNDERLINE = 0x10000000;

/** The SGR code and the bit of each attribute. */
const FG_ATTRIBUTES = [
  [1, 0x8000000],
  [4, UNDERLINE],
  [5, 0x20000000],
  [7, INVERSE],
  [8, 0x40000000],
  [9, 1 << 31],
] as const;
const BG_ATTRIBUTES = [
  [2, 0x8000000],
  [3, 0x4000000],
] as const;

export type Style = { fg: number; bg: number };

export function rgbColor([red, green, blue]: Rgb): number {
  return RGB | (red << 16) | (green << 8) | blue;
}

export function indexedColor(index: number): number {
  return INDEXED | index;
}

export function restyle(from: Style, to: Style, depth: ColorDepth): string {
  const reset = (from.fg & ~to.fg & ~COLOR) !== 0 || (from.bg & ~to.bg & ~COLOR) !== 0 || (!to.fg && !to.bg);
  const fg = reset ? 0 : from.fg;
  const bg = reset ? 0 : from.bg;
  let codes = reset ? ';0' : '';
  for (const [code, bit] of FG_ATTRIBUTES) if (to.fg & ~fg & bit) codes += `;${code}`;
  for (const [code, bit] of BG_ATTRIBUTES) if (to.bg & ~bg & bit) codes += `;${code}`;
  if (depth > 1 && (to.fg ^ fg) & COLOR) codes += `;${colorCodes(to.fg, 30, depth)}`;
  if (depth > 1 && (to.bg ^ bg) & COLOR) codes += `;${colorCodes(to.bg, 40, depth)}`;
  return codes && `\x1b[${codes.slice(1)}m`;
}

/** Matches an SGR (text style) escape sequence. `split` with this pattern puts the codes at the odd indexes. */
export const SGR = /\x1b\[([\d;]*)m/;

/** Applies SGR codes to a style. Supports only what the dashboard uses: attributes and the 16 theme colours. */
export function applyCodes(from: Style, codes: string): Style {
  const key = `${from.fg} ${from.bg} ${codes}`;
  let style = applied.get(key);
  if (!style) {
    style = { ...from };
    for (const code of codes.split(';')) applyCode(style, Number(code));
    applied.set(key, style);
  }
  return style;
}

/** A cache for `applyCodes`. The dashboard has about a dozen styles, so it stays small. */
const applied = new Map<string, Style>();

function applyCode(style: Style, code: number): void {
  const ends = (start: number): boolean => code === 0 || code === 20 + Math.max(start, 2);
  for (const [start, bit] of FG_ATTRIBUTES)
    style.fg = code === start ? style.fg | bit : ends(start) ? style.fg & ~bit : style.fg;
  for (const [start, bit] of BG_ATTRIBUTES)
    style.bg = code === start ? style.bg | bit : ends(start) ? style.bg & ~bit : style.bg;
  for (const [word, base] of [
    ['fg', 30],
    ['bg', 40],
  ] as const) {
    const attributes = style[word] & ~COLOR;
    if (code === 0 || code === base + 9) style[word] = attributes;
    else if (code >= base && code < base + 8) style[word] = attributes | BASIC | (code - base);
    else if (code >= base + 60 && code < base + 68) style[word] = attributes | BASIC | (code - base - 52);
  }
}

function colorCodes(word: number, base: number, depth: ColorDepth): string {
  const kind = word & KIND;
  if (kind === 0) return String(base + 9);
  const index = word & 0xff;
  if (kind === BASIC || (kind === INDEXED && index < 16)) return basicCode(index, base);
  if (kind === INDEXED && depth >= 8) return `${base + 8};5;${index}`;
  const rgb: Rgb = kind === RGB ? [(word >> 16) & 0xff, (word >> 8) & 0xff, index] : indexedRgb(index);
  if (depth === 24) return `${base + 8};2;${rgb.join(';')}`;
  return depth === 8 ? `${base + 8};5;${nearestIndexed(rgb)}` : basicCode(nearestBasic(rgb, base === 40), base);
}

export type Rgb = [number, number, number];

function basicCode(index: number, base: number): string {
  return String(index < 8 ? base + index : base + 52 + index);
}

/** In xterm's 256 colours, indexes 16 to 231 are a 6×6×6 RGB cube, and 232 to 255 are greys. */
function indexedRgb(index: number): Rgb {
  const grey = 8 + (index - 232) * 10;
  const level = (weight: number): number => {
    const step = Math.floor((index - 16) / weight) % 6;
    return step && 55 + step * 40;
  };
  return index >= 232 ? [grey, grey, grey] : [level(36), level(6), level(1)];
}

function nearestIndexed(rgb: Rgb): number {
  const step = (value: number): number => (value < 48 ? 0 : Math.max(1, Math.round((value - 55) / 40)));
  const cube = 16 + 36 * step(rgb[0]) + 6 * step(rgb[1]) + step(rgb[2]);
  const grey = 232 + Math.min(23, Math.max(0, Math.round(((rgb[0] + rgb[1] + rgb[2]) / 3 - 8) / 10)));
  const distance = (index: number): number =>
    Math.hypot(...indexedRgb(index).map((value, at) => value - (rgb[at] ?? 0)));
  return distance(grey) < distance(cube) ? grey : cube;
}

/** The nearest of the 16 basic colours, preferring the same hue: a diff's dark red must not become black. */
function nearestBasic(rgb: Rgb, background: boolean): number {
  const high = Math.max(...rgb);
  const low = Math.min(...rgb);
  if (high - low < 32) return high < (background ? 96 : 48) ? 0 : high < 168 ? 8 : high < 232 ? 7 : 15;
  return rgb.reduce((index, value, bit) => (value * 2 > high + low ? index | (1 << bit) : index), 0);
}
