import { join } from 'node:path';
import { product, until } from './rig.js';

/** Every file must have one line, which a task that ran twice or a merge that went wrong would break. */
const CHECK =
  'test -d prepared && for file in *.txt; do [ ! -e "$file" ] || [ "$(wc -l < "$file")" -eq 1 ] || exit 1; done';

/** Returns the project a setup and a check, and the team an agent that only reads its mail. */
export async function equip(rig) {
  (await rig.start()).close();
  await rig.call('init', { check: CHECK, setup: 'mkdir -p prepared && echo ready > prepared/stamp' });
  await rig.call('spawn', { role: 'elite-engineer', name: 'reader' });
  await until('the reader', async () => (await rig.call('status')).agents.some(({ state }) => state === 'idle'));
}

/** A goal whose boss has two workers write a file each. */
export function goalOrder(job) {
  return { task: `<lead ${job}>`, role: 'cto', mode: 'fast', name: job };
}

export function dropLetter(rig, id) {
  product.writeWhole(join(rig.project.state, 'bus/drop', `${id}.md`), `---\nto: reader\n---\n<letter ${id}>\n`);
}
