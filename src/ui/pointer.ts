import type { Mouse, Rect } from '../protocol/panes.ts';
import { contains } from '../terminal/grid.ts';
import { isClick, isDrag, wheelLines } from '../terminal/mouse.ts';
import { focus, move, scrollStage } from './actions/moving.ts';
import { amend, type Ui } from './actions/ui.ts';
import { choicesOf, dialogRoom, dialogShape } from './content/dialogs.ts';
import { listWindow } from './content/lists.ts';
import { firstRow } from './content/panel.ts';
import type { ListName } from './keymap.ts';
import { LISTS } from './keymap.ts';
import { inside, layoutOf, type Tile } from './layout.ts';
import { listOf, selectAgent, selectRow } from './selection.ts';

/** The mouse: a click selects, the wheel scrolls what is under it, and within a terminal it is the supervisor's to handle. */
export class Pointer {
  readonly #ui: Ui;
  /** The agent in whose terminal a button went down. It gets the drag and the release, wherever they happen. */
  #held: string | null = null;

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  handle(mouse: Mouse): void {
    const state = this.#ui.store.getState();
    if (mouse.released || isDrag(mouse)) {
      if (this.#held) this.#ui.panes.input(this.#held, [mouse]);
      if (mouse.released) this.#held = null;
      return;
    }
    const { lists, tiles, stage } = layoutOf(state);
    const name = LISTS.find((name) => lists[name] && contains(lists[name], mouse));
    const tile = tiles.find(({ rect }) => contains(rect, mouse));
    if (state.dialogs.length > 0) this.#onDialog(mouse);
    else if (name) this.#onList(mouse, name, lists[name] ?? stage);
    else if (tile) this.#onTile(mouse, tile);
    else if (contains(stage, mouse)) scrollStage(this.#ui, wheelLines(mouse));
  }

  #onDialog(mouse: Mouse): void {
    const state = this.#ui.store.getState();
    const dialog = state.dialogs.at(-1);
    const rect = dialogShape(state)?.rect;
    if (dialog?.type === 'picker' && rect && isClick(mouse) && contains(inside(rect), mouse)) {
      const first = firstRow(dialog.index, choicesOf(dialog).length, dialogRoom(state, dialog).height);
      amend(this.#ui, 'picker', { index: first + mouse.y - rect.y - 1 });
    } else if (dialog?.type === 'picker' || dialog?.type === 'reader') move(this.#ui, wheelLines(mouse));
  }

  #onList(mouse: Mouse, name: ListName, rect: Rect): void {
    const state = this.#ui.store.getState();
    const { index, items } = listOf(state, name);
    const { first, rowHeight } = listWindow(state, name, rect);
    const wheel = Math.sign(wheelLines(mouse));
    // A stray turn of the wheel must not take the keyboard from an agent.
    if (wheel ? state.typing : !isClick(mouse)) return;
    const row = wheel ? index + wheel : first + Math.floor((mouse.y - rect.y - 1) / rowHeight);
    this.#thaw();
    this.#ui.store.setState({ typing: false });
    focus(this.#ui, name);
    if (items[row] && contains(inside(rect), mouse)) this.#ui.store.setState(selectRow(state, name, row));
  }

  #onTile(mouse: Mouse, { member, rect, live, selected }: Tile): void {
    const { store, panes } = this.#ui;
    const wheel = wheelLines(mouse);
    if (!selected) {
      if (wheel && store.getState().typing) return;
      this.#thaw();
      store.setState((state) => ({ ...selectAgent(state, member.id), typing: state.typing && live }));
    }
    if (!live) scrollStage(this.#ui, wheel);
    if (!live || !contains(inside(rect), mouse)) return;
    // Whoever clicks in a terminal is about to type there, and that must not run as shortcuts.
    if (isClick(mouse) && member.agent.state !== 'stopped')
      store.setState({ typing: true, focus: 'team', following: false });
    // The click that only picks a tile is not the child's: it could land on a dialog's Yes.
    if (!selected && !wheel) return;
    if (!wheel) this.#held = member.id;
    panes.input(member.id, [mouse]);
  }

  #thaw(): void {
    const state = this.#ui.store.getState();
    const agent = listOf(state, 'team').item?.id;
    if (!state.position || !agent) return;
    this.#ui.store.setState({ position: null });
    this.#ui.panes.browse(agent, { type: 'leave' });
  }
}
