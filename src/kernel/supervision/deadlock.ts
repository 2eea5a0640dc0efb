import type { Agent } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { haltOf } from '../agents/halt.ts';
import type { Change } from '../change.ts';
import { news } from '../mail/notices.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { awaited, taskAhead } from '../tasks/waits.ts';
import { escalate, warn } from './breakers.ts';
import { vitalsOf } from './vitals.ts';

type Waits = Map<string, string[]>;

/** Tasks alone cannot wait in a circle, so there is none without an open question. */
export function breakDeadlocks(change: Change): void {
  const { state } = change;
  if (!state.mail.some(({ type }) => type === 'question')) return;
  const circle = deadlocked(state);
  const story = [...circle].map(([name, others]) => `${name} waits on ${others.join(' and ')}`).join(', ');
  const awake = [...circle.keys()].flatMap((name) => vitalsOf(state, name) ?? []);
  const untold = awake.filter(({ deadlock }) => deadlock === 0);
  const advice = 'Answer what you were asked with `send`, or go on without what you wait for.';
  for (const { agent } of untold) warn(change, agent, 'deadlock', `Nobody can go on: ${story}. ${advice}`);
  if (untold.length === 0 && awake[0])
    escalate(change, awake[0].agent, 'deadlock', `Agents still wait on each other: ${story}`, '');
}

/** The agents in a circle that nothing outside it will wake, each with those that it waits on. */
function deadlocked(state: State): Waits {
  const waits: Waits = new Map(state.agents.map((agent) => [agent.name, waitsOn(state, agent)]));
  prune(waits, (_name, others) => others.length === 0 || others.some((other) => !waits.has(other)));
  prune(waits, (name) => ![...waits.values()].some((others) => others.includes(name)));
  return waits;
}

function prune(waits: Waits, goes: (name: string, others: string[]) => boolean): void {
  for (let before = -1; before !== waits.size; ) {
    before = waits.size;
    for (const [name, others] of waits) if (goes(name, others)) waits.delete(name);
  }
}

/** Empty if anything but another agent may set it going. */
function waitsOn(state: State, agent: Agent): string[] {
  if (agent.stopped !== null || agent.activity === 'working' || agent.background || agent.paused) return [];
  const task = openTaskOf(state, agent);
  if (task?.state === 'queued') return [taskAhead(state, task)?.agent ?? []].flat();
  if (agent.activity !== 'idle' || agent.restart || (task && (task.state !== 'running' || !task.briefed))) return [];
  if (news(state, agent.name).length > 0 || haltOf(state, agent)) return [];
  if (state.decisions.some((decision) => decision.agent === agent.name)) return [];
  const { subtasks, questions } = awaited(state, agent);
  return [...new Set([...subtasks.map((subtask) => subtask.agent), ...questions.map(({ to }) => to)])];
}
