// Replaces Ink's ANSI tokenizer, which is slow because it segments each line and compares style lists for each cell.
// This version knows only the dashboard's styles, and splits text into the same clusters as the compositor.
import { clusters, isOneColumnEach } from '../../src/terminal/glyphs.ts';
import { applyCodes, restyle, SGR } from '../../src/terminal/style.ts';

const PLAIN = { fg: 0, bg: 0 };

export function tokenize(line) {
  return line.split(SGR);
}

export function styledCharsFromTokens(parts) {
  const cells = [];
  let styles = PLAIN;
  for (const [position, part] of parts.entries()) {
    if (position % 2 === 1) styles = applyCodes(styles, part);
    else for (const value of isOneColumnEach(part) ? part : clusters(part)) cells.push({ value, styles });
  }
  return cells;
}

export function styledCharsToString(cells) {
  let text = '';
  let pen = PLAIN;
  for (const { value, styles } of cells) {
    // Ink gives an undrawn cell an empty list of styles.
    const style = styles.length === 0 ? PLAIN : styles;
    if (style !== pen) text += restyle(pen, style, 4);
    text += value;
    pen = style;
  }
  return pen === PLAIN ? text : text + restyle(pen, PLAIN, 4);
}
