import { isOpen } from '../../protocol/task.ts';
import { count } from '../../protocol/text.ts';
import type { ActionName } from '../bindings.ts';
import type { Keymap } from '../keymap.ts';
import { keyOf } from '../keymap.ts';
import { layoutOf } from '../layout.ts';
import { type Line, lineWidth, span, spread } from '../lines.ts';
import { OVERVIEW } from '../review/review.ts';
import { hasTerminal, listOf, needsOf, selectedGoal, selectedNeed, selectedTask } from '../selection.ts';
import { contextOf, type UiState } from '../store.ts';
import { choicesOf } from './dialogs.ts';
import { answersTo } from './stage.ts';

/** The keys that stay in the footer however narrow it is. */
const PINNED: ActionName[] = ['leave-pane', 'palette', 'help', 'quit'];

export function footerLine(state: UiState): Line {
  const { width } = state.size;
  const hints = bindingsHere(state).flatMap(({ action, hint, landingHint }) => {
    const words =
      contextOf(state) === 'review'
        ? wordsInReview(state, action, hint, landingHint)
        : hint && wordsFor(state, action, hint);
    const tone = action === 'longest-waiting' && words === hint ? 'warn' : 'dim';
    return words ? [{ action, line: [span(` ${keyOf(state.keymap, action)}`, 'key'), span(` ${words} `, tone)] }] : [];
  });
  const pinned = hints.filter(({ action }) => PINNED.includes(action)).flatMap(({ line }) => line);
  if (state.notice) {
    const notice = [span(' '), state.notice];
    const beside = [...(hints.find(({ action }) => action === 'longest-waiting')?.line ?? []), ...pinned];
    return spread(notice, lineWidth([...notice, ...beside]) < width ? beside : [], width);
  }
  if (contextOf(state) === 'pane') return [...pinned, span(`· ${typingNote(state)}`, 'dim')];
  const line: Line = [];
  for (const hint of hints.filter(({ action }) => !PINNED.includes(action))) {
    if (lineWidth([...line, ...hint.line, ...pinned]) >= width) break;
    line.push(...hint.line);
  }
  return spread(line, pinned, width);
}

export function helpDocument(state: UiState): Line[] {
  const context = contextOf(state);
  // The Team list's help also shows the keys for an agent's pane, because inside a pane `?` goes to the agent.
  const bindings = state.keymap.filter(
    ({ where }) => where.includes(context) || (context === 'team' && where.includes('pane')),
  );
  return bindings.map(({ action, keys, help }) => [
    { text: `${keys.join(' ') || `:${action}`} `.padEnd(17), tone: 'key', gutter: true },
    span(help),
  ]);
}

export function bindingsHere(state: UiState): Keymap {
  const context = contextOf(state);
  return state.keymap.filter(({ where }) => where.includes(context));
}

function typingNote(state: UiState): string {
  const { item } = listOf(state, 'team');
  const running = item && item.id === state.selected.team && item.agent.state !== 'stopped';
  return running ? `every other key goes to ${item.id}` : `${state.selected.team} has stopped`;
}

function wordsInReview(
  { review, view, search }: UiState,
  action: ActionName,
  hint?: string,
  landingHint?: string,
): string | false | undefined {
  const task = view.tasks.find(({ id }) => id === review?.changes.goal);
  const isFile = review?.index !== OVERVIEW;
  const isLandable = task?.state === 'done' && !task.landed;
  const offered: Partial<Record<ActionName, boolean | string>> = {
    'add-comment': isFile,
    viewed: isFile,
    select: isFile,
    'drop-hunk': isFile && isLandable,
    'edit-file': isFile && isLandable,
    'next-note': Boolean(review?.changes.notes.length),
    'since-review': review?.changes.sinceReview ? 'whole change' : review?.changes.wasSentBack === true,
    amend: task?.pendingComments ? `send ${count(task.pendingComments, 'comment')}` : !task?.landed && 'send back',
    land: isLandable,
    try: isLandable && !isFile,
    'let-in': Boolean(review?.landing?.held.length),
    'next-match': search !== '',
  };
  const words = offered[action] ?? true;
  return words === true ? (hint ?? (isLandable && !isFile && landingHint)) : words;
}

/** The footer's label for an action, or null if the action has nothing to act on. */
function wordsFor(state: UiState, action: ActionName, hint: string): string | null {
  const context = contextOf(state);
  const dialog = state.dialogs.at(-1);
  if (dialog?.type === 'editor') {
    if (action === 'complete' && !dialog.prompt.suggest) return null;
    if (!dialog.prompt.history) return action === 'submit' ? 'done' : action === 'back' ? 'cancel' : null;
  }
  if (dialog?.type === 'picker' && action === 'toggle') return choicesOf(dialog)[dialog.index]?.toggle ? hint : null;
  if (action === 'leave-pane') return state.typing ? hint : null;
  if (action === 'next-match' && !state.search) return null;
  if (dialog || context === 'scrollback') return hint;

  const need = selectedNeed(state);
  const answer = need && answersTo(need, state).find(([offered]) => offered === action);
  if (answer) return action === 'open' ? answer[1] : hint;
  const { agent } = listOf(state, 'team').item ?? {};
  const running = agent !== undefined && agent.state !== 'stopped';
  const terminal = agent !== undefined && hasTerminal(state, agent);
  const goal = selectedGoal(state);
  const landable = goal?.state === 'done' && goal.commit !== null && !goal.landed;
  const steerable = goal !== undefined && isOpen(goal);
  const offered: Partial<Record<ActionName, boolean | string>> = {
    yes: false,
    'yes-goal': false,
    'yes-project': false,
    'edit-rule': false,
    'read-all': state.view.notes.length > 1,
    no: false,
    reply: false,
    'longest-waiting':
      needsOf(state.view).length > 0
        ? context !== 'needs'
        : context !== 'feed' && state.view.notes.length > 0 && 'feed',
    open:
      context === 'team'
        ? agent !== undefined && (running && terminal ? 'open pane' : 'read')
        : context !== 'needs' && listOf(state, state.focus).items.length > 0,
    send: running && context === 'team',
    kill: running,
    revive: agent?.state === 'stopped',
    resume: agent?.state === 'paused',
    land: landable,
    try: landable,
    'let-in': goal !== undefined && !isOpen(goal) && !goal.landed && goal.held.length > 0,
    grid: context === 'team' && state.view.agents.length > 1,
    graph: state.view.tasks.length > 0,
    amend: steerable || (goal?.state === 'done' && !goal.landed),
    cancel: steerable,
    mode: steerable,
    diff: selectedTask(state) !== null,
    trace: selectedTask(state) !== null,
    zoom: state.zoom ? 'unzoom' : agent !== undefined,
    scrollback: terminal,
    'next-page': layoutOf(state).page.count > 1,
    search: context !== 'needs' && listOf(state, state.focus).items.length > 1 && 'filter',
    back: context !== 'team' || Boolean(state.filters.team),
  };
  const words = offered[action] ?? true;
  return words === true ? hint : words || null;
}
