// Real Claude Code processes mail each other, on the scripted model: npm run bench:crowd [-- AGENTS [MESSAGES]]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { median, quantile } from '../measure.js';
import { argument, report, withRig } from './report.js';
import { createRig, product, until } from './rig.js';

/** How many `send` calls one reply of the model has. */
const BATCH = 16;

const agents = Math.max(2, argument(1, 32));
const messages = argument(2, Math.round((2000 * agents) / 32));
const hops = Math.min(Math.max(agents, 12), messages);
const names = Array.from({ length: agents }, (_, index) => `agent${index}`);

/** For each message: its recipient, when its `send` left the model, and each reading of it. */
const letters = new Map();
const outboxes = new Map(names.map((name) => [name, []]));
const inTurn = fewAtATime(availableParallelism());

const model = await product.startModel();
// This mail goes round in a loop, which one of the breakers would stop.
const config = { breakers: { replies: messages + 2 } };

await withRig(createRig({ modelUrl: model.url, config, variables: { PROBE_HOOKS: '1' } }), async (rig) => {
  (await rig.start()).close();
  const [{ id }] = await rig.call('decisions');
  await rig.call('answer', { id, choice: 'yes' });
  const began = performance.now();
  const states = async () => (await rig.call('status')).agents;
  const allRead = () => [...letters.values()].every(({ readings }) => readings.length > 0);
  const settle = async (what) => {
    await until(what, allRead, 900);
    await until('all to be idle', async () =>
      (await states()).every(({ state, unread }) => state === 'idle' && !unread),
    );
    const { hooks } = await rig.probe();
    // A receipt comes once the transcript has the message, which is after the model has read it.
    await until('the receipts', async () => (await rig.call('mail')).every(({ state }) => state !== 'handed'));
    return hooks;
  };
  (await rig.start()).close();
  const spawned = names.map((name) =>
    inTurn(async () => {
      await rig.call('spawn', { role: 'elite-engineer', name });
      await until(name, async () => (await states()).some((agent) => agent.name === name && agent.state === 'idle'));
    }),
  );
  await Promise.all(spawned);
  const pids = (await states()).map(({ pid }) => pid);
  // The first hook of each process is held on purpose, until it has fetched its syscalls.
  await rig.probe();
  const stopKnocking = knockAs(pids[0]);
  for (const name of names) void play(model.agent(name));

  // One message at a time goes round the ring, so that each finds its recipient idle.
  for (let hop = 0; hop < hops; hop++) letters.set(hop, { to: names[(hop + 1) % agents], readings: [] });
  outboxes.get(names[0]).push(0);
  await rig.call('send', { to: names[0], type: 'info', text: 'Begin.' });
  const quietHooks = await settle('the relay');
  const relayed = [...letters.values()];

  // Then every agent writes to every other at once.
  for (let id = hops; id < messages; id++) {
    const from = id % agents;
    letters.set(id, { to: names[(from + 1 + (Math.floor(id / agents) % (agents - 1))) % agents], readings: [] });
    outboxes.get(names[from]).push(id);
  }
  await rig.call('send', { to: 'all', type: 'info', text: 'Begin.' });
  const busyHooks = await settle('every letter');

  const knocks = await stopKnocking();
  const readOnce = [...letters.values()].filter(({ to, readings }) => readings.length === 1 && readings[0].by === to);
  const mail = await rig.call('mail');
  while (mail[0].id !== 'm1') mail.unshift(...(await rig.call('mail', { before: mail[0].id })));
  const receipts = mail.filter(({ text, state }) => /^<letter/.test(text) && state === 'delivered');
  const same = (await states()).filter(({ pid }) => pids.includes(pid));
  const delivery = median(relayed.map(({ sentAt, readings }) => readings[0].at - sentAt));
  const timed = [...quietHooks, ...busyHooks];
  const hooks = timed.map(({ ms }) => ms);
  const times = (all) => `${median(all).toFixed(1)} ms, ${quantile(all, 0.99).toFixed(1)} ms, of ${all.length}`;
  report([
    ['Claude Code processes, the same throughout', same.length, same.length === agents],
    ['Messages read once, by their addressee', `${readOnce.length} of ${messages}`, readOnce.length === messages],
    ['With a receipt', receipts.length, receipts.length === messages],
    ['Median delivery to an idle agent; under 1 s', `${Math.round(delivery)} ms, of ${hops}`, delivery < 1000],
    ['Hook answers, median and p99; under 10 ms', times(hooks), quantile(hooks, 0.99) < 10],
    ['The same, less the wait for a free core', times(timed.map(({ ms, queued }) => ms - queued))],
    ['Those during the relay', times(quietHooks.map(({ ms }) => ms))],
    ['A hook sent at random moments, timed by its sender', times(knocks)],
    ['Time taken', `${Math.round((performance.now() - began) / 1000)} s`],
  ]);
});

/** Reads mail when it is told of some, sends what it has to, and otherwise ends its turn. */
async function play(puppet) {
  const outbox = outboxes.get(puppet.name);
  for (;;) {
    const { said, attached, results } = await puppet.hears();
    puppet.requests.length = 0;
    for (const [, number] of (attached + results).matchAll(/<letter (\d+)>/g)) {
      const id = Number(number);
      letters.get(id).readings.push({ by: puppet.name, at: performance.now() });
      if (id + 1 < hops) outbox.push(id + 1);
    }
    const reads = said.includes('Mail waits') || results.includes('Call inbox again');
    if (!reads && outbox.length === 0) await puppet.says('Done.');
    else
      await inTurn(async () => {
        const calls = outbox.splice(0, BATCH).map((id) => {
          const { to } = Object.assign(letters.get(id), { sentAt: performance.now() });
          return { tool: 'mcp__nexus__send', input: { to, text: `<letter ${id}>` } };
        });
        await puppet.replies({ calls: reads ? [...calls, { tool: 'mcp__nexus__inbox', input: {} }] : calls });
        await puppet.hears();
      });
  }
}

/** Real agents spend most of a turn waiting for the model. One that answered all at once would measure only the CPU. */
function fewAtATime(limit) {
  const waiting = [];
  let free = limit;
  return async (work) => {
    if (free-- <= 0) await new Promise((resolve) => waiting.push(resolve));
    return work().finally(() => {
      free++;
      waiting.shift()?.();
    });
  };
}

/** Sends hooks with an agent's token, from a session of its own as an agent has. Returns the function that ends it. */
function knockAs(pid) {
  const [args, env] = ['cmdline', 'environ'].map((name) => readFileSync(`/proc/${pid}/${name}`, 'utf8').split('\0'));
  const { hooks } = JSON.parse(readFileSync(args[args.indexOf('--settings') + 1], 'utf8'));
  const token = env.find((variable) => variable.startsWith('NEXUS_TOKEN=')).split('=')[1];
  const child = fork(new URL('knock.js', import.meta.url), { env: {}, detached: true });
  child.send({ url: hooks.CwdChanged[0].hooks[0].url, token, cwd: '/' });
  return async () => {
    child.send('stop');
    const [times] = await once(child, 'message');
    child.disconnect();
    return times;
  };
}
