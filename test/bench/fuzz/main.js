// npm run fuzz -- [--seed N] [--cases N] [--hang-ms N] [PARSER…]
import { parseArgs } from 'node:util';
import { load } from '../oracle/product.js';

const text = (fallback) => ({ type: 'string', default: fallback });
const { values, positionals } = parseArgs({
  options: { seed: text('1'), cases: text('10000'), 'hang-ms': text('30000') },
  allowPositionals: true,
});
const { fuzz, PARSERS } = await load('bench/fuzz/fuzz.ts');
const [seed, cases, hangMs] = [values.seed, values.cases, values['hang-ms']].map(Number);

for (const parser of positionals.length > 0 ? positionals : PARSERS) {
  if (!PARSERS.includes(parser)) throw new Error(`The parsers are: ${PARSERS.join(', ')}.`);
  const { taken, slowest, faults } = fuzz(parser, { seed, cases, hangMs, pumps: true });
  console.log(
    `${parser}: ${cases} cases, ${taken} taken, ${faults.length} crashes or hangs, slowest ${slowest.ms} ms of CPU`,
  );
  console.log(`  slowest: ${slowest.input}`);
  for (const { number, error, input } of faults.slice(0, 10)) console.log(`  case ${number}: ${error}\n    ${input}`);
  if (faults.length > 0) process.exitCode = 1;
}
