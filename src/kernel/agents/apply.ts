import type { Agent } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import { find, remove, update } from '../lists.ts';

/** Old journals lack the `byOperator` field. In those, this stop reason shows that the operator killed the agent. */
const STORED_KILL = 'killed by the operator';

export function applyToAgents(state: State, entry: Entry): void {
  const set = (name: string, fields: Partial<Agent>): void =>
    update(state.agents, (agent) => agent.name === name, fields);
  switch (entry.type) {
    case 'agent.created':
      state.counters.agent += 1;
      state.agents.push({ ...entry.record });
      break;
    case 'agent.restored':
      state.agents.push({ killedByOperator: entry.record.stopped === STORED_KILL, ...entry.record });
      break;
    case 'task.created':
      set(entry.record.agent, { task: entry.record.id, duty: entry.record.duty?.kind ?? null });
      if (entry.record.environment) set(entry.record.agent, { environment: entry.record.environment });
      break;
    case 'task.handed':
      set(entry.from, { task: null, handedOver: entry.task });
      set(entry.agent, { task: entry.task });
      break;
    case 'task.archived':
      update(state.agents, (agent) => agent.task === entry.record.id, { task: null });
      break;
    case 'agent.housed':
      set(entry.agent, { workspace: entry.workspace });
      break;
    case 'agent.launched':
      set(entry.agent, { process: entry.process, activity: 'starting' });
      break;
    case 'agent.session':
      set(entry.agent, { session: entry.session });
      break;
    case 'agent.ready':
      set(entry.agent, { activity: 'idle' });
      break;
    case 'agent.silent':
      set(entry.agent, { activity: 'unknown' });
      break;
    case 'agent.spent': {
      const before = find(state.agents, ({ name }) => name === entry.agent)?.costUsd ?? 0;
      set(entry.agent, { costUsd: before + entry.costUsd, contextPercent: entry.contextPercent });
      state.costUsd += entry.costUsd;
      break;
    }
    case 'agent.paused':
      set(entry.agent, { paused: entry.paused });
      break;
    case 'agent.stopped':
      set(entry.agent, {
        stopped: entry.reason,
        killedByOperator: entry.byOperator ?? entry.reason === STORED_KILL,
        paused: false,
      });
      break;
    case 'agent.exited':
      set(entry.agent, { process: null, activity: 'starting', addressed: false, background: false, waiting: false });
      break;
    case 'agent.dismissed':
      set(entry.agent, { member: null });
      break;
    case 'agent.revived':
      set(entry.agent, { stopped: null, killedByOperator: false });
      break;
    case 'agent.reassigned':
      set(entry.agent, { parent: entry.parent, model: entry.model });
      break;
    case 'agent.equipped': {
      const servers = find(state.agents, ({ name }) => name === entry.agent)?.servers ?? [];
      set(entry.agent, { servers: [...servers.filter(({ name }) => name !== entry.server.name), entry.server] });
      break;
    }
    case 'agent.restarting':
      set(entry.agent, { restart: entry.restart });
      break;
    case 'agent.specialty':
      set(entry.agent, { specialty: entry.specialty });
      break;
    case 'agent.archived':
      remove(state.agents, ({ name }) => name === entry.record.name);
      break;
    case 'team.down':
      state.down = entry.down;
      break;
    case 'turn.started':
      set(entry.agent, { activity: 'working', addressed: false, waiting: false });
      break;
    case 'turn.addressed':
      set(entry.agent, { addressed: true });
      break;
    case 'turn.ended':
      set(entry.agent, {
        activity: 'idle',
        addressed: false,
        background: entry.background,
        waiting: entry.waiting === true,
      });
      break;
  }
}
