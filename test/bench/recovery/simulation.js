// Plays seeded histories through the kernel, checking every rule: npm run bench:simulation [-- COMMANDS [SEED]]
import fc from 'fast-check';
import { load } from '../oracle/product.js';
import { argument, report } from './report.js';

const { history, simulate, tables, Event } = await load('simulation/simulation.ts');

/** The run stops after this many failures. A kernel that breaks every history would otherwise never reach its count. */
const MAX_BROKEN = 20;

const wanted = argument(1, 1_000_000);
const total = { commands: 0, events: 0, histories: 0, broken: 0 };
const typesOf = (schema) => schema.options?.flatMap(typesOf) ?? [schema.shape.type.value];
const [rules, types] = [new Set(), new Set()];

for (let seed = argument(2, 1); total.commands < wanted && total.broken < MAX_BROKEN; seed++) {
  try {
    const { world, commands } = simulate(fc.sample(history, { seed, numRuns: 1 })[0]);
    const entries = [...world.journal, ...(world.peer?.journal ?? [])];
    total.commands += commands.length;
    total.events += entries.length;
    for (const name of commands) rules.add(name);
    for (const { type } of entries) types.add(type);
  } catch (error) {
    total.broken++;
    console.log(`Seed ${seed}: ${error.stack.split('\n').slice(0, 4).join('\n')}`);
  }
  if (++total.histories % 500 === 0) console.log(`${total.commands} commands`);
}

function reach(seen, all) {
  const missed = all.filter((name) => !seen.has(name));
  return `${all.length - missed.length} of ${all.length}${missed.length > 0 ? `; not ${missed.join(', ')}` : ''}`;
}

report([
  ['Commands', `${total.commands} in ${total.histories} histories`, total.commands >= wanted],
  ['Events, each replayed', total.events],
  ['Rules reached', reach(rules, Object.keys(tables().rules))],
  ['Types of event reached', reach(types, typesOf(Event))],
  ['Histories that broke a rule, or replayed to another state', total.broken, total.broken === 0],
  ['CPU time', `${Math.round(process.cpuUsage().user / 1e6)} s`],
]);
