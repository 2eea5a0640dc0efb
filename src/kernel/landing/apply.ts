import type { Agent } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import type { Task } from '../../protocol/task.ts';
import { find } from '../lists.ts';

export function applyToLanding(state: State, entry: Entry): void {
  const taskOf = (id: string): Task | undefined => find(state.tasks, (task) => task.id === id);
  const agentOf = (name: string): Agent | undefined => find(state.agents, (agent) => agent.name === name);
  switch (entry.type) {
    case 'task.landed':
      if (entry.onto) Object.assign(taskOf(entry.task) ?? {}, { landedOn: entry.onto });
      break;
    case 'task.restored':
      state.tasks.push({ ...entry.record, restored: true });
      break;
    case 'goal.moved': {
      const goal = taskOf(entry.task);
      if (!goal) break;
      Object.assign(goal, entry.footing);
      if (goal.tip) goal.tip = entry.footing.commit;
      if (goal.verification === 'passed') goal.verification = 'unverified';
      goal.evidence = undefined;
      break;
    }
    case 'goal.unlanded': {
      const goal = taskOf(entry.task);
      if (!goal) break;
      goal.landed = null;
      delete goal.landedOn;
      if (entry.into)
        Object.assign(goal, { commit: null, result: `${goal.result}\n\nIts work is now part of ${entry.into}.` });
      break;
    }
    case 'preview.started':
      Object.assign(agentOf(entry.agent) ?? {}, { preview: { goal: entry.goal, seen: entry.seen, settled: false } });
      break;
    case 'agent.launched':
      Object.assign(agentOf(entry.agent)?.preview ?? {}, { settled: false });
      break;
    case 'preview.settled': {
      const agent = agentOf(entry.agent);
      Object.assign(agent?.preview ?? {}, { seen: entry.seen, settled: agent?.process === null });
      break;
    }
    case 'agent.adopted':
      Object.assign(agentOf(entry.agent) ?? {}, { adopted: entry.transcript });
      break;
    case 'turn.ended':
      delete agentOf(entry.agent)?.adopted;
      break;
  }
}
