import { isOpenQuestion } from '../../protocol/decision.ts';
import { gatesLine } from '../../protocol/graph.ts';
import type { Size } from '../../protocol/panes.ts';
import { count } from '../../protocol/text.ts';
import type { AgentView, TaskView } from '../../protocol/view.ts';
import type { ActionName } from '../bindings.ts';
import { keyOf } from '../keymap.ts';
import { layoutOf, type Tile } from '../layout.ts';
import { dotted, type Line, lineWidth, type Span, span, textOf, wrapAll } from '../lines.ts';
import { authorOf, listOf, type Need, selectedNeed } from '../selection.ts';
import { contextOf, type UiState } from '../store.ts';
import { AWAY_TITLE } from './away.ts';
import {
  clock,
  kindOf,
  memberDocument,
  needDocument,
  numberedOptions,
  progressOf,
  welcomeDocument,
} from './documents.ts';
import { type PanelContent, padded, scrolled, textArea } from './panel.ts';

export function tileContent(state: UiState, { rect, member, live, selected }: Tile): PanelContent {
  const { agent, task } = member;
  const { tiles, page } = layoutOf(state);
  const keyboard = selected && state.typing;
  const marked = keyboard || (selected && tiles.length > 1);
  const about = dotted(
    agent.role !== agent.name && span(agent.role, 'dim'),
    agent.place && span(`on ${agent.place}`, 'accent'),
    task?.mode && span(task.mode, 'dim'),
    task && span(`${task.id} ${task.title}`, 'dim'),
  );
  const title = [
    span(` ${agent.name} `, marked ? 'focus' : 'strong'),
    span(marked ? ' ' : '· ', 'dim'),
    ...about,
    span(' '),
  ];
  const text = live ? null : stageText(state, memberDocument(member), rect, selected);
  const position = selected && state.position;
  const note = live
    ? (gatesNote(task, agent) ?? noteOn(state, agent))
    : text && text.below > 0 && span(moreBelow(state, text.below), 'warn');
  const last = tiles.at(-1)?.member.id === member.id;
  return {
    border: keyboard ? 'keyboard' : marked ? 'focus' : agent.state === 'blocked' ? 'warn' : 'rest',
    title,
    status: dotted(position && span(` scrollback ${position.line}/${position.lines} `, 'alert')),
    foot: dotted(
      note,
      last && page.count > 1 && span(`page ${page.number + 1} of ${page.count}`, 'accent'),
      last && !note && hiddenLists(state),
    ),
    lines: padded(text?.lines ?? []),
  };
}

export function welcomeContent(state: UiState, size: Size): PanelContent {
  const foot = dotted(hiddenLists(state));
  const { width, height } = textArea(size);
  const page = (isTight: boolean): Line[] =>
    wrapAll(welcomeDocument(state.keymap, state.view.autonomy, isTight), width);
  const lines = page(page(false).length > height);
  return { border: 'rest', title: [], foot, lines: padded(lines) };
}

export function awayContent({ away, keymap }: UiState, size: Size): PanelContent {
  const { lines, below } = scrolled(wrapAll(away?.document ?? [], textArea(size).width), 0, textArea(size).height);
  const foot = dotted(below > 0 && span(`↓ ${count(below, 'more line')}: ${keyOf(keymap, 'away')}`, 'warn'));
  return { border: 'focus', title: [span(` ${AWAY_TITLE} `, 'focus')], foot, lines: padded(lines) };
}

export function needContent(state: UiState, size: Size): PanelContent {
  const { item: need, index, items } = listOf(state, state.focus === 'feed' ? 'feed' : 'needs');
  if (!need) return { border: 'rest', title: [], lines: [] };
  const { decision, note } = need;
  const { lines, below, answers } = needText(state, need, size);
  const from = decision ? decision.agent : note.claimed ? `${note.from}, who claims to be ${note.claimed}` : note.from;
  return {
    border: contextOf(state) !== state.focus ? 'rest' : decision ? 'warn' : 'focus',
    title: [
      decision ? span(` ${kindOf(decision)} `, 'alert') : span(` ${note.topic === 'flag' ? 'flag' : 'note'} `, 'focus'),
      span(' '),
      ...dotted(
        from && span(from, 'strong'),
        decision?.task && span(decision.task, 'dim'),
        span(clock((decision ?? note).at), 'dim'),
      ),
      span(' '),
    ],
    status: dotted(items.length > 1 && span(`${index + 1} of ${items.length}`, 'dim')),
    foot: dotted(below > 0 && span(` ${moreBelow(state, below)} `, 'alert')),
    lines: padded([...lines, ...answers]),
  };
}

export function stageScroll(state: UiState): { room: number; above: number; below: number } | null {
  const { stage, tiles, text } = layoutOf(state);
  const need = text === 'need' && selectedNeed(state);
  const tile = tiles.find(({ selected, live }) => selected && !live);
  const shown = need
    ? needText(state, need, stage)
    : tile && stageText(state, memberDocument(tile.member), tile.rect, true);
  return shown ? { room: shown.lines.length, above: shown.above, below: shown.below } : null;
}

/** The actions that answer an item in the "Needs you" list, each with its label. */
export function answersTo({ decision, note }: Need, state: UiState): [ActionName, string][] {
  if (!decision) {
    const offers: [ActionName, string][] = [['open', 'mark as read']];
    if (authorOf(state.view, note)) offers.push(['reply', 'reply']);
    for (const { action, flagHint } of note.topic === 'flag' ? state.keymap : [])
      if (flagHint) offers.push([action, flagHint]);
    return offers;
  }
  const { kind, subject, options } = decision;
  const yesOrNo = kind === 'question' && options.length === 0;
  const isPlan = subject.type === 'hold' && subject.hold === 'plan';
  const offers: [boolean, ActionName, string][] = [
    [subject.type === 'pane', 'open', 'answer in its terminal'],
    [
      options.includes('yes') || yesOrNo,
      'yes',
      kind === 'permission' ? 'allow once' : kind === 'landing' ? 'land it' : isPlan ? 'approve' : 'yes',
    ],
    [kind === 'landing', 'open', 'read it first'],
    [kind === 'landing' && decision.task !== null, 'try', 'try it'],
    [kind === 'landing' && decision.task !== null, 'amend', 'send it back'],
    [kind === 'permission' && options.includes('goal'), 'yes-goal', 'this goal'],
    [kind === 'permission' && options.includes('project'), 'yes-project', 'this project'],
    [options.includes('no') || yesOrNo, 'no', isPlan ? 'reject' : 'no'],
    [isPlan, 'reply', 'comment'],
    [kind === 'permission', 'reply', 'no, with a reason'],
    [kind === 'permission', 'edit-rule', 'edit the rule'],
    [isOpenQuestion(decision), 'reply', 'write an answer'],
    [
      decision.task !== null &&
        (kind === 'landing' || kind === 'approval') &&
        subject.type !== 'suggestion' &&
        subject.type !== 'hold',
      'diff',
      'see the diff',
    ],
  ];
  return offers.flatMap(([offered, action, words]) => (offered ? [[action, words]] : []));
}

function needText(state: UiState, need: Need, size: Size): ReturnType<typeof scrolled> & { answers: Line[] } {
  const { width, height } = textArea(size);
  const numbered = need.decision ? numberedOptions(need.decision).length : 0;
  const chips = answersTo(need, state).map(([action, words]) => [keyOf(state.keymap, action), words]);
  if (numbered > 0) chips.unshift([numbered > 1 ? `1-${numbered}` : '1', 'choose']);
  const rows: Line[] = [[]];
  for (const [key, words] of chips) {
    const chip = [span(` ${key} `, 'focus'), span(` ${words}  `)];
    const row = rows.at(-1) ?? [];
    if (rows.length > 1 && lineWidth([...row, ...chip]) <= width + 2) row.push(...chip);
    else rows.push(chip);
  }
  // On a very short screen, leave out the answer keys, which the footer also shows.
  const answers = rows.length * 2 <= height ? rows : [];
  return { ...scrolled(wrapAll(needDocument(need), width), state.scroll, height - answers.length), answers };
}

function stageText(state: UiState, document: Line[], size: Size, selected: boolean): ReturnType<typeof scrolled> {
  const { width, height } = textArea(size);
  return scrolled(wrapAll(document, width), selected ? state.scroll : 0, height);
}

function moreBelow(state: UiState, lines: number): string {
  return `↓ ${count(lines, 'more line')}: ${keyOf(state.keymap, 'page-down')}`;
}

/** The status of each required review (gate), shown while a goal waits for them. */
function gatesNote(task: TaskView | undefined, agent: AgentView): Span | null {
  return task?.state === 'reviewing' && agent.state === 'waiting'
    ? span(textOf(gatesLine(task.gates)), 'accent')
    : null;
}

function noteOn({ keymap, typing }: UiState, agent: AgentView): Span | null {
  const { state, note } = agent;
  if (!note) return agent.next ? span(textOf(dotted(...progressOf(agent))), 'dim') : null;
  if (state === 'blocked') return span(typing ? note : `${note}: press ${keyOf(keymap, 'longest-waiting')}`, 'warn');
  return span(state === 'waiting' && /^(on|for) /.test(note) ? `waiting ${note}` : note, 'dim');
}

/** Names the lists that do not fit on a small screen, with the keys that open them. */
function hiddenLists(state: UiState): Span | null {
  const { lists } = layoutOf(state);
  return lists.team && !lists.trust && !state.typing ? span('3 Syscalls  4 Trust  5 Oracle', 'dim') : null;
}
