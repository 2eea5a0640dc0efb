import { cpus, loadavg } from 'node:os';

/** The script's argument at `position`, a positive number. */
export function argument(position, fallback) {
  const given = process.argv[position + 1];
  const value = Number(given ?? fallback);
  if (value > 0) return value;
  console.error(`Expected a positive number, not ${given}.`);
  process.exit(2);
}

/** Prints each row of `[what, figure, met]`. A row that is not met fails the run, and a row with no `met` is only for information. */
export function report(rows) {
  console.log(`\n${cpus().length} cores, Node ${process.versions.node}, load average ${loadavg()[1].toFixed(1)}.\n`);
  for (const [what, figure, met] of rows)
    console.log(`| ${what} | ${figure} | ${met === undefined ? '' : met ? 'met' : '**missed**'} |`);
  if (rows.some(([, , met]) => met === false)) process.exitCode = 1;
}

export function megabytes(bytes) {
  return `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

/** Runs `work` on a rig, and always stops the rig afterwards. Its files are kept if a target was missed. */
export async function withRig(rig, work) {
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => rig.close().then(() => process.exit(1)));
  try {
    await work(rig);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  await rig.close({ keep: process.exitCode === 1 });
  // After a failure, parts of the load may still be waiting.
  process.exit();
}
