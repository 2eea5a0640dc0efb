import type { Connection } from '../../client/connection.ts';
import type { PaneChannel } from '../../client/pane-channel.ts';
import type { RemoteName } from '../../protocol/answers.ts';
import type { Input } from '../../protocol/commands.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { TeamRow } from '../../protocol/remote.ts';
import type { FileDiff } from '../../protocol/review.ts';
import { widthOf } from '../../terminal/glyphs.ts';
import { type Line, printed, span, type Tone } from '../lines.ts';
import type { Highlighter } from '../review/text.ts';
import type { Choice, Dialog, Store } from '../store.ts';

export type Ui = {
  store: Store;
  /** The connection to the supervisor. Accessing this property throws a `Refusal` if none is running. */
  readonly supervisor: Pick<Connection, 'call'>;
  panes: Pick<PaneChannel, 'input' | 'browse'>;
  copy(text: string): void;
  editElsewhere(text: string): Promise<string>;
  editFile(path: string, line: number): Promise<void>;
  /** Compares two blobs. The dashboard runs git itself, since passing on a large file would stall the supervisor. */
  diffFile(before: string | null, after: string | null): Promise<FileDiff>;
  highlighter(): Highlighter;
  startSupervisor(): Promise<void>;
  /** Runs a command that the supervisor does not handle, such as `doctor`. */
  runOwnCommand(name: string): Promise<string>;
  teams: {
    list(): Promise<TeamRow[]>;
    switchTo(root: string): void;
    answer(input: Input<'answer'>): Promise<{ text: string }>;
  };
  repaint(): void;
  quit(): void;
};

/** Runs an action. If it throws a `Refusal`, shows that to the operator. Any other error is a bug, and is rethrown. */
export function attempt(ui: Ui, action: () => Promise<void> | void): void {
  const run = async (): Promise<void> => action();
  run().catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    tell(ui, error.message, 'bad');
  });
}

export function tell(ui: Ui, text: string, tone: Tone = 'good', title = tone === 'bad' ? 'Refused' : 'Done'): void {
  const { size, typing } = ui.store.getState();
  const fits = !text.trim().includes('\n') && widthOf(text) < size.width - 1;
  if (fits || typing) notify(ui, text, tone);
  else read(ui, title, printed(text.trimEnd()));
}

/** Like `tell`, but a text that is too long is cut, and opens no dialog. */
export function notify(ui: Ui, text: string, tone: Tone = 'good'): void {
  ui.store.setState({ notice: span(text.trim(), tone) });
}

export async function report<Name extends RemoteName>(ui: Ui, name: Name, input: Input<Name>): Promise<void> {
  tell(ui, (await ui.supervisor.call(name, input)).text);
}

export function read(ui: Ui, title: string, document: Line[]): void {
  present(ui, { type: 'reader', title, document, scroll: 0, match: -1 });
}

export function pick(ui: Ui, title: string, choices: Choice[], { empty = '', index = 0, filter = '' } = {}): void {
  present(ui, { type: 'picker', title, choices, empty, index, filter });
}

export function confirm(ui: Ui, title: string, text: string, run: () => Promise<void>): void {
  present(ui, { type: 'confirm', title, text, run });
}

/**
 * Opens a dialog without interrupting typing, since a reply can arrive late. The dialog goes
 * beneath an open editor, and is dropped if the operator is typing in an agent's terminal.
 */
export function present(ui: Ui, dialog: Dialog): void {
  const { dialogs, typing, position } = ui.store.getState();
  if (typing && !position) return;
  const writing = dialogs.at(-1)?.type === 'editor';
  ui.store.setState({ dialogs: dialogs.toSpliced(writing ? -1 : dialogs.length, 0, dialog) });
}

export function dismiss(ui: Ui): void {
  ui.store.setState(({ dialogs }) => ({ dialogs: dialogs.slice(0, -1) }));
}

export function amend<Type extends Dialog['type']>(
  ui: Ui,
  type: Type,
  change: Partial<Extract<Dialog, { type: Type }>>,
): void {
  ui.store.setState(({ dialogs }) => {
    const index = dialogs.findLastIndex((dialog) => dialog.type === type);
    return { dialogs: dialogs.map((dialog, at) => (at === index ? { ...dialog, ...change } : dialog)) };
  });
}
