import { isAtRest, pullOf, whyNoFix } from '../../../src/features/github/rules/pulls.ts';
import { findTask } from '../../../src/kernel/tasks/queries.ts';
import { Config } from '../../../src/protocol/config.ts';
import { footingOn, withReadyGoal } from '../../simulation/subjects/landing.ts';
import { must, pick, type Subject } from '../../simulation/subjects/subject.ts';
import type { World } from '../../simulation/world.ts';

const { github } = Config.parse({ github: {} });

function push(world: World, goal: string) {
  const url = pullOf(world.state, goal)?.url ?? `https://example.com/pull/${world.state.seq}`;
  world.do('proposed', { goal, url, branch: goal, commit: world.task(goal).commit, within: [] });
}

const open = withReadyGoal((world, { id }) => {
  if (!world.config.github) world.configure({ github });
  push(world, id);
});

function withPull(move: (world: World, pull, choice: number) => unknown) {
  return (world: World, a: number, b: number) => {
    const pull = pick(
      world.state.pulls.filter(({ stage }) => stage !== 'merged'),
      a,
    );
    return pull ? move(world, pull, b) : open(world, a, b);
  };
}

export const PULLS: Subject = {
  moves: {
    open: [2, open],
    fault: [
      6,
      withPull((world, pull, choice) => {
        const { goal } = pull;
        const kind = pick(['check', 'comment', 'conflict'], choice);
        world.do('pullRead', { goal, status: { checks: [], reviews: [], mergeable: kind !== 'conflict' } });
        if (!isAtRest(world.state, pull)) return;
        const faults = [{ key: `${kind} ${world.state.seq}`, kind }];
        const why = whyNoFix({ state: world.state, context: world }, pull);
        if (why) world.do('faultsLeft', { goal, faults, why });
        else world.do('fixPull', { goal, faults, footing: footingOn(world, 'moved') });
      }),
    ],
    merge: [1, withPull((world, { goal }) => world.do('pullMerged', { goal, commit: 'merge' }))],
    close: [1, withPull((world, { goal }) => world.do('pullClosed', { goal }))],
  },

  run(world, luck) {
    for (const { goal, stage } of world.state.pulls) {
      if (stage === 'merged') world.do('pullForgotten', { goal });
      else if (stage === 'pushing' && luck % 3 === 0) world.do('pushFailed', { goal, fault: 'No network' });
      else if (stage === 'pushing') push(world, goal);
    }
  },

  afterEachCommand({ state }) {
    for (const task of state.tasks)
      must(!task.landed || task.state === 'done', `${task.id} is landed and ${task.state}`);
    for (const { goal, stage, rounds } of state.pulls) {
      const task = findTask(state, goal);
      const questions = state.decisions.filter(({ subject, task }) => subject.type === 'push' && task === goal);
      must(rounds <= github.fixRounds, `${goal} has had too many rounds of fixes`);
      must(questions.length === Number(stage === 'asking'), `${goal} is ${stage}, with ${questions.length} questions`);
      must(stage !== 'pushing' || task?.state === 'done', `${goal} is pushed while ${task?.state}`);
      must(stage === 'merged' || task?.landed === null, `${goal} is followed, though it is landed or gone`);
    }
  },
};
