import type { Point, Rect } from '../../protocol/panes.ts';
import { widthOf } from '../../terminal/glyphs.ts';
import { layOut } from '../draft.ts';
import { keyOf } from '../keymap.ts';
import { layoutOf } from '../layout.ts';
import { column, dotted, type Line, paragraphs, span, textOf, wrapAll } from '../lines.ts';
import { matches } from '../selection.ts';
import type { Choice, Confirm, Dialog, Editor, Picker, Reader, UiState } from '../store.ts';
import { firstRow, marker, type PanelContent, padded, scrolled, textArea } from './panel.ts';

/** The widths of dialogs. Prose is hard to read beyond about 90 columns, but a diff or a trace needs more. */
const WIDTHS = { editor: 92, confirm: 64, reader: 140, picker: 140 };
/** If fewer columns than this would be left beside a dialog, it takes the full width. */
const MARGINS = 12;
const MAX_SUGGESTIONS = 8;
const SHORTEST_DRAFT = 3;
const TALLEST_DRAFT = 16;

type DialogShape = { rect: Rect; content: PanelContent; caret: Point | null };

export function dialogShape(state: UiState): DialogShape | null {
  const dialog = state.dialogs.at(-1);
  if (!dialog) return null;
  const { body } = layoutOf(state);
  const room = dialogRoom(state, dialog);
  const { caret, ...shown } = fill(state, dialog, room);
  const height = Math.min(shown.lines.length, room.height) + 2;
  const width = Math.min(room.width + 4, body.width);
  // An editor's top edge stays in place as the editor grows. In a review, it goes beneath the code.
  const spare = body.height - height;
  const above = dialog.type !== 'editor' ? spare >> 1 : state.review ? spare : Math.min(body.height >> 2, spare);
  const rect = { x: (body.width - width) >> 1, y: body.y + Math.max(0, above), width, height };
  const title = [
    span(
      ` ${dialog.type === 'editor' ? dialog.prompt.title : dialog.title} `,
      dialog.type === 'confirm' ? 'alert' : 'focus',
    ),
  ];
  return {
    rect,
    content: { border: dialog.type === 'confirm' ? 'warn' : 'focus', title, ...shown },
    caret: caret ? { x: rect.x + 2 + caret.x, y: rect.y + 1 + caret.y } : null,
  };
}

export function dialogRoom(state: UiState, dialog: Dialog): { width: number; height: number } {
  const { body } = layoutOf(state);
  if (state.review && dialog.type === 'editor')
    return textArea({ ...body, height: Math.max(6, Math.floor(body.height * 0.4)) });
  const short = dialog.type === 'reader' && dialog.document.every((line) => textOf(line).length <= WIDTHS.editor - 4);
  const wanted = WIDTHS[short ? 'editor' : dialog.type];
  return textArea({ width: body.width - wanted < MARGINS ? body.width : wanted, height: body.height });
}

export function choicesOf({ choices, filter }: Picker): Choice[] {
  return filter ? choices.filter((choice) => matches(choice.words ?? textOf(choice.line), filter)) : choices;
}

type Room = ReturnType<typeof dialogRoom>;
type Filling = Pick<PanelContent, 'lines' | 'foot' | 'status'> & { caret?: Point };

function fill(state: UiState, dialog: Dialog, room: Room): Filling {
  if (dialog.type === 'editor') return fillEditor(dialog, room);
  if (dialog.type === 'confirm') return fillConfirm(state, dialog, room);
  return dialog.type === 'reader' ? fillReader(dialog, room) : fillPicker(dialog, room);
}

function fillEditor(editor: Editor, { width, height }: Room): Filling {
  const { prompt, draft, completing, refusal } = editor;
  const suggestions = completing?.suggestions ?? prompt.suggest?.(draft.text, false) ?? [];
  const from = firstRow(completing?.index ?? 0, suggestions.length, MAX_SUGGESTIONS);
  const labelWidth = Math.max(0, ...suggestions.map(({ label }) => widthOf(label))) + 2;
  const offered = suggestions
    .map(({ label, note }, index) => [
      ...column(label, Math.min(labelWidth, width >> 1), index === completing?.index ? 'focus' : 'accent'),
      span(` ${note}`, 'dim'),
    ])
    .slice(from, from + MAX_SUGGESTIONS);
  const refused = wrapAll(refusal ? paragraphs(refusal, 'bad') : [], width);
  const footnotes = prompt.footnotes?.(editor) ?? [];
  const wrapped = wrapAll(footnotes, width);
  // On a small screen a footnote gets one row, so that the draft and the later footnotes stay in view.
  const isRoomy = footnotes.length === 1 || SHORTEST_DRAFT + 1 + refused.length + wrapped.length <= height;
  const extra = [...refused, ...(isRoomy ? wrapped : footnotes), ...offered];
  const below = (extra.length > 0 ? [[span('─'.repeat(width), 'dim')], ...extra] : []).slice(0, height - 1);

  const { rows, caret } = layOut(draft, width);
  const room = Math.min(height - below.length, TALLEST_DRAFT);
  const first = firstRow(caret.y, rows.length, room);
  const text: Line[] = draft.text
    ? rows.slice(first, first + room).map((row) => [span(row.text)])
    : [[span(prompt.placeholder, 'dim')]];
  while (prompt.footnotes && text.length < Math.min(SHORTEST_DRAFT, room)) text.push([]);
  return {
    lines: padded([...text, ...below]),
    foot: dotted(
      rows.length > room && span(`line ${caret.y + 1} of ${rows.length}`, 'dim'),
      suggestions.length > MAX_SUGGESTIONS && span(`${suggestions.length} matches`, 'dim'),
    ),
    caret: { x: caret.x, y: caret.y - first },
  };
}

function fillConfirm({ keymap }: UiState, { text }: Confirm, { width }: Room): Filling {
  const keys = [
    span(` ${keyOf(keymap, 'yes')} `, 'focus'),
    span(' yes   '),
    span(` ${keyOf(keymap, 'no')} `, 'focus'),
    span(' no'),
  ];
  return { lines: padded([[], ...wrapAll(paragraphs(text), width), [], keys]) };
}

function fillReader({ document, scroll, match }: Reader, { width, height }: Room): Filling {
  const all = wrapAll(document, width);
  const { lines, above } = scrolled(all, scroll, height);
  return {
    lines: lines.map((line, index) => [...marker(above + index === match), ...line]),
    foot: dotted(all.length > height && span(`${above + 1}-${above + lines.length} of ${all.length}`, 'dim')),
  };
}

function fillPicker(picker: Picker, { width, height }: Room): Filling {
  const choices = choicesOf(picker);
  const first = firstRow(picker.index, choices.length, height);
  const lines = choices
    .slice(first, first + height)
    .map(({ line }, row) => [...marker(first + row === picker.index), ...line]);
  return {
    lines:
      lines.length > 0
        ? lines
        : padded(wrapAll(paragraphs(picker.filter ? 'Nothing matches.' : picker.empty, 'dim'), width)),
    status: dotted(picker.filter && span(`/${picker.filter}`, 'warn')),
    foot: dotted(choices.length > height && span(`${picker.index + 1} of ${choices.length}`, 'dim')),
  };
}
