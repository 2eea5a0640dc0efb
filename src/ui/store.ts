import { createStore, type StoreApi } from 'zustand/vanilla';
import type { Autonomy } from '../protocol/autonomy.ts';
import type { Position, Size } from '../protocol/panes.ts';
import type { Mode } from '../protocol/routing.ts';
import type { Choices, Lead } from '../protocol/sizing.ts';
import type { View } from '../protocol/view.ts';
import type { Draft } from './draft.ts';
import type { Context, Keymap, ListName } from './keymap.ts';
import type { Line, Span } from './lines.ts';
import type { Look } from './review/colors.ts';
import type { Review } from './review/review.ts';

/** A completion. Accepting it replaces the whole draft with `text`. */
export type Suggestion = { text: string; label: string; note: string };

/** The settings that the operator has changed in the dialog for a new goal. */
export type Chosen = Choices & { autonomy?: Autonomy; on?: string };

export type Prompt = {
  title: string;
  placeholder: string;
  /** The key under which past texts are saved for the Up key. If unset, the editor has one line. */
  history?: string;
  /** Whether Enter sends a text that is empty. */
  mayBeEmpty?: boolean;
  footnotes?(editor: Editor): Line[];
  /** In the new-goal dialog: the settings that the goal would get if it were sent now. */
  settings?(editor: Editor): { lead: Lead; mode: Mode; plan: boolean; autonomy: Autonomy; places: string[] };
  /** In the commit message editor: cycles among squash, merge and rebase. */
  nextMethod?(editor: Editor): Promise<void>;
  /** `asked` is true if the operator pressed the completion key. */
  suggest?(text: string, asked: boolean): Suggestion[];
  /** Called whenever the text changes, and with '' if the editor is cancelled. */
  onChange?(text: string): void;
  /** If this throws a refusal, the editor reopens with its text. */
  submit(editor: Editor): Promise<void> | void;
};

export type Editor = {
  type: 'editor';
  prompt: Prompt;
  draft: Draft;
  refusal: string | null;
  /** Whether the goal will include the operator's uncommitted changes. Null if there are no such changes. */
  snapshot: boolean | null;
  chosen?: Chosen;
  /** The suggestions that Tab is stepping through. */
  completing: { suggestions: Suggestion[]; index: number } | null;
  /** How many steps back in the history the editor is, and the text that was being written before. */
  recalled: { steps: number; unsent: string } | null;
};

export type Confirm = { type: 'confirm'; title: string; text: string; run(): Promise<void> };
export type Reader = {
  type: 'reader';
  title: string;
  document: Line[];
  /** Rebuilds the document whenever the team's state changes. */
  live?(view: View): Line[];
  scroll: number;
  match: number;
};
/** A filter looks at `words`, or else at the line. */
export type Choice = { line: Line; words?: string; open(): Promise<void> | void; toggle?(): Promise<void> };
export type Picker = { type: 'picker'; title: string; choices: Choice[]; empty: string; index: number; filter: string };
export type Dialog = Editor | Confirm | Reader | Picker;

export type UiState = {
  size: Size;
  keymap: Keymap;
  banner: string | null;
  view: View;
  connected: boolean;
  screens: string[];
  focus: ListName;
  /** True while keys go to the selected agent's terminal. */
  typing: boolean;
  grid: boolean;
  zoom: boolean;
  /** Each list's selected row id. The default is the first row, or the newest in a log. */
  selected: Partial<Record<ListName, string>>;
  filters: Partial<Record<ListName, string>>;
  /** Whether the Team list auto-selects active agents. Selecting by hand turns this off. */
  following: boolean;
  /** When the selection in the "Needs you" list last moved automatically. Answer keys are then ignored briefly. */
  slidAt: number;
  scroll: number;
  /** The scrollback position in the selected agent's terminal, or null while the terminal is live. */
  position: Position | null;
  search: string;
  /** The review screen, which takes the place of the panes. */
  review: Review | null;
  /** The files that the operator has marked as viewed. */
  viewed: ReadonlySet<string>;
  /** Whether the bottom row of panes is folded away. */
  folded: boolean;
  look: Look;
  dialogs: Dialog[];
  notice: Span | null;
  /** What happened while the operator was away. It fills the main area until their next key. */
  away: { document: Line[]; isShown: boolean } | null;
  /** Whether "Needs you" has the decisions of the operator's other teams too. */
  allTeams: boolean;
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
    review: null,
    viewed: new Set(),
    folded: false,
    look: { depth: 4, theme: {} },
    dialogs: [],
    notice: null,
    away: null,
    allTeams: false,
  }));
}

export function contextOf(state: UiState): Context {
  return (
    state.dialogs.at(-1)?.type ??
    (state.review ? 'review' : state.position ? 'scrollback' : state.typing ? 'pane' : state.focus)
  );
}
