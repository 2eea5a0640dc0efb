// Keeps one supervisor at work, and watches its heap and descriptors: npm run bench:soak [-- MINUTES]
import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { median } from '../measure.js';
import { dropLetter, equip, goalOrder } from './load.js';
import { argument, megabytes, report, withRig } from './report.js';
import { createRig, until } from './rig.js';

const ROUND_MS = 30_000;
const LETTERS = 20;

// In a shorter run, the four quarters would share samples.
const minutes = Math.max(2, argument(1, 60));
const samples = [];

await withRig(createRig(), async (rig) => {
  await equip(rig);
  const pid = rig.pid();
  const dashboard = await rig.start();
  dashboard.watch(() => undefined);
  const start = Date.now();
  for (let round = 1; Date.now() < start + minutes * 60_000; round++) {
    const paced = delay(ROUND_MS);
    await Promise.all([landGoal(rig, round), chatter(rig, round)]);
    await paced;
    const { heapUsed, rss } = await rig.probe();
    const descriptors = readdirSync(`/proc/${pid}/fd`).length;
    const { seq } = await rig.call('status');
    samples.push({ heapUsed, rss, descriptors, seq });
    console.log(
      `minute ${((Date.now() - start) / 60_000).toFixed(1)}: ${seq} events, heap ${megabytes(heapUsed)}, resident ${megabytes(rss)}, ${descriptors} descriptors`,
    );
  }
  dashboard.close();
  // The first quarter is left out: in it code is compiled, and the lists of recent rows fill.
  const [heap, resident, descriptors] = ['heapUsed', 'rss', 'descriptors'].map((key) =>
    [1, 3].map((quarter) => {
      const part = samples.slice((quarter * samples.length) / 4, Math.ceil(((quarter + 1) * samples.length) / 4));
      return median(part.map((sample) => sample[key]));
    }),
  );
  report([
    ['Work', `${minutes} minutes, ${samples.length} goals landed, ${samples.at(-1).seq} events`],
    ['Heap, second quarter and last; within 10%', heap.map(megabytes).join(', '), heap[1] <= 1.1 * heap[0]],
    ['Descriptors; no more', descriptors.join(', '), descriptors[1] <= descriptors[0]],
    ['Resident memory', resident.map(megabytes).join(', ')],
  ]);
});

async function landGoal(rig, round) {
  const { id } = await rig.call('dispatch', goalOrder(`job${round}`));
  const { state, result } = await rig.call('wait', { id, timeout: 600 });
  if (state !== 'done') throw new Error(`${id} is ${state}: ${result}`);
  await rig.call('land', { id });
  if (round % 5 === 0) await rig.call('prune');
}

/**
 * Mail by both routes, a dashboard that comes and goes, a program in a pane, and a question for the oracle's thread. The
 * first message gives the reader a goal that it never closes, so there are reminders and failures too. More would put its
 * role in quarantine.
 */
async function chatter(rig, round) {
  const visitor = await rig.start();
  visitor.watch(() => undefined);
  const name = `program${round}`;
  await rig.call('run', { name, cmd: ['sh', '-c', 'seq 2000; exec cat'] });
  for (let letter = 0; letter < LETTERS; letter++) {
    if (letter % 2) dropLetter(rig, `${round}-${letter}`);
    else
      await rig.call('send', { to: 'reader', type: letter ? 'info' : undefined, text: `<letter ${round}-${letter}>` });
    await delay(500);
  }
  await rig.call('peek', { agent: name });
  await rig.call('kill', { agent: name });
  await rig.call('intuit', { question: `Has job${round} failed before?` });
  await rig.call('inbox');
  await until('the mail to be read', async () =>
    (await rig.call('status')).agents.every(({ name, unread }) => name !== 'reader' || !unread),
  );
  visitor.close();
}
