// Times each step of a goal that adds many files, at three sizes: npm run bench:landing [-- FILES]
import { argument, report } from './recovery/report.js';
import { createRig, product, until } from './recovery/rig.js';

/** Ten times the files may take this many times as long. `prune` is mostly the file system's deleting, and only informs. */
const MOST_GROWTH = 13;

const large = argument(1, 30_000);
const sizes = [3, large / 10, large];
const times = [];
for (const files of sizes) times.push(await measure(files));
report(
  Object.keys(times[0]).map((step) => {
    const [few, some, many] = times.map((time) => time[step]);
    const each = [few, some, many].map((ms, index) => `${sizes[index]} files ${(ms / 1000).toFixed(2)} s`);
    return [
      step,
      `${each.join(', ')}; ${(many / some).toFixed(1)}×`,
      step === 'prune' ? undefined : many / some <= MOST_GROWTH,
    ];
  }),
);

/** Runs with no hooks and no check, since their time depends on the project. */
async function measure(files) {
  const rig = createRig();
  const time = {};
  const timed = async (step, work) => {
    const start = performance.now();
    await work();
    time[step] = performance.now() - start;
  };
  try {
    (await rig.start()).close();
    await timed('Dispatch to done', async () => {
      await rig.call('dispatch', { task: `<fill ${files}>`, mode: 'fast' });
      await rig.call('wait', { id: 't1' });
    });
    // The goal's agent is still being stopped, which would share the cores with the next step.
    await until('the stop', async () => (await rig.call('status')).agents.every(({ pid }) => pid === null));
    await timed('landing', () => rig.call('landing', { id: 't1' }));
    await timed('land', () => rig.call('land', { id: 't1' }));
    if (rig.git('ls-files', 'many').split('\n').length !== files) throw new Error('Not every file was landed.');
    await timed('unland', () => rig.call('unland', { id: 't1' }));
    product.writeWhole(`${rig.project.root}/moved.txt`, 'moved');
    rig.git('add', 'moved.txt');
    rig.git('-c', 'maintenance.auto=false', '-c', 'gc.auto=0', 'commit', '-q', '-m', 'Move the branch');
    await timed('land by merge, on a branch that has moved', () => rig.call('land', { id: 't1', method: 'merge' }));
    await timed('prune', () => rig.call('prune'));
  } finally {
    await rig.close();
  }
  return time;
}
