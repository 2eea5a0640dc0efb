import type { Browse } from '../../protocol/panes.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { choicesOf, dialogRoom } from '../content/dialogs.ts';
import { LOOKS, listWindow } from '../content/lists.ts';
import { stageScroll } from '../content/stage.ts';
import type { ListName } from '../keymap.ts';
import { LISTS } from '../keymap.ts';
import { inside, layoutOf } from '../layout.ts';
import { clamp, textOf, wrapAll } from '../lines.ts';
import { listOf, selectRow } from '../selection.ts';
import { cancel, openEditor } from './editing.ts';
import { closeReview, updateReview } from './review.ts';
import { findInReview, moveInReview, pageInReview } from './review-moving.ts';
import { amend, attempt, dismiss, type Ui } from './ui.ts';

/** A scroll distance that always reaches the top or the bottom. */
export const ALL_THE_WAY = 2 ** 30;

export function move(ui: Ui, rows: number): void {
  const state = ui.store.getState();
  const dialog = state.dialogs.at(-1);
  if (state.review && !dialog) attempt(ui, () => moveInReview(ui, rows));
  else if (dialog?.type === 'reader') {
    const { width, height } = dialogRoom(state, dialog);
    const last = wrapAll(dialog.document, width).length - height;
    amend(ui, 'reader', { scroll: clamp(Math.min(dialog.scroll, last) + rows, 0, last) });
  } else if (dialog?.type === 'picker')
    amend(ui, 'picker', { index: clamp(dialog.index + rows, 0, choicesOf(dialog).length - 1) });
  else if (state.position) browse(ui, { type: 'move', lines: rows });
  else if (!dialog) ui.store.setState(selectRow(state, state.focus, listOf(state, state.focus).index + rows));
}

/** Scrolls by a page. In the "Team" and "Needs you" lists, scrolls the main area instead. */
export function page(ui: Ui, direction: 1 | -1): void {
  const state = ui.store.getState();
  const dialog = state.dialogs.at(-1);
  const { lists, tiles, stage } = layoutOf(state);
  const terminal = state.focus === 'team' && tiles.find(({ selected, live }) => selected && live);
  const text = ['team', 'needs', 'feed'].includes(state.focus) && stageScroll(state);
  const most = (rows: number): number => direction * Math.max(1, rows - 1);
  if (dialog) move(ui, most(dialogRoom(state, dialog).height));
  else if (state.review) attempt(ui, () => pageInReview(ui, direction));
  else if (terminal) {
    if (state.position || direction < 0) browse(ui, { type: 'move', lines: most(inside(terminal.rect).height) });
  } else if (text) scrollStage(ui, most(text.room));
  else move(ui, most(listWindow(state, state.focus, lists[state.focus] ?? stage).count));
}

export function scrollStage(ui: Ui, rows: number): void {
  const text = stageScroll(ui.store.getState());
  if (text) ui.store.setState({ scroll: text.above + clamp(rows, -text.above, text.below) });
}

/** Sends a scrollback command. Updates the UI state without waiting, so that the next key sees the new mode. */
export function browse(ui: Ui, step: Browse): void {
  const state = ui.store.getState();
  const { item } = listOf(state, 'team');
  if (!item || !state.screens.includes(item.id)) throw new Refusal('no-screen', 'Select an agent that has a terminal.');
  const ends = step.type === 'leave' || step.type === 'copy';
  ui.store.setState({ position: ends ? null : (state.position ?? { line: 0, lines: 0 }) });
  ui.panes.browse(item.id, step);
}

export function focus(ui: Ui, name: ListName): void {
  if (ui.store.getState().focus !== name) ui.store.setState({ focus: name, scroll: 0, slidAt: 0 });
}

export function cycleFocus(ui: Ui, step: 1 | -1): void {
  focus(ui, LISTS.at((LISTS.indexOf(ui.store.getState().focus) + step) % LISTS.length) ?? 'team');
}

export function turnPage(ui: Ui, step: 1 | -1): void {
  const state = ui.store.getState();
  const { number, count, size } = layoutOf(state).page;
  const { items, item } = listOf(state, 'team');
  const first = items.filter((member) => member === item || member.agent.state !== 'stopped')[
    ((number + step + count) % count) * size
  ];
  if (first && count > 1) ui.store.setState(selectRow(state, 'team', items.indexOf(first)));
}

export function back(ui: Ui): void {
  const { dialogs, position, filters, focus: list, zoom, review } = ui.store.getState();
  const dialog = dialogs.at(-1);
  if (dialog?.type === 'editor') cancel(ui, dialog);
  else if (dialog) dismiss(ui);
  else if (review && review.anchor !== null) updateReview(ui, { anchor: null });
  else if (review) closeReview(ui);
  else if (position) browse(ui, { type: 'leave' });
  else if (filters[list]) ui.store.setState({ filters: { ...filters, [list]: '' } });
  else if (zoom) ui.store.setState({ zoom: false });
  else focus(ui, 'team');
}

export function promptSearch(ui: Ui): void {
  const { dialogs, position, focus: list, filters, review } = ui.store.getState();
  const dialog = dialogs.at(-1);
  if (dialog?.type === 'reader' || (!dialog && (position || review))) {
    const submit = (text: string): void => {
      if (text) ui.store.setState({ search: text });
      findMatch(ui, 1);
    };
    openEditor(ui, { title: 'Search', placeholder: 'Text to find', submit: ({ draft }) => submit(draft.text) });
    return;
  }
  const picker = dialog?.type === 'picker' ? dialog : null;
  const onChange = (filter: string): void => {
    if (picker) amend(ui, 'picker', { filter, index: 0 });
    else ui.store.setState(({ filters }) => ({ filters: { ...filters, [list]: filter } }));
  };
  const title = picker ? 'Filter' : `Filter ${LOOKS[list].title}`;
  const placeholder = 'Words that a row must have';
  openEditor(
    ui,
    { title, placeholder, onChange, submit: ({ draft }) => onChange(draft.text) },
    picker?.filter ?? filters[list],
  );
}

/** Goes to the next match. A terminal is searched upward from its newest line, and a text downward. */
export function findMatch(ui: Ui, direction: 1 | -1): void {
  const state = ui.store.getState();
  const dialog = state.dialogs.at(-1);
  if (!state.search) return;
  if (dialog?.type !== 'reader') {
    if (state.review) attempt(ui, () => findInReview(ui, direction));
    else browse(ui, { type: 'search', text: state.search, backward: direction === 1 });
    return;
  }
  const { width, height } = dialogRoom(state, dialog);
  const wanted = state.search.toLowerCase();
  const found = wrapAll(dialog.document, width).flatMap((line, index) =>
    textOf(line).toLowerCase().includes(wanted) ? [index] : [],
  );
  const match =
    direction === 1
      ? (found.find((index) => index > dialog.match) ?? found[0])
      : (found.findLast((index) => index < dialog.match) ?? found.at(-1));
  if (match === undefined) throw new Refusal('no-match', `No match for ${state.search}`);
  amend(ui, 'reader', { match, scroll: Math.max(0, match - (height >> 1)) });
}
