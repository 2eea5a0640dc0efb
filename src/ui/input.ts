import type { Key, TerminalInput } from '../protocol/panes.ts';
import { characterKey } from '../terminal/keys.ts';
import { optionFor } from './actions/answering.ts';
import { typeKey, typeText } from './actions/editing.ts';
import { promptGoal } from './actions/prompts.ts';
import { runAction } from './actions/table.ts';
import { attempt, dismiss, type Ui } from './actions/ui.ts';
import { bindingsHere } from './content/hints.ts';
import { Pointer } from './pointer.ts';
import { contextOf } from './store.ts';

/** The one place where keys are read. */
export function inputReader(ui: Ui): (inputs: TerminalInput[]) => void {
  const pointer = new Pointer(ui);
  return (inputs) => {
    let typed: TerminalInput[] = [];
    const flush = (): void => {
      const agent = ui.store.getState().selected.team;
      if (agent && typed.length > 0) ui.panes.input(agent, typed);
      typed = [];
    };
    for (const input of inputs) {
      if (input.type !== 'mouse' && ui.store.getState().notice) ui.store.setState({ notice: null });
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
}

/** An agent with the keyboard gets all that has no binding there. In a frozen pane, that also ends the scrollback. */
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
  // Over a slow link, Esc and the key after it arrive together and read as Alt.
  if (/^alt\+.$/.test(key.name)) {
    for (const character of key.bytes) attempt(ui, () => press(ui, characterKey(character, false)));
  }
}

/** With no editor open, a paste begins a goal: it never runs as keys. */
function paste(ui: Ui, text: string): Promise<void> | void {
  const dialog = ui.store.getState().dialogs.at(-1);
  const opened = dialog?.type === 'editor' ? undefined : promptGoal(ui);
  const editor = ui.store.getState().dialogs.at(-1);
  if (editor?.type === 'editor') typeText(ui, editor, text);
  return opened;
}
