// Kills a busy supervisor at seeded random moments, then audits its work: npm run bench:kills [-- KILLS [SEED]]
import { once } from 'node:events';
import { mkdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { median } from '../measure.js';
import { audit } from './audit.js';
import { dropLetter, equip, goalOrder } from './load.js';
import { argument, report, withRig } from './report.js';
import { createRig, product, until } from './rig.js';

/**
 * A supervisor's lifetime is counted in the steps that tasks take. By the clock, a slow machine would be killed only ever as it starts
 * its agents.
 */
const LONGEST_LIFE = 5;
const LONGEST_LIFE_MS = 20_000;

/** A delay that makes as many kills fall between two journal entries, where git and the checks run, as on an entry. */
const JITTER_MS = 150;

const LANDING_METHODS = ['merge', 'squash', 'rebase'];

const kills = argument(1, 200);
const seed = argument(2, 1);
const dice = fc.sample(fc.noBias(fc.tuple(fc.nat(LONGEST_LIFE), fc.nat(JITTER_MS), fc.nat(9))), {
  seed,
  numRuns: kills,
});

/** What the supervisor has acknowledged. */
const promised = { goals: new Map(), letters: [], landings: new Map() };
const starts = [];
let killing = true;
let jobs = 0;

await withRig(createRig(), async (rig) => {
  await equip(rig);
  mkdirSync(join(rig.project.state, 'landings'));
  const killer = killAgainAndAgain(rig).finally(() => {
    killing = false;
  });
  await Promise.all([killer, keepLandingGoals(rig), keepLandingGoals(rig)]);
  report([
    ['Kills', `${starts.length}, seed ${seed}`, starts.length === kills],
    ['Median time to recover', `${Math.round(median(starts))} ms`],
    ...(await audit(rig, promised)),
  ]);
});

async function killAgainAndAgain(rig) {
  for (const [steps, jitter, luck] of dice) {
    await writeLetters(rig, 2 * starts.length);
    // The step that moves the branch lasts only some tens of milliseconds.
    const wait = (await liveFor(rig, steps, luck % 2 === 0)) ? jitter / 5 : jitter;
    await Promise.all([writeLetters(rig, 2 * starts.length + 1), delay(wait).then(rig.kill)]);
    if (luck === 0) await rig.killAsItStarts(4 * jitter);
    const start = performance.now();
    (await rig.start()).close();
    starts.push(performance.now() - start);
    if (starts.length % 10 === 0) console.log(`${starts.length} kills, ${promised.landings.size} goals landed`);
  }
}

/** A landing journals no step while it changes the checkout, so some kills are timed from its start. Returns whether this one was. */
async function liveFor(rig, steps, untilLanding) {
  const connection = await product.connectIfRunning(rig.project, rig.env);
  if (!connection) throw new Error('The supervisor ended by itself.');
  const { seq } = (await connection.call('status', {})).data;
  let left = steps;
  const stepped = new Promise((resolve, reject) => {
    const count = ({ data }) => data.seq > seq && /^task\.(?!slot)/.test(data.type) && --left <= 0 && resolve();
    if (steps === 0) resolve();
    else connection.call('log', { follow: true }, count).catch(reject);
  });
  const landings = watch(join(rig.project.state, 'landings'));
  const landing = untilLanding ? [once(landings, 'change').then(() => true)] : [];
  const isLanding = await Promise.race([stepped, delay(LONGEST_LIFE_MS), ...landing]);
  landings.close();
  connection.close();
  return isLanding === true;
}

async function keepLandingGoals(rig) {
  do {
    const number = ++jobs;
    const job = `job${number}`;
    // As a person would, check whether a command that was never answered took effect.
    const id = await persist(async () => {
      const made = (await rig.call('status')).tasks.find(({ agent }) => agent === job);
      return (made ?? (await rig.call('dispatch', goalOrder(job)))).id;
    });
    promised.goals.set(job, id);
    const { state, result } = await persist(() => rig.call('wait', { id, timeout: 600 }));
    if (state !== 'done') throw new Error(`${id} is ${state}: ${result}`);
    const commit = await persist(async () => {
      const { landed } = await rig.call('wait', { id });
      return landed ?? (await rig.call('land', { id, method: LANDING_METHODS[number % 3] })).commit;
    });
    promised.landings.set(job, commit);
    if (number % 4 === 0) await persist(() => rig.call('prune'));
  } while (killing);
}

/** Sends one message by each route. Delivery is promised only for a message that was acknowledged. */
async function writeLetters(rig, number) {
  dropLetter(rig, `dropped-${number}`);
  promised.letters.push(`dropped-${number}`);
  const letter = { to: 'reader', type: 'info', text: `<letter sent-${number}>` };
  const [sent] = await Promise.allSettled([rig.call('send', letter)]);
  if (sent.status === 'fulfilled') promised.letters.push(`sent-${number}`);
}

/** Tries again for as long as the supervisor dies before it answers. Any other refusal fails the benchmark. */
function persist(command) {
  const retry = (error) => {
    if (error.code !== 'supervisor-gone') throw error;
  };
  return until('an answer', () => command().catch(retry), 900);
}
