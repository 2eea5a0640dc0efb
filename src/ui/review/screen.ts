// Draws the review screen. It writes cells directly: Ink takes several frames to lay out a page of coloured code.
import type { Point, Rect } from '../../protocol/panes.ts';
import { type ChangedFile, statusOf } from '../../protocol/review.ts';
import { widthOf } from '../../terminal/glyphs.ts';
import { Grid } from '../../terminal/grid.ts';
import { dialogShape } from '../content/dialogs.ts';
import { firstRow } from '../content/panel.ts';
import { keyOf } from '../keymap.ts';
import { layoutOf } from '../layout.ts';
import { clamp, dotted, type Line, lineWidth, span, spread } from '../lines.ts';
import type { UiState } from '../store.ts';
import { type Drawing, linesOfRow, type Run, runsOf } from './cells.ts';
import { colorsFor } from './colors.ts';
import { countsOf, pathText, statusMark } from './overview.ts';
import { areasOf, fileOf, isSplit, notesOn, OVERVIEW, type Review, rowsOf, viewedKey } from './review.ts';

/** How many rows stay in view beyond the cursor. */
const SCROLL_MARGIN = 3;

export function drawReview(state: UiState, review: Review): Grid {
  const { body } = layoutOf(state);
  const { list, diff } = areasOf(state);
  const grid = new Grid(body);
  const write = ({ x, y }: Point, runs: Run[]): unknown =>
    runs.reduce((at, run) => grid.write({ x: at, y }, run.text, run), x);
  for (const [y, line] of list ? listLines(state, review, list).entries() : [])
    write({ x: 0, y }, runsOf([...line, span('│', 'dim')]));
  const { cursor, anchor, index } = review;
  const shown = rowsInView(state, review);
  write({ x: diff.x, y: 0 }, runsOf(titleLine(state, review, diff.width, shown.at(-1)?.row ?? 0)));
  for (const [y, { row, runs }] of shown.entries()) {
    const isSelected = row >= Math.min(cursor, anchor ?? cursor) && row <= Math.max(cursor, anchor ?? cursor);
    const mark =
      index !== OVERVIEW && isSelected
        ? span(row === cursor && shown[y - 1]?.row !== row ? '❯' : ' ', 'focus')
        : span(' ');
    write({ x: diff.x, y: y + 1 }, [...runsOf([mark]), ...runs]);
  }
  return grid;
}

/** The lines for rows. A comment's box takes the last of them, so that it covers no code. */
export function roomForRows(state: UiState): number {
  const dialog = state.dialogs.at(-1);
  const box = dialog?.type === 'editor' ? (dialogShape(state)?.rect.height ?? 0) : 0;
  return Math.max(1, areasOf(state).diff.height - 1 - box);
}

function drawingOf(state: UiState, review: Review): Drawing {
  const width = areasOf(state).diff.width - 1;
  const more = `… ${keyOf(state.keymap, 'expand')} shows all`;
  return {
    text: review.text,
    width,
    isSplit: isSplit(state, review),
    colors: colorsFor(state.look),
    search: state.search,
    more,
  };
}

/** The first row on the screen: the one nearest to `review.top` that keeps the cursor in view. */
export function topOf(state: UiState, review: Review): number {
  const rows = rowsOf(state, review);
  const room = roomForRows(state);
  if (review.index === OVERVIEW) return clamp(review.top, 0, rows.length - room);
  const drawing = drawingOf(state, review);
  const cursor = Math.min(review.cursor, rows.length - 1);
  const margin = Math.min(SCROLL_MARGIN, room >> 2);
  const highest = Math.min(review.top, Math.max(0, cursor - margin));
  let [top, used] = [Math.min(cursor + margin, rows.length - 1) + 1, 0];
  for (let row = rows[top - 1]; row && top > highest; row = rows[top - 1]) {
    used += linesOfRow(row, drawing).length;
    if (used > room) break;
    top--;
  }
  return Math.max(0, Math.min(top, cursor));
}

/** Each line of the screen, with the row that it belongs to. */
export function rowsInView(state: UiState, review: Review): { row: number; runs: Run[] }[] {
  const [top, room, drawing] = [topOf(state, review), roomForRows(state), drawingOf(state, review)];
  const lines: ReturnType<typeof rowsInView> = [];
  for (const [offset, row] of rowsOf(state, review)
    .slice(top, top + room)
    .entries())
    if (lines.length < room) lines.push(...linesOfRow(row, drawing).map((runs) => ({ row: top + offset, runs })));
  return lines.slice(0, room);
}

function titleLine(state: UiState, review: Review, width: number, lastRow: number): Line {
  const { changes, index } = review;
  const file = fileOf(review);
  const taskState = state.view.tasks.find(({ id }) => id === changes.id)?.state ?? 'done';
  const { length } = rowsOf(state, review);
  const facts = dotted(
    taskState !== 'done' && span(taskState, 'warn'),
    changes.sinceReview && span('since your review', 'warn'),
    file && state.viewed.has(viewedKey(changes, file)) && span('✓ viewed', 'good'),
    file && span(`${index + 1} of ${changes.files.length}`, 'dim'),
    lastRow < length - 1 && span(`${Math.floor((100 * (lastRow + 1)) / length)}% ↓`, 'dim'),
  );
  const end = facts.length > 0 ? [span(' '), ...facts, span(' ─', 'dim')] : [];
  const counts = file ? [span(' '), ...countsOf(file), span(' ')] : [span(' ')];
  const name = file ? pathEnd(pathText(file), width - lineWidth([...end, ...counts]) - 4) : `Review of ${changes.id}`;
  return spread([span('─', 'dim'), span(` ${name} `, 'focus'), ...counts], end, width, span('─', 'dim'));
}

/** Cuts the start off a path, since its end says most. */
function pathEnd(path: string, width: number): string {
  if (widthOf(path) <= width) return path;
  const kept = [...path].slice(-Math.max(1, width - 1));
  while (kept.length > 1 && widthOf(kept.join('')) >= width) kept.shift();
  return `…${kept.join('')}`;
}

/** The index of the file on the list's first line. The list starts with the overview. */
export function firstListed({ changes, index }: Review, { height }: Rect): number {
  return firstRow(index + 1, changes.files.length + 1, height - 1) - 1;
}

function listLines(state: UiState, review: Review, area: Rect): Line[] {
  const { changes } = review;
  const width = area.width - 1;
  const viewed =
    state.viewed.size > 0 ? changes.files.filter((file) => state.viewed.has(viewedKey(changes, file))).length : 0;
  const title = spread(
    [span('─', 'dim'), span(' Files ', 'strong')],
    [span(` ${viewed} of ${changes.files.length} viewed ─`, 'dim')],
    width,
    span('─', 'dim'),
  );
  const first = firstListed(review, area);
  const lines = Array.from({ length: area.height - 1 }, (_, offset): Line => {
    const index = first + offset;
    const file = changes.files[index];
    const tone = index === review.index ? 'focus' : 'plain';
    if (file) return fileLine(state, review, file, width, index === review.index);
    return spread(index === OVERVIEW ? [span('   '), span('Overview', tone)] : [], [], width);
  });
  return [title, ...lines];
}

export function fileLine(
  { viewed }: UiState,
  { changes }: Review,
  file: ChangedFile,
  width: number,
  isCurrent = false,
): Line {
  const isViewed = viewed.has(viewedKey(changes, file));
  const { length } = notesOn(changes, file);
  const end = [...(length > 0 ? [span(`●${length} `, 'warn')] : []), ...countsOf(file), span(' ')];
  const isQuiet = isViewed || file.folded || statusOf(file) === ' ';
  const name = span(
    pathEnd(pathText({ path: file.path }), width - lineWidth(end) - 4),
    isCurrent ? 'focus' : isQuiet ? 'dim' : 'plain',
  );
  return spread([span(isViewed ? '✓' : ' ', 'good'), statusMark(file), name], end, width);
}
