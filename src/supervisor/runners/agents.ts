import { availableParallelism } from 'node:os';
import { isDormant, openTaskOf, provenSpecialists } from '../../kernel/index.ts';
import { HolderLost } from '../../places/link.ts';
import type { Agent } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { specialistRole, writeUp } from '../../roster/specialist.ts';
import { hasCode } from '../../system/files.ts';
import { LOWER_AGAIN_MS, lowerPriority } from '../../system/priority.ts';
import { hasOldPermissions } from '../permissions.ts';
import type { Running, Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { launch, needsLaunch } from './launch.ts';
import { needsWorkspace, prepareWorkspace } from './prepare-workspace.ts';
import { reattach } from './reattach.ts';
import { needsStop, stop } from './stop.ts';
import { verify } from './verify.ts';

/** Starts each agent's next step. The step depends only on the saved state, so work also resumes after a restart. */
export function runAgents(runtime: Runtime): void {
  const { team, panes, runs } = runtime;
  if (team.state.down) return;
  for (const agent of team.state.agents)
    if (hasOldPermissions(runtime, agent)) team.decide('permissionsOutdated', { agent: agent.name });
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
        if (signal.aborted && (error === signal.reason || hasCode(error, 'ABORT_ERR'))) return;
        const detail = messageOf(error);
        team.decide('broke', {
          agent: agent.name,
          reason: `could not start: ${headline(detail, 300).replace(/\.$/, '')}`,
          detail,
          crashed: error instanceof HolderLost,
        });
      }),
    );
  // Abort the agent's background job, unless that job is verifying submitted work, or is preparing
  // a launch that is still needed.
  const isWanted = needsLaunch(team, agent) || (agent.process?.place !== undefined && agent.stopped === null);
  if (!task?.submission && !(jobs.isBusy(startLane) && isWanted)) jobs.abort(agent.key);
  // Its pod must go first if it is to make room, and the verification then starts again.
  else if (agent.process?.place && agent.restart?.now) jobs.abort(agent.key);
  // A launch that was given up may have left its pod.
  const path = agent.workspace?.path ?? '';
  if (runtime.remotes.at(path) && !agent.process && agent.stopped !== null)
    jobs.start([agent.key], () => runtime.remotes.close(path));
  if (isDormant(team.state, agent)) return;
  if (agent.process?.place && !running.has(agent.name) && agent.stopped === null && !agent.restart?.now)
    jobs.start([agent.key, startLane], (signal) => reattach(runtime, agent, signal));
  else if (needsStop(runtime, agent)) jobs.start([agent.key], () => stop(runtime, agent));
  else if (task?.submission) {
    if (!running.get(agent.name)?.engine?.busy) verify(runtime, agent, task, task.submission);
  } else if (agent.stopped === null && needsWorkspace(team, agent)) starting(() => prepareWorkspace(team, agent));
  else if (!agent.link && needsLaunch(team, agent)) starting((signal) => launch(runtime, agent, signal));
}

/**
 * With more agents than this, all get a lower CPU priority. Two per core is fine, as agents mostly wait for a model.
 */
const MAX_AT_NORMAL_PRIORITY = 2 * availableParallelism();

const lowered = new WeakSet<Running>();

/**
 * Lowers agents' CPU priority when there are many, so that the supervisor stays responsive to hooks
 * and keystrokes. Returns the milliseconds until it should be called again.
 */
export function lowerAgentPriority({ team, running }: Runtime): number {
  const started = team.state.agents
    // Skip agents that are starting: they have time limits, and may still share our Unix session.
    .filter(({ activity }) => activity === 'idle' || activity === 'working')
    .flatMap(({ name }) => running.get(name) ?? [])
    .filter(({ engine, exit, pane }) => engine && !exit && pane.pid > 0);
  for (const agent of started.length > MAX_AT_NORMAL_PRIORITY ? started : []) {
    if (lowered.has(agent)) continue;
    if (!lowerPriority(agent.pane.pid)) return LOWER_AGAIN_MS;
    lowered.add(agent);
  }
  return Infinity;
}

export function judgeWriteUps(team: Team): void {
  const { settings } = team;
  for (const { name, role, access, specialty } of provenSpecialists(team.state)) {
    settings.reloadRoles();
    const made = specialistRole({ name: role, access, description: specialty.description });
    team.decide('writeUpJudged', { agent: name, ...writeUp(made, specialty.writeUp, settings.roster) });
  }
}
