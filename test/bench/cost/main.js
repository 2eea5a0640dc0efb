// npm run bench:cost [-- --keep FOLDER]: what goals cost with the real Claude Code and a scripted model that wastes
// nothing. Each goal has a new team, so it starts with an empty prompt cache. `--keep` saves the requests.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { spawn } from 'node-pty';
import { createRig, product, until } from '../recovery/rig.js';
import { billedUnits, tokensOf } from './billing.js';

const { values } = parseArgs({ options: { keep: { type: 'string' } } });

const syscall = (name, input = {}) => ({ tool: `mcp__nexus__${name}`, input });
const write = (name) => ({ tool: 'Bash', input: { command: `echo ${name} > ${name}.txt` } });

/** Each step fails unless the request already has what the model needs for it, so a fetch cannot be left out unseen. */
async function step(agent, needs, reply) {
  const { raw } = await agent.hears();
  const lacking = needs.find((text) => !raw.includes(text));
  if (lacking) throw new Error(`${agent.name} was not told "${lacking}".`);
  await agent.replies(reply);
}

async function build(worker, name) {
  await step(worker, [`${name}.txt`], { calls: [write(name)] });
  await step(worker, [], { text: `### RESULT\nWrote ${name}.txt.\n\n### COMMIT MESSAGE\nAdd ${name}.txt` });
}

function review(model, ...names) {
  const verdict = syscall('review', { verdict: 'approve', notes: 'It has what the goal asks for.' });
  const diff = names.map((name) => `+++ b/${name}.txt`);
  return step(model.agent('deep-reviewer'), diff, { calls: [verdict] });
}

const GOALS = {
  'A boss, two workers and a review': {
    order: { task: 'Write one.txt and two.txt', role: 'cto' },
    async play(model) {
      const names = ['one', 'two'];
      const tasks = names.map((name) => syscall('dispatch', { name, task: `Write ${name}.txt` }));
      await step(model.agent('boss'), [], { calls: [...tasks, syscall('wait')] });
      await Promise.all(names.map((name) => build(model.agent(name), name)));
      await step(model.agent('boss'), ['Wrote one.txt', 'Wrote two.txt'], { text: '### RESULT\nBoth are written.' });
      await review(model, ...names);
    },
  },
  'A boss that hands over, and a review': {
    order: { task: 'Write one.txt', role: 'cto' },
    async play(model) {
      await step(model.agent('boss'), [], { calls: [syscall('hand-over')] });
      await build(model.agent('elite-engineer'), 'one');
      await review(model, 'one');
    },
  },
  'A small change and a review': {
    order: { task: 'Add one.txt' },
    async play(model) {
      await build(model.agent('elite-engineer'), 'one');
      await review(model, 'one');
    },
  },
  'A question': {
    order: { task: 'What is this project for?' },
    play: (model) => step(model.agent('elite-engineer'), [], { text: 'It has no files yet.' }),
  },
};

/** Runs `work` in a new project, and returns the bodies of the requests that its agents made, in order. */
async function requestsOf(work) {
  const bodies = [];
  const model = await product.startModel({ onRequest: ({ agent, raw }) => bodies.push({ agent, ...JSON.parse(raw) }) });
  const rig = createRig({ modelUrl: model.url, allow: ['Bash'] });
  try {
    await work(model, rig);
  } finally {
    await rig.close();
    await model.close();
  }
  return bodies;
}

const plain = await requestsOf(async (model, rig) => {
  const args = ['--name', 'plain', '--append-system-prompt', 'You are the agent `plain`.', '--', 'Add one.txt'];
  const claude = spawn('claude', args, { cwd: rig.project.root, env: rig.env });
  const exited = new Promise((resolve) => claude.onExit(resolve));
  try {
    await step(model.agent('plain'), [], { calls: [write('one')] });
    await step(model.agent('plain'), [], { text: 'Wrote one.txt.' });
  } finally {
    claude.kill();
    await exited;
  }
});

const runs = { 'Plain Claude Code: a small change': plain };
for (const [name, { order, play }] of Object.entries(GOALS))
  runs[name] = await requestsOf(async (model, rig) => {
    (await rig.start()).close();
    await rig.call('init', { check: 'true' });

    const { id } = await rig.call('dispatch', order);
    await play(model);
    const { state } = await rig.call('wait', { id, timeout: 60 });
    if (state !== 'done') throw new Error(`"${name}" is ${state}.`);
    await until('the agents to stop', async () => (await rig.call('status')).agents.every(({ pid }) => !pid));
  });

const rows = Object.entries(runs).map(([name, bodies]) => {
  const units = billedUnits(bodies);
  if (values.keep) product.writeWhole(join(values.keep, `${name}.json`), JSON.stringify({ bodies, units }));
  return [name, { requests: bodies.length, 'billed input units': Math.round(units.reduce((sum, each) => sum + each)) }];
});
console.table(Object.fromEntries(rows));
const worker = runs['A boss, two workers and a review'].find(({ agent }) => agent === 'one');
console.log(`A worker's first request is ${(tokensOf(worker) / tokensOf(plain[0])).toFixed(2)}× plain Claude Code's.`);
process.exit();
