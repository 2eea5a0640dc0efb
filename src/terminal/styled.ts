import type { Size } from '../protocol/panes.ts';
import { clusters, isOneColumnEach, widthOf } from './glyphs.ts';
import { Grid, SPILL } from './grid.ts';
import { applyCodes, SGR } from './style.ts';

/** The cells of lines of text that are styled by SGR sequences, as Ink draws them. */
export function parseStyled(text: string, size: Size): Grid {
  const grid = new Grid(size);
  let style = { fg: 0, bg: 0 };
  for (const [y, line] of text.split('\n').slice(0, size.height).entries()) {
    let index = y * size.width;
    const end = index + size.width;
    for (const [position, part] of line.split(SGR).entries()) {
      if (position % 2 === 1) {
        style = applyCodes(style, part);
        continue;
      }
      const narrow = isOneColumnEach(part);
      for (const cluster of narrow ? part : clusters(part)) {
        const width = narrow ? 1 : widthOf(cluster);
        if (index + width > end) break;
        for (let column = 0; column < width; column++) {
          grid.set(index++, column === 0 ? cluster : column === 1 ? SPILL : ' ', style.fg, style.bg);
        }
      }
    }
  }
  return grid;
}
