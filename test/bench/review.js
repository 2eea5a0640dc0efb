// Times the review screen in a real terminal, from a key to its output: npm run bench:review
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { median, quantile } from './measure.js';
import { report } from './recovery/report.js';
import { createRig, product, until } from './recovery/rig.js';
import { Terminal } from './terminal.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const SOURCE = here('../../src/kernel/goals');
const ROUNDS = 5;
const FRAME_MS = 16;

const code = readdirSync(SOURCE).map((name) => [name, readFileSync(join(SOURCE, name), 'utf8')]);
const lines = code.flatMap(([, text]) => text.split('\n'));
const edited = (text) => text.replaceAll('goal.id', 'goal.name');

/** Each change has a file that sorts first, and whose first line is `FIRST`. */
const CHANGES = {
  'An ordinary diff': { limit: 150, files: () => code.map(([name, text]) => [`src/${name}`, edited(text)]) },
  '20,000 files': {
    limit: 1000,
    files: () => Array.from({ length: 20_000 }, (_, at) => [`src/${at % 100}/${at}.ts`, `export const n = ${at};\n`]),
  },
  '500,000 lines in one file': {
    limit: 1000,
    first: Array.from({ length: 500_000 }, (_, at) => lines[at % lines.length]).join('\n'),
    files: () => [],
  },
};

const rows = [];
for (const [name, change] of Object.entries(CHANGES)) {
  const { opens, keys } = await measure(change);
  rows.push(
    [`${name}: open on the first file`, `${median(opens).toFixed(0)} ms`, median(opens) <= change.limit],
    [
      `${name}: a key`,
      `median ${median(keys).toFixed(1)} ms, 95% ${quantile(keys, 0.95).toFixed(1)} ms`,
      median(keys) <= FRAME_MS,
    ],
  );
}
report(rows);

async function measure({ files, first = lines.slice(0, 400).join('\n') }) {
  const rig = createRig({ variables: { COLORTERM: 'truecolor' } });
  const [opens, keys] = [[], []];
  try {
    cpSync(SOURCE, join(rig.project.root, 'src'), { recursive: true });
    rig.git('add', '-A');
    rig.git('commit', '-q', '-m', 'Add code');
    for (const [path, text] of [['a.ts', `FIRST\n${first}`], ...files()])
      product.writeWhole(join(rig.top, 'change', path), text);
    (await rig.start()).close();
    await rig.call('dispatch', { task: `<copy ${rig.top}/change>`, mode: 'fast', role: 'elite-engineer' });
    await rig.call('wait', { id: 't1' });
    // Large new files are held back at first.
    for (const { path } of (await rig.call('status')).tasks[0].held) await rig.call('let-in', { id: 't1', file: path });
    await rig.call('wait', { id: 't1' });
    await until('the stop', async () => (await rig.call('status')).agents.every(({ pid }) => pid === null));
    for (let round = 0; round < ROUNDS; round++) {
      const terminal = new Terminal([process.execPath, here('../../bin/nexus-tui.js')], {
        cwd: rig.project.root,
        env: rig.env,
      });
      const timed = async (key, text) => {
        const [arrived, start] = [terminal.arrival(text), performance.now()];
        terminal.type(key);
        return (await arrived) - start;
      };
      await terminal.shows(/1 Team/);
      terminal.type('\x1b]11;rgb:0000/0000/0000\x1b\\');
      await terminal.shows(/1 Team/);
      opens.push(await timed('D', 'FIRST'));
      terminal.type('o');
      await terminal.shows(/Lands/);
      await timed(']', 'FIRST');
      for (let key = 0; key < 150; key++) keys.push(await timed('j', '\x1b'));
      await terminal.close();
    }
  } finally {
    await rig.close();
  }
  return { opens, keys };
}
