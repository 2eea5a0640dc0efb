import { dollars } from './budget.ts';
import type { Gate, GateState } from './goal.ts';
import type { TaskState } from './task.ts';
import { headline } from './text.ts';
import type { TaskView } from './view.ts';

/** A span of text within a line. The dashboard colours it by `tone`, but it must also make sense without colour. */
export type Piece = { text: string; tone: 'plain' | 'strong' | 'dim' | 'accent' | 'good' | 'warn' | 'bad' };

const BAR_WIDTH = 16;
/** Columns are aligned up to this width. A longer name or reason shifts only its own row. */
const WIDEST_COLUMN = 26;
/** The fewest characters of a title that are worth showing. */
const SHORTEST_TITLE = 8;

const MARKS: Record<TaskState | GateState, Piece> = {
  queued: { text: '○', tone: 'dim' },
  open: { text: '○', tone: 'dim' },
  running: { text: '●', tone: 'accent' },
  checking: { text: '◐', tone: 'accent' },
  reviewing: { text: '◐', tone: 'accent' },
  done: { text: '✓', tone: 'good' },
  passed: { text: '✓', tone: 'good' },
  changes: { text: '↺', tone: 'warn' },
  survived: { text: '✓', tone: 'good' },
  modified: { text: '↺', tone: 'warn' },
  overturned: { text: '✗', tone: 'bad' },
  waived: { text: '–', tone: 'warn' },
  failed: { text: '✗', tone: 'bad' },
  cancelled: { text: '–', tone: 'dim' },
};

/** Draws a goal's progress bar, task tree and required reviews. Titles are cut to fit `width`. */
export function graphLines(goal: TaskView, tasks: TaskView[], width: number): Piece[][] {
  const work = tasks.filter((task) => task.goal === goal.id && task.state !== 'cancelled');
  const done = work.filter(({ state }) => state === 'done').length;
  const filled = Math.round((BAR_WIDTH * done) / Math.max(1, work.length));
  const facts = [goal.mode, goal.class, dollars(goal.costUsd ?? 0)].filter(Boolean);
  return [
    [
      {
        text: `${goal.id} ${headline(goal.title, Math.max(SHORTEST_TITLE, width - goal.id.length - 1))}`,
        tone: 'strong',
      },
    ],
    [
      { text: '█'.repeat(filled), tone: MARKS[goal.state].tone },
      { text: '░'.repeat(BAR_WIDTH - filled), tone: 'dim' },
      { text: ` ${done} of ${work.length} done · ${facts.join(' · ')}`, tone: 'plain' },
    ],
    ...taskLines([{ task: goal, branch: '' }, ...beneath(goal.id, tasks, '')], width),
    ...(goal.gates.length > 0 ? [gatesLine(goal.gates)] : []),
  ];
}

export function gatesLine(gates: Gate[]): Piece[] {
  return gates.flatMap(({ name, state }, index): Piece[] => [
    { text: index === 0 ? 'Gates: ' : ', ', tone: 'dim' },
    { text: `${headline(name, 64)} (${state})`, tone: state === 'open' ? 'plain' : MARKS[state].tone },
  ]);
}

type Row = { task: TaskView; branch: string };

function beneath(parent: string, tasks: TaskView[], trunk: string): Row[] {
  const own = tasks.filter((task) => task.parent === parent);
  return own.flatMap((task, index) => {
    const last = index === own.length - 1;
    return [{ task, branch: trunk + (last ? '└ ' : '├ ') }, ...beneath(task.id, tasks, trunk + (last ? '  ' : '│ '))];
  });
}

function taskLines(rows: Row[], width: number): Piece[][] {
  const who = ({ task, branch }: Row): string => `${branch}  ${task.id} ${task.agent}`;
  const widest = (texts: string[]): number =>
    Math.max(0, ...texts.map(({ length }) => length).filter((length) => length <= WIDEST_COLUMN));
  const whoWidth = widest(rows.map(who));
  const standingWidth = widest(rows.map(({ task }) => standingOf(task)));
  return rows.map((row) => {
    const { task, branch } = row;
    const mark = MARKS[task.state === 'done' && task.verdict === 'changes' ? 'changes' : task.state];
    const title = task.parent ? task.title : '';
    const after = task.dependsOn.length > 0 ? `← ${task.dependsOn.join(' ')}  ` : '';
    const start: Piece[] = [
      { text: branch, tone: 'dim' },
      mark,
      {
        text: `${who(row)
          .padEnd(whoWidth)
          .slice(branch.length + 1)}  `,
        tone: 'plain',
      },
      { text: `${standingOf(task).padEnd(standingWidth)}  `, tone: mark.tone },
      { text: after, tone: 'accent' },
    ];
    const room = start.reduce((left, { text }) => left - text.length, width);
    return [...start, { text: room < SHORTEST_TITLE ? '' : headline(title, room), tone: 'dim' }];
  });
}

function standingOf({ landed, state, verdict, conclusion, waitsFor, verification }: TaskView): string {
  if (landed) return 'landed';
  if (state !== 'done') return waitsFor ?? state;
  return verdict ?? conclusion ?? (verification === 'unverified' || verification === 'waived' ? verification : state);
}
