import type { Size } from '../protocol/panes.ts';
import { clusters, widthOf } from './glyphs.ts';
import { Grid, SPILL } from './grid.ts';
import { applyCode } from './style.ts';

/** The cells of lines of text that are styled by SGR sequences, as Ink draws them. */
export function parseStyled(text: string, size: Size): Grid {
  const grid = new Grid(size);
  const style = { fg: 0, bg: 0 };
  for (const [y, line] of text.split('\n').slice(0, size.height).entries()) {
    let index = y * size.width;
    const end = index + size.width;
    for (const [position, part] of line.split(/\x1b\[([\d;]*)m/).entries()) {
      if (position % 2 === 1) {
        for (const code of part.split(';')) applyCode(style, Number(code));
        continue;
      }
      for (const cluster of clusters(part)) {
        const width = widthOf(cluster);
        if (index + width > end) break;
        for (let column = 0; column < width; column++) {
          grid.set(index++, column === 0 ? cluster : column === 1 ? SPILL : ' ', style.fg, style.bg);
        }
      }
    }
  }
  return grid;
}
