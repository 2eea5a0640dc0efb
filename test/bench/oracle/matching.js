import { readFileSync } from 'node:fs';
import { load } from './product.js';

/** How often a failure's second run does not find its first, and how often one that was never seen finds another. */
export async function matching() {
  const { Oracle } = await load();
  const parts = ['tuning', 'held-out'].map((name) => [name, failuresIn(name)]);
  const all = parts.flatMap(([, failures]) => failures);
  const everything = knowing(Oracle, all);
  return parts.flatMap(([part, failures]) => {
    const share = (holds) => (100 * failures.filter(holds).length) / failures.length;
    const lost = share(({ name, second }) => found(everything, second)[0] !== name);
    const mistaken = share((failure) => {
      const others = all.filter((other) => other !== failure);
      return found(knowing(Oracle, others), failure.second).length > 0;
    });
    const of = `${failures.length} ${part} failures`;
    return [
      { work: `The same failure is not found first, of ${of}`, unit: '%', ours: lost, must: 10, aim: 5 },
      { work: `An unseen failure is wrongly matched, of ${of}`, unit: '%', ours: mistaken, must: 5, aim: 2 },
    ];
  });
}

export function failuresIn(part) {
  const stored = JSON.parse(readFileSync(new URL(`${part}.json`, import.meta.url), 'utf8'));
  return Object.entries(stored).map(([name, [first, second]]) => ({ name, first, second }));
}

/** An oracle that has seen each failure's first run fixed, in a task named after it. */
export function knowing(Oracle, failures) {
  const oracle = new Oracle();
  let seq = 0;
  for (const { name, first } of failures) {
    for (const [passed, output] of [
      [false, first],
      [true, ''],
    ])
      oracle.observe({
        type: 'task.checked',
        seq: ++seq,
        at: 0,
        task: name,
        result: { command: 'check', passed, output },
      });
  }
  return oracle;
}

/** The failures whose fixes an agent could be mailed for this output, best first. */
export function found(oracle, output) {
  return oracle.hints(output, 'asker', [], 0).map(({ intuition }) => /fixed in (\S+)/.exec(intuition.answer)[1]);
}
