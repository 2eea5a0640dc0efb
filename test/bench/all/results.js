import { LIVE } from './steps.js';

const GROWTH = { must: 13, aim: 10 };
const LIVE_GROWTH = { must: 13, aim: 1.5 };
const STALL_MS = { must: 100, aim: 20 };
const ONE_GOAL_MS = { must: 300, aim: 100 };
const OWN_TIME_MS = { must: 1000, aim: 300 };

/** A shorter time is mostly noise, so growth is counted from here. */
const FLOOR_MS = 5;

const ms = (value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;
const times = (value) => `${value.toFixed(1)}×`;
const growthOf = ({ times: [small, large] }) => Math.max(large, FLOOR_MS) / Math.max(small, FLOOR_MS);

/** Prints every row, nearest to a limit first, and then the table of docs/performance.md. */
export function printResults({ rows, ownTime, million, indexing, untimed }) {
  const badness = (row) => Math.max(growthOf(row) / GROWTH.must, row.stall / STALL_MS.must);
  console.log('| Work | Small | Large | Growth | Longest stall |\n| --- | --: | --: | --: | --: |');
  for (const row of rows.toSorted((a, b) => badness(b) - badness(a)))
    console.log(`| ${labelOf(row)} | ${row.times.map(ms).join(' | ')} | ${times(growthOf(row))} | ${ms(row.stall)} |`);
  for (const row of indexing ? [{ ...indexing, name: 'the first call' }, ...million] : [])
    console.log(`| ${labelOf(row)}, at a million events | | ${ms(row.times[0])} | | ${ms(row.stall)} |`);
  const refused = rows.filter(({ refusal }) => refusal).length;
  console.log(
    `\n${rows.length} rows, ${refused} of which timed a refusal. Not timed: ${untimed.join(', ') || 'none'}.\n`,
  );

  console.log('| Work | Worst | Must | Aim |\n| --- | --- | --- | --- |');
  printWorst('Ten times the size', rows, growthOf, times, GROWTH);
  printWorst(
    'The same, for live state',
    rows.filter(({ name }) => LIVE.test(name)),
    growthOf,
    times,
    LIVE_GROWTH,
  );
  printWorst("Longest stall of the supervisor's thread", [...rows, ...million], ({ stall }) => stall, ms, STALL_MS);
  printWorst('One goal, at a million events', million, ({ times: [time] }) => time, ms, ONE_GOAL_MS);
  const own = ownTime.map((time, index) => ({ name: index ? 'large team' : 'small team', time }));
  printWorst('Our own time in a one-worker goal', own, ({ time }) => time, ms, OWN_TIME_MS);
}

function labelOf({ name, refusal }) {
  return refusal ? `${name} (refused: ${refusal})` : name;
}

function printWorst(work, rows, figureOf, format, limits) {
  const [worst] = rows.toSorted((a, b) => figureOf(b) - figureOf(a));
  if (!worst) return;
  const verdicts = Object.values(limits).map((limit) => {
    const misses = rows.filter((row) => figureOf(row) > limit).length;
    return `${format(limit)} ${misses > 0 ? `**missed** by ${misses} of ${rows.length}` : 'met'}`;
  });
  console.log(`| ${work} | ${format(figureOf(worst))} (${labelOf(worst)}) | ${verdicts.join(' | ')} |`);
}
