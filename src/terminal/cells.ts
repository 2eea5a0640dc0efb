import type { IBuffer, IBufferCell } from '@xterm/headless';
import { type Grid, SPILL } from './grid.ts';
import { UNDERLINE } from './style.ts';

/** xterm.js offers a cell's style bit by bit. These two fields hold all of it. */
type PackedCell = IBufferCell & { fg: number; bg: number };

/** The colour, italic and dim. The rest of the word is xterm.js's own bookkeeping. */
const BG_STYLE = 0xfffffff;

const EMOJI_FORM = '\ufe0f';
const JOINER = '\u200d';
const FIRST_PICTOGRAPH = 0x1f300;
const LAST_PICTOGRAPH = 0x1faff;

/** Fills `grid` with a buffer's lines from `top` on, cut or padded to its width. `rows` picks some of its rows. */
export function readCells(buffer: IBuffer, columns: number, top: number, grid: Grid, rows = grid.rows()): void {
  const cell = buffer.getNullCell() as PackedCell;
  for (const y of rows) {
    const line = top + y < buffer.length ? buffer.getLine(top + y) : undefined;
    const width = line ? Math.min(columns, grid.width, line.length) : 0;
    const start = y * grid.width;
    let x = 0;
    while (line && x < width) {
      line.getCell(x, cell);
      const fg = cell.isUnderline() ? cell.fg | UNDERLINE : cell.fg;
      const bg = cell.bg & BG_STYLE;
      let text = cell.getChars() || ' ';
      let wide = cell.getWidth() === 2;
      if (text.length > 1) {
        // Terminals draw joined emoji in two columns or in four. Apart, they take what this screen gave them.
        text = text.replaceAll(JOINER, '') || ' ';
        if (!wide && mayBeWide(text)) {
          wide =
            x + 1 < width &&
            !line
              .getCell(x + 1, cell)
              ?.getChars()
              .trim();
          if (!wide) text = narrowForm(text, x + 1 < width);
        }
      }
      if (wide && x + 1 === width) grid.set(start + x++, ' ', fg, bg);
      else {
        grid.set(start + x++, text, fg, bg);
        if (wide) grid.set(start + x++, SPILL, fg, bg);
      }
    }
    for (; x < grid.width; x++) grid.set(start + x, ' ', 0, 0);
  }
}

/** Emoji that have one column on this screen and two on most terminals. They get a second one where it is free. */
function mayBeWide(text: string): boolean {
  const code = text.codePointAt(0) ?? 0;
  return text.includes(EMOJI_FORM) || (code >= FIRST_PICTOGRAPH && code <= LAST_PICTOGRAPH);
}

/** At the edge of a pane, a pictograph could spill onto the border. */
function narrowForm(text: string, inside: boolean): string {
  const bare = text.replaceAll(EMOJI_FORM, '') || ' ';
  return inside || !mayBeWide(bare) ? bare : ' ';
}
