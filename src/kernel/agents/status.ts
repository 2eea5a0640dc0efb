import type { Agent, AgentState } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { closedWindow } from '../budget/windows.ts';
import { decisionKind } from '../extensions.ts';
import { news } from '../mail/notices.ts';
import { vitalsOf } from '../supervision/vitals.ts';
import { openTaskOf } from '../tasks/queries.ts';
import { awaited, awaitsPattern, holdOf, taskAhead } from '../tasks/waits.ts';
import { haltOf, isParked } from './halt.ts';
import { isDormant } from './members.ts';
import { agentNamed } from './names.ts';

type Status = { state: AgentState; note: string | null };

const WAITING_FOR_SLOT = { state: 'waiting', note: 'for a slot' } as const;

export function waitsForSlot(state: State, agent: Agent): boolean {
  return statusOf(state, agent) === WAITING_FOR_SLOT;
}

export function statusOf(state: State, agent: Agent): Status {
  if (agent.stopped !== null) return { state: 'stopped', note: agent.stopped };
  if (state.down) return { state: 'stopped', note: 'the team is down until `up`' };
  if (agent.paused) return { state: 'paused', note: null };
  const task = openTaskOf(state, agent);
  // An agent can keep working after it asks the operator through a tool, so it counts as blocked only when idle.
  const decision = state.decisions.find(
    ({ agent: name, kind, subject }) =>
      name === agent.name &&
      kind !== 'landing' &&
      !(decisionKind(subject).origin === 'syscall' && agent.activity === 'working'),
  );
  if (decision) return { state: 'blocked', note: decision.kind };
  const halt = haltOf(state, agent);
  const needsLogin = vitalsOf(state, agent.name)?.rest?.cause === 'login';
  if (halt && (!task || task.state === 'running')) return { state: needsLogin ? 'blocked' : 'paused', note: halt };
  if (isParked(state, agent)) return WAITING_FOR_SLOT;
  if (task?.state === 'queued' && agent.activity !== 'working') {
    const note = obstacleTo(state, task);
    return note === null ? WAITING_FOR_SLOT : { state: 'waiting', note };
  }
  if (task && agent.activity !== 'working' && awaitsPattern(state, task))
    return { state: 'waiting', note: task.duty ? 'on its subtasks' : 'on its pattern' };
  if (isDormant(state, agent)) return { state: 'idle', note: 'no process until it has mail or work' };
  if (task && agent.link)
    return { state: 'waiting', note: task.state === 'running' ? `on the team ${agent.link}` : task.state };
  if (agent.activity !== 'idle') return { state: agent.activity, note: null };
  if (task?.state === 'checking' || task?.state === 'reviewing') return { state: 'waiting', note: task.state };
  if (task && !task.slot && news(state, agent.name).length > 0) return WAITING_FOR_SLOT;
  if (task && !task.briefed) return { state: 'starting', note: null };
  const { subtasks, questions, others } = awaited(state, agent);
  const names = [
    ...new Set([...others, ...subtasks.map((subtask) => subtask.agent), ...questions.map(({ to }) => to)]),
  ];
  if (names.length > 0) return { state: 'waiting', note: `on ${names.join(', ')}` };
  return agent.background ? { state: 'waiting', note: 'on a background job' } : { state: 'idle', note: null };
}

const HELD = { plan: 'for the plan to be approved', cap: 'over the cap', replacement: 'for your yes' };

export function waitsFor(state: State, task: Task): string {
  return obstacleTo(state, task) ?? WAITING_FOR_SLOT.note;
}

function obstacleTo(state: State, task: Task): string | null {
  const hold = holdOf(state, task);
  const ahead = taskAhead(state, task);
  if (hold) return HELD[hold];
  if (!ahead)
    return haltOf(state, agentNamed(state, task.agent)) ?? (closedWindow(state) ? 'for the usage window' : null);
  if (!task.dependsOn.includes(ahead.id)) return `shares files with ${ahead.id}`;
  return isOpen(ahead) ? `after ${ahead.id}` : `${ahead.id} is ${ahead.state}`;
}
