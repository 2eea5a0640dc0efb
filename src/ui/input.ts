import type { Key, Mouse, Rect, TerminalInput } from '../protocol/panes.ts';
import { characterKey, isClick, isDrag, wheelLines } from '../terminal/decoder.ts';
import { contains } from '../terminal/grid.ts';
import { optionFor } from './actions/answering.ts';
import { promptComment } from './actions/commenting.ts';
import { typeKey, typeText } from './actions/editing.ts';
import { focus, move, scrollStage } from './actions/moving.ts';
import { promptGoal } from './actions/prompts.ts';
import { pointInReview } from './actions/review-moving.ts';
import { runAction } from './actions/table.ts';
import { amend, attempt, dismiss, type Ui } from './actions/ui.ts';
import { choicesOf, dialogRoom, dialogShape } from './content/dialogs.ts';
import { bindingsHere } from './content/hints.ts';
import { listWindow } from './content/lists.ts';
import { firstRow } from './content/panel.ts';
import { LISTS, type ListName } from './keymap.ts';
import { inside, layoutOf, type Tile } from './layout.ts';
import { listOf, selectAgent, selectRow } from './selection.ts';
import { contextOf } from './store.ts';

export function inputReader(ui: Ui): (inputs: TerminalInput[]) => void {
  const pointer = new Pointer(ui);
  const waiting: TerminalInput[] = [];
  const isLoading = (): boolean => ui.store.getState().review?.isLoading === true;
  ui.store.subscribe(() => waiting.length > 0 && !isLoading() && setImmediate(() => read([])));
  const read = (fresh: TerminalInput[]): void => {
    const inputs = [...waiting.splice(0), ...fresh];
    let typed: TerminalInput[] = [];
    const flush = (): void => {
      const agent = ui.store.getState().selected.team;
      if (agent && typed.length > 0) ui.panes.input(agent, typed);
      typed = [];
    };
    for (const input of inputs) {
      if (isLoading()) {
        waiting.push(input);
        continue;
      }
      if (input.type !== 'mouse' && ui.store.getState().notice) ui.store.setState({ notice: null });
      const { away } = ui.store.getState();
      if (away?.isShown && (input.type !== 'mouse' || isClick(input)))
        ui.store.setState({ away: { ...away, isShown: false } });
      if (isForAgent(ui, input)) {
        typed.push(input);
        continue;
      }
      flush();
      if (input.type === 'mouse') attempt(ui, () => pointer.handle(input));
      else attempt(ui, () => (input.type === 'key' ? press(ui, input) : paste(ui, input.text)));
    }
    flush();
  };
  return read;
}

/** Whether input goes to the focused agent. A key with no binding goes to the agent, and also exits scrollback. */
function isForAgent(ui: Ui, input: TerminalInput): boolean {
  const state = ui.store.getState();
  if (!state.typing || state.dialogs.length > 0 || input.type === 'mouse') return false;
  if (input.type === 'key' && bindingsHere(state).some(({ keys }) => keys.includes(input.name))) return false;
  if (state.position) ui.store.setState({ position: null });
  return true;
}

function press(ui: Ui, key: Key): Promise<void> | void {
  const state = ui.store.getState();
  const dialog = state.dialogs.at(-1);
  const option = contextOf(state) === 'needs' && optionFor(ui, key.name);
  if (option) return option();
  const binding = bindingsHere(state).find(({ keys }) => keys.includes(key.name));
  if (binding) return runAction(ui, binding.action);
  if (dialog?.type === 'editor') return typeKey(ui, dialog, key.name);
  if (dialog?.type === 'confirm') return dismiss(ui);
  // Over a slow connection, Esc and the next key arrive together and look like Alt with that key.
  if (/^alt\+.$/.test(key.name)) {
    for (const character of key.bytes) attempt(ui, () => press(ui, characterKey(character, false)));
  }
}

/** Pastes into the open editor, or opens the new-goal dialog for it. Pasted text must never trigger shortcuts. */
function paste(ui: Ui, text: string): Promise<void> | void {
  const dialog = ui.store.getState().dialogs.at(-1);
  const opened =
    dialog?.type === 'editor' ? undefined : ui.store.getState().review ? promptComment(ui) : promptGoal(ui);
  const editor = ui.store.getState().dialogs.at(-1);
  if (editor?.type === 'editor') typeText(ui, editor, text);
  return opened;
}

/** Handles the mouse: a click selects, the wheel scrolls, and events inside a terminal go to the supervisor. */
class Pointer {
  readonly #ui: Ui;
  /** The agent in whose terminal a button was pressed. It also gets the drag and the release, wherever they happen. */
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
    else if (state.review) attempt(this.#ui, () => pointInReview(this.#ui, mouse));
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
    // Ignore the wheel while the operator types to an agent, or a stray scroll would move the focus.
    if (wheel ? state.typing : !isClick(mouse)) return;
    const row = wheel ? index + wheel : first + Math.floor((mouse.y - rect.y - 1) / rowHeight);
    this.#leaveScrollback();
    this.#ui.store.setState({ typing: false });
    focus(this.#ui, name);
    if (items[row] && contains(inside(rect), mouse)) this.#ui.store.setState(selectRow(state, name, row));
  }

  #onTile(mouse: Mouse, { member, rect, live, selected }: Tile): void {
    const { store, panes } = this.#ui;
    const wheel = wheelLines(mouse);
    if (!selected) {
      if (wheel && store.getState().typing) return;
      this.#leaveScrollback();
      store.setState((state) => ({ ...selectAgent(state, member.id), typing: state.typing && live }));
    }
    if (!live) scrollStage(this.#ui, wheel);
    if (!live || !contains(inside(rect), mouse)) return;
    // Give the keyboard to a clicked terminal, so that what the operator types next does not run as shortcuts.
    if (isClick(mouse) && member.agent.state !== 'stopped')
      store.setState({ typing: true, focus: 'team', following: false });
    // Do not send the agent the click that selects its terminal: the click could hit Yes in a dialog there.
    if (!selected && !wheel) return;
    if (!wheel) this.#held = member.id;
    panes.input(member.id, [mouse]);
  }

  #leaveScrollback(): void {
    const state = this.#ui.store.getState();
    const agent = listOf(state, 'team').item?.id;
    if (!state.position || !agent) return;
    this.#ui.store.setState({ position: null });
    this.#ui.panes.browse(agent, { type: 'leave' });
  }
}
