import stringWidth from 'string-width';

/** Matches a grapheme cluster: a flag, or a character with its marks, skin tone and joined emoji. */
const CLUSTER = /\p{RI}\p{RI}|.(?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{Extended_Pictographic})*/gsu;

/** Matches characters that terminals draw at different widths, or not at all. */
const UNSTEADY = /\u200d.*|[\p{Emoji_Modifier}\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gsu;

/** Matches one-column text: Latin, Greek, Cyrillic, punctuation, box drawing and the dashboard's symbols. */
const SIMPLE = /^[ -~\xa1-\xac\xaf-\u024f\u0370-\u0482\u2010-\u2027\u2500-\u259f\u2800-\u28ff→↓↑≥■▸○●✉✓✗❯]*$/;
const TAB = '    ';

/** A fast test that each character takes one column. If it returns false, the text must be measured. */
export function isOneColumnEach(text: string): boolean {
  return SIMPLE.test(text);
}

export function clusters(text: string): string[] {
  return text.match(CLUSTER) ?? [];
}

/** Converts a grapheme cluster to a form that has the same width on every terminal. */
export function glyph(cluster: string): string {
  if (SIMPLE.test(cluster)) return cluster;
  if (cluster === '\t') return TAB;
  const steady = cluster.replace(UNSTEADY, '');
  return stringWidth(steady) === 0 ? '' : steady;
}

export function widthOf(text: string): number {
  if (SIMPLE.test(text)) return text.length;
  return clusters(text).reduce((width, cluster) => width + (SIMPLE.test(cluster) ? 1 : stringWidth(glyph(cluster))), 0);
}
