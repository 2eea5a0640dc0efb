import { paragraphs } from '../../../kernel/index.ts';
import { dollars } from '../../../protocol/budget.ts';
import { table } from '../../../protocol/table.ts';
import { count, headline } from '../../../protocol/text.ts';
import { dayOf } from '../../../protocol/when.ts';
import type { Handlers } from '../../../supervisor/commands/handler.ts';
import type { Team } from '../../../supervisor/team.ts';
import type { TeamProgress, Totals } from '../records.ts';
import { COMPARED_GOALS, PROGRESS_ENTRIES, ProgressLog } from '../rules/progress.ts';

const DAYS = 90;

/** The text has only the latest goals and lessons. `--json` has them all. */
const SHOWN = 10;

/** How much further back than the period the first read goes, for the goals that come before its earliest lessons. */
const MARGIN_MS = 14 * 24 * 3600_000;

/** A log that has observed the journal from the time `from`, or from its start if that is 0, up to the entry `seq`. */
type Reading = { log: ProgressLog; from: number; seq: number };

/** Each team's last reading, so that the next one reads only what is new. */
const readings = new WeakMap<Team, Reading>();

export const PROGRESS_COMMANDS: Handlers<'progress'> = {
  async progress({ team }, { days = DAYS }) {
    const data = await progressSince(team, new Date().setHours(24 * (1 - days), 0, 0, 0));
    return { data, text: progressText(data, days) };
  },
};

/** Reads only as far back as the report needs, by doubling the margin until it is enough. */
async function progressSince(team: Team, since: number): Promise<TeamProgress> {
  // Take the tasks first: one that is archived during the read would be in neither place.
  const { tasks } = team.state;
  for (let margin = MARGIN_MS; ; margin *= 2) {
    const reading = await readingFrom(team, since - margin);
    for await (const entry of team.journal.ofKindAfter(reading.seq, ...PROGRESS_ENTRIES)) {
      // Another call may be reading the same entries.
      if (entry.seq <= reading.seq) continue;
      reading.log.observe(entry);
      reading.seq = entry.seq;
    }
    if (reading.from === 0 || reading.log.suffices(tasks, since, reading.from)) return reading.log.report(tasks, since);
  }
}

async function readingFrom(team: Team, from: number): Promise<Reading> {
  const seq = await team.journal.seqBefore(from);
  const last = readings.get(team);
  if (last && (last.from === 0 || last.from <= from)) return last;
  const reading = { log: new ProgressLog(), from: seq === 0 ? 0 : from, seq };
  readings.set(team, reading);
  return reading;
}

const MEASURES = ['GOALS', 'FIRST TRY', 'PROVEN', 'SEND-BACKS/GOAL', 'COST/GOAL'];

export function progressText({ goals, weeks, learnings }: TeamProgress, days: number): string {
  if (goals.length === 0) return `No goal that changes files has ended in the last ${count(days, 'day')}.`;
  const word = (value: boolean | null): string => (value === null ? '-' : value ? 'yes' : 'no');
  const goalRows = goals
    .slice(-SHOWN)
    .map(({ id, state, firstTry, proven, sendBacks, costUsd, title }) => [
      id,
      state,
      word(firstTry),
      word(proven),
      `${sendBacks}`,
      dollars(costUsd),
      title,
    ]);
  // The latest lessons have no goals after them yet, and must not crowd out a prompt edit, which is rare.
  const edits = learnings.filter(({ role }) => role !== null).slice(-SHOWN);
  const lessons = learnings.filter(({ role, after }) => role === null && after.goals > 0).slice(-SHOWN);
  const shown = [...edits, ...lessons].sort((one, other) => one.at - other.at);
  const learningRows = shown.flatMap(({ at, kind, text, before, after }) => [
    [dayOf(at), 'before', ...cells(before), `${kind}: ${headline(text, 60)}`],
    ['', 'after', ...cells(after), ''],
  ]);
  const isCut = goals.length > SHOWN || learnings.length > shown.length;
  return paragraphs(
    table(
      ['WEEK OF', ...MEASURES],
      weeks.map((row) => [row.week, ...cells(row)]),
      '',
    ),
    table(['GOAL', 'STATE', 'FIRST TRY', 'PROVEN', 'SEND-BACKS', 'COST', 'TITLE'], goalRows, ''),
    table(['LEARNED', '', ...MEASURES, 'WHAT'], learningRows, ''),
    shown.length > 0 &&
      `Each side has up to ${COMPARED_GOALS} goals. Goals differ, so a change does not show its cause.`,
    isCut && `\`progress --json\` has all ${count(goals.length, 'goal')} and ${count(learnings.length, 'comparison')}.`,
  );
}

function cells({ goals, firstTry, proven, sendBacks, costUsd }: Totals): string[] {
  const share = ({ count, of }: Totals['proven']): string =>
    of > 0 ? `${count}/${of} ${Math.round((100 * count) / of)}%` : '-';
  const means = goals > 0 ? [(sendBacks / goals).toFixed(1), dollars(costUsd / goals)] : ['-', '-'];
  return [`${goals}`, share(firstTry), share(proven), ...means];
}
