import { isScheduled, Tier } from '../../../src/features/cron/records.ts';
import { isRunning, jobsOf } from '../../../src/features/cron/rules/jobs.ts';
import { findTask } from '../../../src/kernel/tasks/queries.ts';
import { isOpen } from '../../../src/protocol/task.ts';
import { READER } from '../../kernel/driver.ts';
import { must, pick, type Subject } from '../../simulation/subjects/subject.ts';
import type { World } from '../../simulation/world.ts';
import { propose } from '../gatekeeper/moves.ts';

const NAMES = ['look', 'look', 'sweep', 'security'];

const specOf = (choice: number) => ({
  schedule: pick(['15m', '1h'], choice),
  task: 'Look around.',
  role: pick([undefined, READER], choice >> 1),
  tier: pick(Tier.options, choice >> 2),
  maxActions: 1 + (choice % 2),
});

function act(world: World, agent: string, choice: number) {
  const ticket = world.state.docket.tickets.find(({ state }) => state === 'ready');
  if (ticket && choice % 2) world.do('startTicket', { id: ticket.id }, agent);
  else if (choice % 3 === 0) world.do('act', { tier: 'maintain', action: 'pruned a worktree' }, agent);
  else propose(world, agent, choice);
}

export const JOBS: Subject = {
  moves: {
    add: [
      4,
      (world, a, b, c) =>
        world.do('addJob', { name: pick(NAMES, a), ...specOf(b) }, (c % 2 && world.callerOf('cron', c)) || 'operator'),
    ],
    configure: [1, (world, a, b) => world.configure({ jobs: b % 3 ? { [pick(NAMES, a)]: specOf(b) } : {} })],
    turn: [2, (world, a, b) => world.do('switchJob', { name: pick(NAMES, a), on: b % 3 > 0 }, 'operator')],
    remove: [1, (world, a) => world.do('removeJob', { name: pick(NAMES, a) }, 'operator')],
    run: [3, (world, a) => world.do('runJob', { name: pick(NAMES, a) }, 'operator')],
    wait: [4, (world, a) => world.pass(pick([16, 16, 16, 61, 1500], a))],
  },

  duty(world, { agent, duty }, luck) {
    if (luck === 1 || !isScheduled({ duty: duty.kind })) return;
    for (let action = 0; action < 3; action++) world.attempt(() => act(world, agent, luck + action));
  },

  unblock(world) {
    for (const { name, plan } of jobsOf(world.state, world))
      if (plan) world.do('switchJob', { name, on: false }, 'operator');
  },

  afterEachCommand(world, _before, entries) {
    const { state } = world;
    for (const { id, duty, access } of state.tasks.filter(isOpen)) {
      if (!duty || !isScheduled({ duty: duty.kind })) continue;
      const run = state.crontab.records.find(({ name }) => name === duty.ref)?.run;
      must(run?.task === id && !run.end && access === 'read', `${id} is not the one run of its job, or may write`);
    }
    for (const { name, run } of state.crontab.records.filter(isRunning)) {
      must(isOpen(findTask(state, run.task) ?? { state: 'done' }), `${name} runs on with no task`);
      must(run.actions.length <= run.spec.maxActions, `${name} passes its cap of actions`);
    }
    for (const entry of entries) {
      if (entry.type !== 'job.started') continue;
      const job = jobsOf(state, world).find(({ name }) => name === entry.name);
      must(job && !job.isAsking, `${entry.name} runs a text that was not approved`);
      must(job.plan || world.task(entry.run.task).duty.asked, `${entry.name} runs while it is off`);
    }
  },
};
