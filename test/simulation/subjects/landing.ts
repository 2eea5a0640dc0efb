import { awaitsSettling, canReopen, previewOf } from '../../../src/kernel/goals/landing.ts';
import { findTask } from '../../../src/kernel/tasks/queries.ts';
import type { Task } from '../../../src/protocol/task.ts';
import { ORIGIN, WRITER } from '../../kernel/driver.ts';
import type { World } from '../world.ts';
import { must, pick, type Subject } from './subject.ts';

const isReady = ({ parent, state, commit, origin, landed }: Task) =>
  !parent && state === 'done' && commit && origin && !landed;

export function withReadyGoal(move: (world: World, goal: Task, choice: number) => unknown) {
  return (world: World, a: number, b: number) => {
    const goal = pick(world.state.tasks.filter(isReady), a);
    return goal ? move(world, goal, b) : world.dispatch('agent', { role: WRITER, mode: 'fast' });
  };
}

export const footingOn = (world: World, base: string) => ({
  origin: ORIGIN,
  base,
  commit: world.newCommit(),
  conflicts: [],
});

export const LANDING: Subject = {
  moves: {
    land: [4, withReadyGoal((world, { id }) => world.do('landed', { task: id, commit: 'landing', onto: 'origin' }))],
    catchUp: [
      2,
      withReadyGoal((world, { id }) =>
        world.do('caughtUp', { id, text: 'Again.', footing: footingOn(world, 'moved') }, 'operator'),
      ),
    ],
    editConfig: [1, (world, a) => world.configure({ check: pick(['make', 'true', undefined], a) })],
    hold: [
      2,
      (world, a, b) => {
        const task = pick(
          world.state.tasks.filter(
            ({ submission, access, origin }) => submission?.commit === null && access === 'write' && origin,
          ),
          a,
        );
        const files = [{ path: 'key', reason: 'is a key', worktree: task?.agent, submodule: b % 4 === 0 }];
        const report = task && { ...world.report(task.id), commit: world.newCommit(), files: ['a.ts'], unresolved: [] };
        if (report) world.do('committed', { ...report, held: { worktree: task.agent, files } });
      },
    ],
    letIn: [
      1,
      withReadyGoal((world, { id, base }) =>
        world.do('letIn', { id, path: 'key', footing: footingOn(world, base) }, 'operator'),
      ),
    ],
    try: [
      3,
      withReadyGoal((world, { id, commit }) => {
        const earlier = previewOf(world.state, id);
        if (earlier?.stopped === null) world.kill(earlier.name);
        else if (!earlier?.process)
          world.do('startPreview', { goal: id, argv: ['sh'], path: `/try-${id}`, seen: commit }, 'operator');
      }),
    ],
    unland: [
      4,
      (world, a, b) => {
        const id = pick(world.entries('task.landed'), a)?.task;
        const goal =
          findTask(world.state, id) ?? world.entries('task.archived').findLast((e) => e.record.id === id)?.record;
        const comment = pick([undefined, 'It broke.'], b);
        if (goal) world.do('unlanded', { goal, within: [], footing: footingOn(world, 'revert'), comment }, 'operator');
      },
    ],
  },

  run(world, luck) {
    for (const { name, preview } of world.state.agents.filter((agent) => awaitsSettling(world.state, agent))) {
      const goal = findTask(world.state, preview.goal);
      const footing = luck % 2 === 0 && goal && canReopen(world.state, goal) ? footingOn(world, goal.base) : null;
      world.do('previewSettled', { agent: name, seen: 'edited', footing });
    }
  },

  afterEachCommand({ state }) {
    const offers = state.decisions.filter(({ subject }) => subject.type === 'landing').map(({ task }) => task);
    for (const id of offers) must(isReady(findTask(state, id)), `${id} is offered, and cannot be landed`);
    must(new Set(offers).size === offers.length, 'a goal is offered twice');
  },
};
