import fc from 'fast-check';
import { expect } from 'vitest';
import { isOpen } from '../../src/protocol/task.ts';
import { AFTER_A_HISTORY } from './history-rules.ts';
import { AFTER_EACH_COMMAND } from './invariants.ts';
import { leavesNothingUndone } from './settled.ts';
import { SUBJECTS } from './subjects/all.ts';
import { pick } from './subjects/subject.ts';
import { MOVES, World } from './world.ts';

/** Of a history that has subjects, every so many moves is one of theirs. */
const SUBJECTS_TURN = 3;

const choice = fc.noBias(fc.nat(999));
export const history = fc.record({
  shared: fc.boolean(),
  check: fc.constantFrom('make', 'make', undefined),
  maxWorking: fc.constantFrom(1, 2, 6),
  moves: fc.array(fc.tuple(fc.noBias(fc.constantFrom(...MOVES)), choice, choice, choice), {
    maxLength: 250,
    size: 'max',
  }),
  subjects: fc.noBias(fc.subarray(Object.keys(SUBJECTS), { maxLength: 3 })),
});

/** Plays one history, and throws at the first rule that it breaks. `commands` leaves out those that were refused. */
export function simulate({ moves, subjects, ...options }: ReturnType<typeof history.generate>['value']) {
  const world = new World(options);
  const commands: string[] = [];
  // One subject leads into another: a job proposes, and a ticket is landed.
  world.subjects = Object.values(SUBJECTS);
  world.watch = (side, before, name) => {
    commands.push(name);
    for (const rule of [...AFTER_EACH_COMMAND, leavesNothingUndone]) rule(side, before, name);
    const entries = side.journal.slice(before.seq);
    for (const subject of world.subjects) subject.afterEachCommand?.(side, before, entries);
  };
  const theirs = subjects
    .flatMap((name) => Object.values(SUBJECTS[name].moves))
    .flatMap(([weight, move]) => Array(weight).fill(move));
  for (const [index, [move, a, b, c]] of moves.entries()) {
    const other = index % SUBJECTS_TURN === 0 && pick(theirs, a + b + c);
    // Most of theirs need an agent in mid-turn.
    if (other && c % 2) world.play('runners', a, 1, 0);
    if (other) world.attempt(() => other(world, a, b, c));
    else world.play(move, a, b, c);
  }
  world.cooperate();
  for (const side of world.peer ? [world, world.peer] : [world]) {
    expect(side.state.tasks.filter(isOpen)).toEqual([]);
    expect(side.state.debates).toMatchObject({ disputes: [], deadlines: [] });
    for (const rule of AFTER_A_HISTORY) rule(side);
    for (const subject of world.subjects) subject.atRest?.(side);
  }
  return { world, commands };
}
