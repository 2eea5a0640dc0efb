import { CONSOLIDATE, EVOLVE } from '../../../src/features/memory/records.ts';
import { findTask } from '../../../src/kernel/tasks/queries.ts';
import { isOpen } from '../../../src/protocol/task.ts';
import { closing, WRITER } from '../../kernel/driver.ts';
import { must, pick, type Subject } from '../../simulation/subjects/subject.ts';

export const MEMORY: Subject = {
  moves: {
    signal: [
      10,
      (world, a) => {
        const name = world.callerOf('inbox', a);
        if (!name) return;
        world.read(name);
        world.says(name, closing().replace('NONE', 'Mind the lock.').replace('NONE', 'Say to mind locks.'));
      },
    ],
    work: [3, (world) => world.dispatch('agent', { role: WRITER, mode: 'fast' })],
    drain: [2, (world) => world.do('drain', null, 'operator')],
    wait: [1, (world) => world.pass(16)],
    remember: [1, (world, a) => world.do('remember', { text: 'Mind.' }, world.callerOf('remember', a) ?? 'operator')],
    forget: [
      2,
      (world, a, b) => {
        const agent = world.callerOf('remember', a);
        if (!agent) return;
        world.do('noteState', { text: 'Half way.' }, agent);
        world.do('handBack', { agent, lost: b % 2 === 0 });
        world.do('rulesTold', { agent });
      },
    ],
    revert: [
      1,
      (world, a) => {
        const edit = pick(world.entries('edit.applied'), a);
        if (edit) world.do('editReverted', { id: edit.id, role: WRITER }, 'operator');
        else world.do('noteOnce', { to: 'operator', text: 'A memory file cannot be read.' });
      },
    ],
  },

  run(world) {
    const signals = world.state.memory.signals.filter(({ stage }) => stage === 'spent').map(({ id }) => id);
    if (signals.length > 0) world.mustDo('signalsStored', { signals });
  },

  duty(world, { id, agent, duty }) {
    const held = world.state.memory.signals.filter(({ heldBy }) => heldBy === id);
    const signals = held.map((signal) => signal.id);
    const edit = { role: held[0]?.role, old: 'Old.', new: 'New.', reason: 'So.', diff: '-Old.\n+New.', signals };
    if (duty.kind === CONSOLIDATE) world.attempt(() => world.do('lesson', { text: 'Mind.', signals }, agent));
    if (duty.kind === EVOLVE) world.attempt(() => world.do('editProposed', edit, agent));
  },

  afterEachCommand({ state }) {
    for (const { id, heldBy } of state.memory.signals)
      must(!heldBy || isOpen(findTask(state, heldBy) ?? { state: 'done' }), `${id} is held by a drain that is over`);
  },

  atRest({ state }) {
    for (const { id, stage } of state.memory.signals) must(stage !== 'early', `${id} outlives its task, undrained`);
  },
};
