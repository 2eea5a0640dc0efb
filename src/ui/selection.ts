import { SUPERVISOR } from '../protocol/agent.ts';
import type { Decision } from '../protocol/decision.ts';
import type { Message } from '../protocol/mail.ts';
import type { RoleStanding } from '../protocol/standing.ts';
import type { OracleRow, SyscallRow } from '../protocol/state.ts';
import { type AgentView, asAgent, type TaskView, type View } from '../protocol/view.ts';
import { isLive } from '../protocol/worktree.ts';
import type { ListName } from './keymap.ts';
import type { UiState } from './store.ts';

/** A row of the Team list. `branch` and `trunk` are the tree glyphs on its two lines. */
export type Member = { id: string; agent: AgentView; task: TaskView | undefined; branch: string; trunk: string };
export type Need = { id: string; decision: Decision; note?: never } | { id: string; note: Message; decision?: never };

export type Items = {
  team: Member;
  needs: Need;
  feed: Need;
  syscalls: SyscallRow & { id: string };
  trust: RoleStanding & { id: string };
  oracle: OracleRow & { id: string };
};

type Source<Item> = {
  items(view: View, selected: string | undefined): Item[];
  words(item: Item): (string | null | undefined)[];
  log?: true;
};

const SOURCES: { [Name in ListName]: Source<Items[Name]> } = {
  team: {
    items: (view, selected) => {
      // A setup, check or teardown command that has ended stays in the list while it is selected.
      const runs = view.runs.filter((run) => isLive(run) || run.name === selected);
      return members({ ...view, agents: [...view.agents, ...runs.map(asAgent)] }, null, '');
    },
    words: ({ agent, task }) => [agent.name, agent.role, agent.state, task?.id, task?.state, task?.title],
  },
  needs: { items: needsOf, words: wordsOfNeed },
  feed: { items: feedOf, words: wordsOfNeed },
  syscalls: {
    items: (view) => view.syscalls.map((row) => ({ ...row, id: String(row.seq) })),
    words: (row) => [row.caller, row.name, row.summary, row.ok ? 'ok' : 'err'],
    log: true,
  },
  trust: { items: (view) => view.trust.map((row) => ({ ...row, id: row.role })), words: (row) => [row.role] },
  oracle: {
    items: (view) => view.intuitions.map((row) => ({ ...row, id: String(row.seq) })),
    words: (row) => [row.caller, row.confidence, row.question, row.answer],
    log: true,
  },
};

export function listOf<Name extends ListName>(
  state: UiState,
  name: Name,
): { items: Items[Name][]; index: number; item: Items[Name] | undefined } {
  const source: Source<Items[Name]> = SOURCES[name];
  const filter = state.filters[name];
  // The agent that has the keyboard stays listed even if it no longer matches the filter.
  const kept = name === 'team' && state.typing && state.selected.team;
  const items = source
    .items(state.view, state.selected[name])
    .filter((item) => !filter || item.id === kept || matches(source.words(item).join(' '), filter));
  const found = items.findIndex((item) => item.id === state.selected[name]);
  const index = found !== -1 ? found : source.log ? items.length - 1 : 0;
  return { items, index, item: items[index] };
}

/** Returns the state change that selects a row. In a log, selecting the last row keeps the newest row selected. */
export function selectRow(state: UiState, name: ListName, index: number): Partial<UiState> {
  const { items } = listOf(state, name);
  const newest = SOURCES[name].log && index >= items.length - 1;
  const id = newest ? undefined : items[Math.max(0, Math.min(index, items.length - 1))]?.id;
  return {
    selected: { ...state.selected, [name]: id },
    scroll: 0,
    ...(name === 'team' && { following: false, position: null }),
    ...((name === 'needs' || name === 'feed') && { slidAt: 0 }),
  };
}

export function selectAgent(state: UiState, name: string): Partial<UiState> {
  const selected = { ...state.selected, team: name };
  return {
    selected,
    filters: listOf(state, 'team').items.some(({ id }) => id === name) ? state.filters : { ...state.filters, team: '' },
    focus: 'team',
    following: false,
    scroll: 0,
    position: null,
  };
}

export function needsOf(view: View): Need[] {
  return view.decisions.map((decision) => ({ id: decision.id, decision }));
}

/** The operator's unread notes, newest first. */
export function feedOf(view: View): Need[] {
  return view.notes.map((note) => ({ id: note.id, note })).reverse();
}

function wordsOfNeed({ decision, note }: Need): (string | null)[] {
  return decision ? [decision.agent, decision.kind, decision.text] : [note.from, note.text];
}

/** The selected decision or note, if its list has the focus. */
export function selectedNeed(state: UiState): Need | undefined {
  return state.focus === 'needs' || state.focus === 'feed' ? listOf(state, state.focus).item : undefined;
}

/** The agent that a reply to a note goes to: its sender, or the one whose answer it carries. */
export function authorOf({ agents, tasks }: View, { from, task }: Message): string | undefined {
  const name = from === SUPERVISOR ? tasks.find(({ id }) => id === task)?.agent : from;
  return agents.find((agent) => agent.name === name)?.name;
}

export function selectedTask(state: UiState): string | null {
  if (state.focus !== 'needs' && state.focus !== 'feed')
    return taskOfRow(state.view, listOf(state, 'team').item?.agent);
  const { decision, note } = selectedNeed(state) ?? {};
  return decision?.task ?? note?.task ?? state.view.agents.find((agent) => agent.name === note?.from)?.task ?? null;
}

/** A program has no task, so its row stands for the goal that it tries, or the task of the agent that it runs for. */
function taskOfRow({ agents }: View, agent: AgentView | undefined): string | null {
  if (agent?.role !== 'command') return agent?.task ?? null;
  return agent.tries ?? agents.find(({ name }) => name === agent.parent)?.task ?? null;
}

export function selectedGoal(state: UiState): TaskView | undefined {
  const find = (id: string | null | undefined): TaskView | undefined => state.view.tasks.find((task) => task.id === id);
  return find(find(selectedTask(state))?.goal);
}

/** Whether to show an agent's terminal. It is hidden once the agent stops, unless it shows a shell command's output. */
export function hasTerminal(state: UiState, agent: AgentView): boolean {
  return state.screens.includes(agent.name) && (agent.state !== 'stopped' || agent.role === 'command');
}

export function matches(text: string, filter: string): boolean {
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.toLowerCase().includes(word));
}

/** The tree of agents, depth first. An agent whose parent has left the team is a root. */
function members(view: View, parent: string | null, trunk: string): Member[] {
  // Names are reused, so only an older agent can be the parent.
  const parentOf = (agent: AgentView, index: number): string | null =>
    view.agents.some((other, at) => at < index && other.name === agent.parent) ? agent.parent : null;
  const children = view.agents.filter((agent, index) => parentOf(agent, index) === parent);
  return children.flatMap((agent, index) => {
    const last = index === children.length - 1;
    const branch = parent === null ? '' : trunk + (last ? '└ ' : '├ ');
    const beneath = parent === null ? '' : trunk + (last ? '  ' : '│ ');
    const below = members(view, agent.name, beneath);
    const task = view.tasks.find(({ id }) => id === agent.task);
    return [{ id: agent.name, agent, task, branch, trunk: beneath + (below.length > 0 ? '│ ' : '  ') }, ...below];
  });
}

/** Applies new team state. Selects the active agent, unless the operator picked one or is in a terminal or dialog. */
export function takeView(state: UiState, view: View, now: number): UiState {
  const member = listOf(state, 'team').item;
  const need = selectedNeed(state);
  const free = state.following && !state.typing && !state.position && state.dialogs.length === 0;
  const team = (free && whereTheWorkIs(state.view, view, member?.id)) || member?.id;
  const needs = listOf(state, 'needs').item?.id;
  // The feed shows its newest note, unless the operator is reading one.
  const next = { ...state, view, selected: { ...state.selected, team, needs, feed: need?.note?.id } };

  const shown = listOf(next, 'team').item;
  if (shown?.id !== member?.id && state.focus === 'team') next.scroll = 0;
  if (!shown || shown.id !== member?.id || !hasTerminal(next, shown.agent)) next.position = null;

  if (need && selectedNeed(next)?.id !== need.id) {
    Object.assign(next, { slidAt: now, scroll: 0 });
    if ((need.note ? view.notes : view.decisions).length === 0) next.focus = 'team';
  }
  if (state.dialogs.some((dialog) => 'live' in dialog))
    next.dialogs = state.dialogs.map((dialog) =>
      dialog.type === 'reader' && dialog.live ? { ...dialog, document: dialog.live(view) } : dialog,
    );
  // Keep the keyboard in the pane even if its agent has stopped, so that text being typed does not run as shortcuts.
  if (state.typing) next.selected.team = state.selected.team;
  return next;
}

/**
 * Picks the agent to select, in this order: newly waiting for the operator, just started, selected and
 * busy, any busy agent, or the sender of a new message.
 */
function whereTheWorkIs(before: View, view: View, selected: string | undefined): string | undefined {
  const was = (agent: AgentView): AgentView['state'] | undefined =>
    before.agents.find(({ name }) => name === agent.name)?.state;
  const busy = (agent: AgentView): boolean =>
    agent.role !== 'command' && ['starting', 'working', 'blocked'].includes(agent.state);
  const answered = view.notes.findLast((note) => !before.notes.some(({ id }) => id === note.id));
  const agent =
    view.agents.findLast((agent) => agent.state === 'blocked' && was(agent) !== 'blocked') ??
    view.agents.findLast((agent) => was(agent) === undefined && agent.state !== 'stopped') ??
    view.agents.find((agent) => agent.name === selected && busy(agent)) ??
    view.agents.findLast(busy) ??
    view.agents.find((agent) => answered && agent.name === authorOf(view, answered));
  return agent?.name;
}
