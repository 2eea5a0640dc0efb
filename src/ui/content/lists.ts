import { SUPERVISOR } from '../../protocol/agent.ts';
import { dollars } from '../../protocol/budget.ts';
import type { Size } from '../../protocol/panes.ts';
import { DOUBTED_WEIGHT, type RoleStanding } from '../../protocol/standing.ts';
import { headline } from '../../protocol/text.ts';
import { widthOf } from '../../terminal/glyphs.ts';
import { type Keymap, keyOf, LISTS, type ListName } from '../keymap.ts';
import { clamp, clip, column, dotted, type Line, shortName, span, spread, type Tone, wrap } from '../lines.ts';
import { type Items, listOf, type Need } from '../selection.ts';
import { contextOf, type UiState } from '../store.ts';
import { clock, kindOf, progressOf, stateOf } from './documents.ts';
import { firstRow, marker, type PanelContent, padded, textArea } from './panel.ts';

export function listContent<Name extends ListName>(state: UiState, name: Name, size: Size): PanelContent {
  const look = LOOKS[name];
  const { items, index } = listOf(state, name);
  const { width } = textArea(size);
  const { first, count, rowHeight } = listWindow(state, name, size);
  const focused = contextOf(state) === name;
  const filter = state.filters[name];
  const lines = items.slice(first, first + count).flatMap((item, row) => {
    const selected = first + row === index && (state.focus === name || name === 'team');
    const { short, long } = look.draw(item, width, items, selected ? 'key' : 'plain');
    return Array.from({ length: rowHeight }, (_, part) => (rowHeight > 1 && long ? (long[part] ?? []) : short)).map(
      (line, part) => [...marker(selected && part === 0), ...clip(line, width)],
    );
  });
  const empty = filter
    ? `Nothing matches. ${keyOf(state.keymap, 'back')} clears the filter.`
    : look.empty(state.keymap);
  const waiting = name === 'needs' && items.length > 0;
  return {
    border: focused ? 'focus' : waiting ? 'warn' : 'rest',
    title: [span(` ${LISTS.indexOf(name) + 1} ${look.title} `, focused ? 'focus' : waiting ? 'alert' : 'strong')],
    status: dotted(filter && span(`/${filter}`, 'warn')),
    foot: dotted(
      items.length > count &&
        (focused || first + count < items.length || name === 'team') &&
        span(`${index + 1} of ${items.length}`, 'dim'),
    ),
    lines: items.length > 0 ? lines : padded(wrap([span(empty, 'dim')], width)),
  };
}

export function listWindow(
  state: UiState,
  name: ListName,
  size: Size,
): { first: number; count: number; rowHeight: number } {
  const { items, index } = listOf(state, name);
  const { height } = textArea(size);
  const share = Math.floor(height / Math.max(1, items.length));
  // The most lines per row. An oracle (history search) answer may fill its pane: reading one beats glimpsing many.
  const said = (key: 'doing' | 'next'): number => Number(state.view.agents.some((agent) => agent[key]));
  const most = { team: 2 + said('doing') + said('next'), needs: 2, feed: 1, syscalls: 1, trust: 2, oracle: height }[
    name
  ];
  const rowHeight = clamp(share, name === 'oracle' ? Math.min(height, 3) : 1, most);
  const count = Math.floor(height / rowHeight);
  return { first: firstRow(index, items.length, count), count, rowHeight };
}

type Look<Item> = {
  title: string;
  empty(keymap: Keymap): string;
  /** Draws a row in a one-line and a multi-line form. The longer form is used if the whole list fits that way. */
  draw(item: Item, width: number, all: Item[], name: Tone): { short: Line; long?: Line[] };
};

/** The width of the state column, which must fit `✓ unverified`. */
const STATE_WIDTH = 12;
/** A row's text is cut to this length before layout, to save work. No more would be visible. */
const ROW_LENGTH = 240;

const CONFIDENCE = {
  HIGH: 'good',
  MEDIUM: 'accent',
  LOW: 'warn',
  INSUFFICIENT_DATA: 'dim',
  SHADOW_MIND_STALE: 'warn',
} as const;
const SHORTENED: Record<string, string> = { INSUFFICIENT_DATA: 'NO DATA', SHADOW_MIND_STALE: 'STALE' };

export const LOOKS: { [Name in ListName]: Look<Items[Name]> } = {
  team: {
    title: 'Team',
    empty: (keymap) => `No agents yet. Press ${keyOf(keymap, 'dispatch')} to give the team a goal.`,
    draw(member, width, all, tone) {
      const { agent, task, branch, trunk } = member;
      const mail =
        agent.held > 0
          ? [span(`${agent.held} held `, 'warn')]
          : agent.unread > 0
            ? [span(`✉${agent.unread} `, 'warn')]
            : [];
      const context =
        agent.contextPercent === null || agent.state === 'stopped'
          ? []
          : [span(`${Math.round(agent.contextPercent)}%`, agent.contextPercent >= 80 ? 'warn' : 'dim')];
      const narrow = width < 28;
      const spent = agent.role === 'command' ? [] : [span(dollars(agent.costUsd), 'dim')];
      const cost = narrow ? [] : spent;
      const room = width - STATE_WIDTH - (narrow ? 1 : 8);
      const nameWidth = Math.min(room, Math.max(8, ...all.map((other) => widthOf(other.branch + other.agent.name))));
      const start = [
        ...spread(
          [
            span(branch, 'dim'),
            span(
              shortName(
                agent.name,
                nameWidth - widthOf(branch),
                all.map(({ id }) => id),
              ),
              tone,
            ),
          ],
          [],
          nameWidth,
        ),
        span(' '),
        stateOf(member),
      ];
      const lead = task?.waitsFor ?? task?.mode;
      const about = (lead ? `${lead} · ` : '') + headline(task?.title ?? agent.note ?? agent.role, ROW_LENGTH);
      return {
        short: spread(start, [...mail, ...(width >= 38 ? [...context, span(' ')] : []), ...cost], width),
        long: [
          spread(start, cost, width),
          spread([span(trunk + about, 'dim')], [...mail, ...(narrow ? spent : context)], width),
          ...progressOf(agent).map((part) => [span(trunk, 'dim'), part]),
        ],
      };
    },
  },
  needs: {
    title: 'Needs you',
    empty: () => 'Nothing waits for you. Permissions, questions and finished goals come here.',
    draw: drawNeed,
  },
  feed: {
    title: 'Feed',
    empty: () => 'Nothing new. Answers, flags and news that needs no decision come here.',
    draw: drawNeed,
  },
  syscalls: {
    title: 'Syscalls',
    empty: () => 'Each call that an agent makes to the supervisor, such as sending mail, appears here.',
    draw(row, width, all, tone) {
      const callers = [...new Set(all.map((other) => other.caller))];
      const room = clamp(Math.max(...callers.map(({ length }) => length)), 4, 12);
      const caller = column(shortName(row.caller, room, callers), room, tone);
      const call = [
        span(`${clock(row.at)} `, 'dim'),
        ...caller,
        span(` ${row.name.toUpperCase()} `, 'accent'),
        span(headline(row.summary, ROW_LENGTH)),
      ];
      return { short: spread(call, [row.ok ? span('OK', 'good') : span('ERR', 'bad')], width) };
    },
  },
  trust: {
    title: 'Trust',
    empty: () => "A role's standing appears here, as a trust score, once its work has been checked.",
    draw: drawStanding,
  },
  oracle: {
    title: 'Oracle',
    empty: (keymap) => `Press ${keyOf(keymap, 'intuit')} to look up an error and its fix in the team's history.`,
    draw(row, width, _all, tone) {
      const confidence = span(`${SHORTENED[row.confidence] ?? row.confidence} `, CONFIDENCE[row.confidence]);
      const question = [confidence, span(headline(row.question, ROW_LENGTH), tone)];
      const answer = row.answer
        .split('\n', 5)
        .flatMap((line) => wrap([span(headline(line, ROW_LENGTH), 'dim')], width - 2));
      return { short: question, long: [question, ...answer.map((line) => [span('  '), ...line])] };
    },
  },
};

function drawNeed({ decision, note }: Need, width: number, _all: Need[], tone: Tone): { short: Line; long?: Line[] } {
  const { at, text } = decision ?? note;
  const summary = headline(text, ROW_LENGTH);
  if (!decision) {
    const from = note.from === SUPERVISOR ? [] : [span(`${note.from} `, tone)];
    return { short: [...from, span(summary, note.topic === 'trouble' ? 'bad' : from.length > 0 ? 'plain' : tone)] };
  }
  const who = span(`${decision.agent ?? SUPERVISOR} `, tone);
  return {
    short: [who, span(summary)],
    long: [spread([who, span(kindOf(decision), 'warn')], [span(clock(at), 'dim')], width), [span(`  ${summary}`)]],
  };
}

const ARROWS = { rising: span('↑', 'good'), steady: span('→', 'dim'), falling: span('↓', 'bad') };

const STAGE_TONES: Record<string, Tone> = { trusted: 'good', deprecated: 'warn', quarantined: 'bad' };

/** In a narrow pane, a role's trust level (such as "trusted") is shortened to this many letters. */
const SHORT_STAGE = 3;

function drawStanding(
  row: RoleStanding,
  width: number,
  all: RoleStanding[],
  tone: Tone,
): { short: Line; long: Line[] } {
  const widest = (text: (other: RoleStanding) => string): number => Math.max(...all.map((other) => text(other).length));
  const stage = stageOf(row);
  const stageTone = STAGE_TONES[stage] ?? 'dim';
  const weight = span(` ${row.weight.toFixed(2)}`, toneOf(row));
  const bound = span(` ≥${row.lowerBound.toFixed(2).replace(/^0/, '')}`, 'dim');
  const countWidth = widest(({ count }) => ` ${count}`);
  const nameWidth = widest(({ role }) => role);

  const room = width - ' 0.00 ≥.00↑'.length - countWidth;
  const stageWidth = room - nameWidth > widest(stageOf) ? widest(stageOf) : SHORT_STAGE;
  const short = [
    ...column(
      shortName(
        row.role,
        room - stageWidth - 1,
        all.map(({ role }) => role),
      ),
      room - stageWidth - 1,
      tone,
    ),
    span(` ${stage.slice(0, stageWidth).padEnd(stageWidth)}`, stageTone),
    weight,
    bound,
    span(`${row.count}`.padStart(countWidth)),
    ARROWS[row.trend],
  ];

  const record = [
    span(` ${row.confirmed}✓`, row.confirmed > 0 ? 'good' : 'dim'),
    span(` ${row.refuted}✗`, row.refuted > 0 ? 'bad' : 'dim'),
  ];
  const recordWidth = widest(({ confirmed, refuted }) => ` ${confirmed}✓ ${refuted}✗`);
  const length = clamp(width - nameWidth - recordWidth - ' 0.00  '.length, 0, 12);
  const filled = Math.round(row.weight * length);
  const bar = length < 3 ? [] : [span(` ${'━'.repeat(filled)}`, toneOf(row)), span('─'.repeat(length - filled), 'dim')];
  const long = [
    spread([...column(row.role, Math.min(width - 13, nameWidth), tone), ...bar, weight], record, width),
    spread([span(`  ${stage}`, stageTone)], [bound, span(` of ${row.count} `, 'dim'), ARROWS[row.trend]], width),
  ];
  return { short, long };
}

function stageOf({ stage, quarantined }: RoleStanding): string {
  return quarantined ? 'quarantined' : stage;
}

function toneOf({ count, weight }: RoleStanding): Tone {
  return count === 0 ? 'dim' : weight >= 0.85 ? 'good' : weight >= DOUBTED_WEIGHT ? 'warn' : 'bad';
}
