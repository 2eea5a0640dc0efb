import { createStore, type StoreApi } from 'zustand/vanilla';
import type { Landing } from '../protocol/landing.ts';
import type { Position, Size } from '../protocol/panes.ts';
import type { Mode } from '../protocol/routing.ts';
import type { View } from '../protocol/view.ts';
import type { Draft } from './draft.ts';
import type { Context, Keymap, ListName } from './keymap.ts';
import type { Line, Span } from './lines.ts';

/** `text` is the whole draft once it is taken. */
export type Suggestion = { text: string; label: string; note: string };

/** What the operator has set by key in the dispatch box. */
export type Chosen = { mode?: Mode; plan?: boolean; pattern?: string };

/** What an editor is for. */
export type Prompt = {
  title: string;
  placeholder: string;
  /** The name under which its texts are remembered. Without one it is a field of one line. */
  history?: string;
  /** Shown under the text. */
  footnotes?(editor: Editor): Line[];
  /** For a goal: how it would be run if it were sent now. */
  outlook?(editor: Editor): { mode: Mode; plan: boolean };
  /** For a landing: goes on to the next method. */
  nextMethod?(editor: Editor): Promise<void>;
  /** `asked` is false while the operator only types. */
  suggest?(text: string, asked: boolean): Suggestion[];
  /** Follows the text as it is typed, and gets an empty one on cancelling. */
  onChange?(text: string): void;
  /** A refusal brings the editor back, with its text. */
  submit(editor: Editor): Promise<void> | void;
};

export type Editor = {
  type: 'editor';
  prompt: Prompt;
  draft: Draft;
  refusal: string | null;
  /** Null where there is no uncommitted work to offer. */
  snapshot: boolean | null;
  chosen?: Chosen;
  /** The suggestions that Tab is stepping through. */
  completing: { suggestions: Suggestion[]; index: number } | null;
  /** How far back in the history it is, and the text that was being written before. */
  recalled: { steps: number; unsent: string } | null;
};

export type Confirm = { type: 'confirm'; title: string; text: string; run(): Promise<void> };
export type Reader = {
  type: 'reader';
  title: string;
  document: Line[];
  /** Writes the document again for each new view. */
  live?(view: View): Line[];
  /** The finished goal that it shows, which keys then act on. */
  goal?: string;
  /** What it shows of that goal. */
  shown?: Pick<Landing, 'plan' | 'held'>;
  scroll: number;
  match: number;
};
export type Choice = { line: Line; open(): Promise<void> | void; toggle?(): Promise<void> };
export type Picker = { type: 'picker'; title: string; choices: Choice[]; empty: string; index: number; filter: string };
export type Dialog = Editor | Confirm | Reader | Picker;

export type UiState = {
  size: Size;
  keymap: Keymap;
  banner: string | null;
  view: View;
  connected: boolean;
  /** The agents that have a screen. */
  screens: string[];
  focus: ListName;
  /** The selected agent has the keyboard. */
  typing: boolean;
  grid: boolean;
  zoom: boolean;
  /** A row's id for each list. Without one, a log has its newest row selected and another list its first. */
  selected: Partial<Record<ListName, string>>;
  filters: Partial<Record<ListName, string>>;
  /** The Team selection goes where the work is, until the operator moves it. */
  following: boolean;
  /** When the selected decision last gave way to another without the operator moving. */
  slidAt: number;
  /** How far the text on the stage is scrolled. */
  scroll: number;
  /** Where the selected agent's terminal is frozen. Null while it is live. */
  position: Position | null;
  /** The last search in a text or a terminal. */
  search: string;
  /** The last is on top. */
  dialogs: Dialog[];
  notice: Span | null;
  /** What was written in each kind of editor, oldest first. */
  history: Record<string, string[]>;
};

export type Store = StoreApi<UiState>;

export function createUiStore(start: Pick<UiState, 'size' | 'keymap' | 'banner' | 'view' | 'history'>): Store {
  return createStore<UiState>(() => ({
    ...start,
    connected: true,
    screens: [],
    focus: 'team',
    typing: false,
    grid: false,
    zoom: false,
    selected: {},
    filters: {},
    following: true,
    slidAt: 0,
    scroll: 0,
    position: null,
    search: '',
    dialogs: [],
    notice: null,
  }));
}

export function contextOf(state: UiState): Context {
  return state.dialogs.at(-1)?.type ?? (state.position ? 'scrollback' : state.typing ? 'pane' : state.focus);
}
