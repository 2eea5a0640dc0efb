// Times every command, syscall and dashboard view on a team and on one ten times larger: npm run bench:all [-- PART...]
// VERBOSE=1 also prints each time and each refusal as it comes.
import { readFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { median } from '../measure.js';
import { withRig } from '../recovery/report.js';
import { product, until } from '../recovery/rig.js';
import { NEXUS, run } from '../sides.js';
import { Terminal } from '../terminal.js';
import { writeHistory } from './history.js';
import { printResults } from './results.js';
import { AGENT, AGENT_LAST, dropLetters, NOT_TIMED, ON_DUTY, OPERATOR, VIEWS } from './steps.js';
import { createTeam, fill } from './team.js';
import { seed } from './words.js';

/** A call that changes nothing is repeated, unless it is slow, and its median counts. */
const ROUNDS = 3;
const SLOW_MS = 1500;

/** The runners act just after a command has answered, and their stalls are the command's too. */
const AFTERMATH_MS = 15;

/** A view that takes longer has probably been renamed. */
const VIEW_MS = 10_000;

/** An agent that takes longer has probably been renamed too. */
const START_SECONDS = 20;

const COMMANDS = new Map(product.commandList().map((command) => [command.name, command]));
const PARTS = { views, goal: oneWorkerGoal, commands, drop, restart, million };

const parts = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = parts.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) throw new Error(`There is no part named ${unknown}. Choose from ${Object.keys(PARTS).join(', ')}.`);

const results = { rows: [], ownTime: [], million: [], untimed: [] };
const teams = [];
const sides = [];
const loadBefore = loadavg()[0];

await withRig({ close: () => Promise.all(teams.map((team) => team.close())) }, async () => {
  for (const scale of parts.some((name) => name !== 'million') ? [1, 10] : []) {
    const team = Object.assign(newTeam(), { neighbour: newTeam() });
    sides.push({ team, scale, last: {}, ...(await fill(team, scale)) });
  }
  for (const [name, part] of Object.entries(PARTS)) if (parts.includes(name)) await part();
  const load = `${loadBefore.toFixed(1)} before and ${loadavg()[0].toFixed(1)} after`;
  printResults(results);
  console.log(`\n${cpus().length} cores, Node ${process.versions.node}, load average ${load}, SEED=${seed}.`);
});

function newTeam() {
  teams.push(createTeam());
  return teams.at(-1);
}

/** Times `work` on each side in turn. It may return its own time, if only a part of it counts. */
async function measure(name, rounds, work, on = sides) {
  const runs = on.map(() => ({ times: [], stall: 0 }));
  let refusal;
  for (let round = 0; round < rounds && !(runs.at(-1).times[0] > SLOW_MS); round++) {
    for (const [index, side] of on.entries()) {
      const [since, began] = [Date.now(), performance.now()];
      const own = await work(side).catch((error) => {
        if (typeof error.code !== 'string' || error.code === 'supervisor-gone') throw error;
        refusal = error.code;
        if (process.env.VERBOSE) console.error(`${name}: ${error.message}`);
      });
      runs[index].times.push(own ?? performance.now() - began);
      await delay(AFTERMATH_MS);
      runs[index].stall = Math.max(runs[index].stall, side.team.stallSince(since));
    }
  }
  if (process.env.VERBOSE)
    console.error(
      process.uptime().toFixed(0),
      name,
      JSON.stringify(runs, (_, value) => (typeof value === 'number' ? Math.round(value) : value)),
    );
  return {
    name,
    refusal,
    times: runs.map(({ times }) => median(times)),
    stall: Math.max(...runs.map(({ stall }) => stall)),
  };
}

async function commands() {
  const forAgents = ({ callers, onDuty, linked }) => callers !== 'operator' && !onDuty && !linked;
  const forOperator = ({ callers }) => callers === 'operator' || callers === 'anyone';
  const unlisted = (steps, isOffered) =>
    [...COMMANDS.values()]
      .filter(
        (command) => isOffered(command) && !NOT_TIMED.includes(command.name) && command.input.safeParse({}).success,
      )
      .filter(({ name }) => !steps.some(([listed]) => listed === name))
      .map(({ name, local }) => [name, () => (local ? [] : {})]);
  const syscalls = [...unlisted([...AGENT, ...AGENT_LAST], forAgents), ...AGENT];
  const own = [...unlisted(OPERATOR, forOperator), ...OPERATOR];
  for (const step of syscalls) await timeCall(step, /^planner$/);
  for (const step of own) await timeCall(step);
  for (const [name, inputOf, agent] of ON_DUTY) await timeCall([name, inputOf], agent);
  for (const step of AGENT_LAST) await timeCall(step, /^planner$/);
  const timed = [...syscalls, ...own, ...ON_DUTY, ...AGENT_LAST].map(([name]) => name);
  results.untimed = [...COMMANDS.keys()].filter((name) => ![...timed, 'up', 'down'].includes(name));
}

/** This comes after the other parts on these teams, since the new supervisor has no probe for stalls. */
async function restart() {
  for (const name of ['down', 'up']) results.rows.push(await measure(name, 1, ({ team }) => cli(team, [name])));
}

async function timeCall([name, inputOf, note], agent) {
  const { query, local } = COMMANDS.get(name);
  const label = [agent && 'syscall', name, note].filter(Boolean).join(' ');
  // Agents that an earlier call started would take the cores from this one.
  for (const { team } of sides)
    await until('the agents to start', async () => !(await team.call('status')).agents.some(isStarting), START_SECONDS);
  const row = await measure(label, query && !local && label !== 'log' ? ROUNDS : 1, async (side) => {
    const input = inputOf(side);
    if (Array.isArray(input)) return cli(side.team, [...name.split(' '), ...input]);
    const connection = await product.connectIfRunning(side.team.project, await environmentOf(side.team, agent));
    const began = performance.now();
    side.last[name] = (await connection.call(name, input).finally(() => connection.close())).data;
    return performance.now() - began;
  });
  results.rows.push(row);
}

function isStarting({ state }) {
  return state === 'starting';
}

/** A caller with an agent's token is that agent. */
async function environmentOf(team, agent) {
  if (!agent) return team.env;
  const isWorking = ({ name, state }) => agent.test(name) && /working|blocked|idle/.test(state);
  const look = async () => (await team.call('status')).agents.find(isWorking);
  const { pid } = await until(`an agent named ${agent}`, look, START_SECONDS).catch((error) => {
    throw Object.assign(error, { code: 'agent-not-found' });
  });
  const [, token] = /NEXUS_TOKEN=([^\0]*)/.exec(readFileSync(`/proc/${pid}/environ`, 'utf8')) ?? [];
  return { ...team.env, NEXUS_TOKEN: token };
}

/** Exit status 1 is an answer too, as from `doctor`. */
async function cli({ project, env }, args) {
  await run([process.execPath, NEXUS, ...args], { cwd: project.root, env }).catch((error) => {
    if (error.exitCode !== 1) throw error;
  });
}

async function views() {
  const shown = async ({ terminal }, began, pattern) => {
    await terminal.shows(pattern, VIEW_MS);
    return terminal.lastOutputAt - began;
  };
  const open = (side) => {
    const began = performance.now();
    side.terminal = new Terminal([process.execPath, NEXUS], { cwd: side.team.project.root, env: side.team.env });
    return shown(side, began, /1 Team/);
  };
  try {
    results.rows.push(await measure('view: first frame', 1, open));
    for (const { terminal } of sides) {
      terminal.type('1/filler\r');
      await terminal.shows(/\/filler/);
    }
    for (const [name, [keys, pattern]] of Object.entries(VIEWS)) {
      const visit = async (side) => {
        const began = performance.now();
        side.terminal.type(keys);
        const ms = await shown(side, began, pattern);
        side.terminal.type('\x03');
        await side.terminal.shows(/╭ 1 Team.* d dispatch /s, VIEW_MS);
        return ms;
      };
      results.rows.push(await measure(`view: ${name}`, 1, visit));
    }
  } finally {
    await Promise.all(sides.map(({ terminal }) => terminal?.close()));
  }
}

/** The fake agent answers at once and the check is `true`, so only the agent's start is subtracted. */
async function oneWorkerGoal() {
  let goals = 0;
  const row = await measure('a one-worker goal, dispatch to landing', ROUNDS, async ({ team }) => {
    const name = `solo-${goals++}`;
    const began = performance.now();
    const id = await team.finish({ task: `<write ${name}>`, name });
    await team.call('land', { id });
    const ms = performance.now() - began;
    const entries = team.journal().filter(({ agent }) => agent === name);
    const at = (wanted) => entries.find(({ type }) => type === wanted).at;
    await team.quiet();
    return ms - (at('agent.session') - at('agent.launched'));
  });
  results.rows.push(row);
  results.ownTime = row.times;
}

async function drop() {
  const row = await measure('200 and 2,000 files in bus/drop/', 1, async ({ team, scale }) => {
    const sent = dropLetters(team, 200 * scale);
    const began = performance.now();
    await sent();
    return performance.now() - began;
  });
  results.rows.push(row);
}

async function million() {
  const team = newTeam();
  const side = { team, old: writeHistory(team.project, 1_000_000) };
  (await team.start()).close();
  const once = ([name, inputOf, note = ''], rounds) =>
    measure(`${name} ${note}`.trim(), rounds, async () => void (await team.call(name, inputOf(side))), [side]);
  const steps = OPERATOR.filter(([name, , note]) => name === 'trace' || note?.startsWith('--'));
  // This history was written without a supervisor, so the first call waits for the journal's index to be built.
  results.indexing = await once(steps[0], 1);
  for (const step of steps) results.million.push(await once(step, ROUNDS));
}
