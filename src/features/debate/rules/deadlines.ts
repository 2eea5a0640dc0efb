import {
  type Change,
  endTask,
  findAgent,
  findTask,
  haltOf,
  openTaskOf,
  type Timer,
  waitsForSlot,
  withdraw,
} from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import type { Task } from '../../../protocol/task.ts';
import { PATIENCE_MINUTES } from '../records/debate.ts';
import { goOnWithout } from './arbitration.ts';
import { presented } from './results.ts';
import { owedCall } from './waits.ts';

const LATE = `gave no answer in ${PATIENCE_MINUTES} minutes`;

export const DEBATE_TIMER: Timer = {
  isTimeLimit: true,
  due: ({ down, debates }) => Math.min(...(down ? [] : debates.deadlines.map(({ at }) => at))),
  fire(change) {
    for (const { id, agent } of change.state.debates.deadlines.filter(({ at }) => at <= change.context.at)) {
      const dispute = change.state.debates.disputes.find((each) => each.id === id);
      // An earlier one of these may have ended it.
      if (!change.state.debates.deadlines.some((each) => each.id === id)) continue;
      if (isHeldUp(change.state, agent)) change.emit({ type: 'debate.extended', id });
      else if (dispute) goOnWithout(change, dispute, `it ${LATE}.`);
      else abandon(change, change.task(id), LATE);
    }
  },
};

/** A debate does not wait for the operator to start again an agent that has died. */
export function abandonDead(change: Change): void {
  for (const { id, agent } of change.state.debates.deadlines) {
    const task = findTask(change.state, id);
    const stopped = findAgent(change.state, agent)?.stopped;
    if (task?.state === 'running' && stopped) abandon(change, task, stopped);
  }
}

/** It is not `failed`, since an outage would look the same. What it had already given counts. */
function abandon(change: Change, task: Task, reason: string): void {
  withdraw(change, ({ agent }) => agent === task.agent);
  const why = `${task.agent} ${reason}.`;
  const wayOn = ` \`debates ${task.id}\` has the reviews, and \`revive ${task.agent}\` has it try again.`;
  if (!owedCall(change.state, task))
    endTask(change, task.id, { state: 'done', result: presented(change.state, task, why) });
  else endTask(change, task.id, { state: 'cancelled', result: task.duty?.kind === 'synthesis' ? why + wayOn : why });
}

/** By the operator or by the team, and so through no lapse of its own. A turn that was cut is no such reason. */
function isHeldUp(state: State, name: string): boolean {
  const agent = findAgent(state, name);
  if (!agent) return false;
  const task = openTaskOf(state, agent);
  return (
    agent.paused ||
    haltOf(state, agent) !== null ||
    state.decisions.some((decision) => decision.agent === name && decision.subject.type !== 'reply') ||
    state.debates.councils.some(({ id, heard }) => id === task?.id && !heard) ||
    (task?.slot === false && (!task.briefed || waitsForSlot(state, agent)))
  );
}
