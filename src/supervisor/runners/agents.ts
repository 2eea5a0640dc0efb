import { isDormant, openTaskOf } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import type { Runtime } from '../runtime.ts';
import { needsWorkspace, prepareWorkspace } from './housing.ts';
import { launch, needsLaunch } from './launch.ts';
import { needsStop, stop } from './stop.ts';
import { verify } from './verify.ts';

/** Starts the next thing that is outstanding for each agent. Working from the state, it is also how a restart recovers. */
export function runAgents(runtime: Runtime): void {
  const { team, panes, runs } = runtime;
  if (team.state.down) return;
  for (const agent of team.state.agents) runAgent(runtime, agent);
  const owners = [...team.state.agents, ...runs.all];
  for (const name of panes.names()) if (!owners.some((owner) => owner.name === name)) panes.remove(name);
}

function runAgent(runtime: Runtime, agent: Agent): void {
  const { team, jobs, running } = runtime;
  const task = openTaskOf(team.state, agent);
  const startLane = `start ${agent.key}`;
  const starting = (work: (signal: AbortSignal) => Promise<void>): void =>
    jobs.start([agent.key, startLane], (signal) =>
      work(signal).catch((error) => {
        if (signal.aborted && error === signal.reason) return;
        const detail = messageOf(error);
        team.decide('broke', {
          agent: agent.name,
          reason: `could not start: ${headline(detail, 300).replace(/\.$/, '')}`,
          detail,
        });
      }),
    );
  // A check goes on while its work is handed in, and a setup while its agent is to start.
  if (!task?.submission && !(jobs.isBusy(startLane) && needsLaunch(team, agent))) jobs.abort(agent.key);
  if (isDormant(team.state, agent)) return;
  if (needsStop(runtime, agent)) jobs.start([agent.key], () => stop(runtime, agent));
  else if (task?.submission) {
    if (!running.get(agent.name)?.engine?.busy) verify(runtime, agent, task, task.submission);
  } else if (agent.stopped === null && needsWorkspace(team, agent)) starting(() => prepareWorkspace(team, agent));
  else if (!agent.link && needsLaunch(team, agent)) starting((signal) => launch(runtime, agent, signal));
}
