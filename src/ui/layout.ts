import type { Rect, Size } from '../protocol/panes.ts';
import { barLines } from './content/bars.ts';
import type { ListName } from './keymap.ts';
import { clamp } from './lines.ts';
import { hasTerminal, listOf, type Member, needsOf, selectedNeed } from './selection.ts';
import type { UiState } from './store.ts';

/** The smallest screen that shows all five lists. On a smaller one, the bottom three appear only when focused. */
const FULL: Size = { width: 100, height: 30 };
/** On a screen smaller than this, only the focused pane is shown. */
const SPLIT: Size = { width: 70, height: 14 };
/** The smallest tile in which Claude Code still shows its prompt and some of its work. */
const TILE: Size = { width: 42, height: 12 };

/** One agent's part of the main area. It shows the agent's terminal if `live`, and otherwise its result. */
export type Tile = { rect: Rect; member: Member; live: boolean; selected: boolean };

type Layout = {
  header: Rect;
  footer: Rect;
  body: Rect;
  lists: Partial<Record<ListName, Rect>>;
  /** The main area. It shows agents' terminals (`tiles`), the page named by `text`, or the focused list. */
  stage: Rect;
  tiles: Tile[];
  text: 'need' | 'welcome' | 'away' | null;
  page: { number: number; count: number; size: number };
};

const layouts = new WeakMap<UiState, Layout>();

export function layoutOf(state: UiState): Layout {
  const layout = layouts.get(state) ?? arrange(state);
  layouts.set(state, layout);
  return layout;
}

export function inside({ x, y, width, height }: Rect): Rect {
  return { x: x + 1, y: y + 1, width: Math.max(1, width - 2), height: Math.max(1, height - 2) };
}

function arrange(state: UiState): Layout {
  const { width, height } = state.size;
  const top = Math.min(1 + barLines(state).length, Math.max(1, height >> 1));
  const body = { x: 0, y: top, width, height: Math.max(1, height - top - 1) };
  const single = state.zoom || state.review || width < SPLIT.width || height < SPLIT.height;
  const { lists, stage } = single ? { lists: {}, stage: body } : split(state, body);
  const layout: Layout = {
    header: { x: 0, y: 0, width, height: top },
    footer: { x: 0, y: height - 1, width, height: 1 },
    body,
    lists,
    stage,
    tiles: [],
    text: null,
    page: { number: 0, count: 1, size: 1 },
  };
  const { focus } = state;
  if (state.review) return layout;
  if (selectedNeed(state)) return { ...layout, text: 'need' };
  if (state.away?.isShown) return { ...layout, text: 'away' };
  const isFirstPage = state.view.agents.length + state.view.runs.length === 0;
  const wantsTerminal = focus === 'team' && (isFirstPage || state.zoom || state.typing || state.position !== null);
  if (!(focus in lists) && !wantsTerminal) return { ...layout, lists: { ...lists, [focus]: stage } };
  const tiled = tile(state, stage);
  return { ...layout, ...tiled, text: tiled.tiles.length === 0 ? 'welcome' : null };
}

function split(state: UiState, body: Rect): Pick<Layout, 'lists' | 'stage'> {
  const full = !state.folded && state.size.width >= FULL.width && state.size.height >= FULL.height;
  const logs = full ? clamp(Math.round(body.height * 0.21), 6, 12) : 0;
  const height = body.height - logs;
  const side = clamp(Math.round(body.width * 0.3), 28, 48);
  const needs = clamp(2 + 2 * needsOf(state.view).length, Math.min(6, height >> 1), height >> 1);
  // The feed takes room only while it has notes, and leaves the Team list at least a third of the column.
  const spare = Math.floor((2 * height) / 3) - needs;
  const feed = state.view.notes.length > 0 && spare >= 3 ? Math.min(2 + state.view.notes.length, spare, 7) : 0;
  const trust = clamp(Math.round(body.width * 0.29), 32, 46);
  const syscalls = Math.round((body.width - trust) * 0.54);
  const row = { y: body.y + height, height: logs };
  return {
    stage: { x: side, y: body.y, width: body.width - side, height },
    lists: {
      team: { x: 0, y: body.y, width: side, height: height - needs - feed },
      needs: { x: 0, y: body.y + height - needs - feed, width: side, height: needs },
      ...(feed > 0 && { feed: { x: 0, y: body.y + height - feed, width: side, height: feed } }),
      ...(full && {
        syscalls: { ...row, x: 0, width: syscalls },
        trust: { ...row, x: syscalls, width: trust },
        oracle: { ...row, x: syscalls + trust, width: body.width - syscalls - trust },
      }),
    },
  };
}

/** Lays out the selected agent, alone or in a grid. The grid omits other agents that stopped. */
function tile(state: UiState, stage: Rect): Pick<Layout, 'tiles' | 'page'> {
  const { items, item } = listOf(state, 'team');
  const grid = state.grid && !state.zoom;
  const members = items.filter((member) => member === item || (grid && member.agent.state !== 'stopped'));
  const most = {
    columns: clamp(Math.floor(stage.width / TILE.width), 1, 3),
    // Allow two rows of tiles once there is room for one and a half, so that an 80 by 24 screen gets two rows.
    rows: clamp(Math.floor(stage.height / TILE.height), stage.height >= 1.5 * TILE.height ? 2 : 1, 3),
  };
  const size = most.columns * most.rows;
  const number = item ? Math.floor(members.indexOf(item) / size) : 0;
  const shown = members.slice(number * size, (number + 1) * size);
  // Width matters more to a terminal than height, so tiles are stacked before they are put side by side.
  const columns = Math.min(
    most.columns,
    Math.max(Math.ceil(shown.length / most.rows), shown.length > 2 || stage.width >= 3 * TILE.width ? 2 : 1),
  );
  const rows = Math.ceil(shown.length / columns);
  const tiles = shown.map((member, index) => {
    const row = Math.floor(index / columns);
    const [x, width] = share(stage.x, stage.width, index % columns, Math.min(columns, shown.length - row * columns));
    const [y, height] = share(stage.y, stage.height, row, rows);
    return { rect: { x, y, width, height }, member, live: hasTerminal(state, member.agent), selected: member === item };
  });
  return { tiles, page: { number, count: Math.ceil(members.length / size), size } };
}

function share(start: number, length: number, index: number, count: number): [number, number] {
  const from = Math.floor((length * index) / count);
  return [start + from, Math.floor((length * (index + 1)) / count) - from];
}
