import { availableParallelism } from 'node:os';
import { changedFiles } from '../../git/history.ts';
import { workingTree } from '../../git/snapshots.ts';
import { activeWriters, agentNamed, isDormant, openTaskOf, provenSpecialists } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { specialistRole, writeUp } from '../../roster/specialist.ts';
import { LOWER_AGAIN_MS, lowerPriority } from '../../system/priority.ts';
import type { Running, Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { launch, needsLaunch } from './launch.ts';
import { needsWorkspace, prepareWorkspace } from './prepare-workspace.ts';
import { needsStop, stop } from './stop.ts';
import { verify } from './verify.ts';

/** Starts the next pending step for each agent. It works from the state, so it also recovers after a restart. */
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
  // Abort the agent's job, unless it is checking submitted work or setting up a launch that is still wanted.
  if (!task?.submission && !(jobs.isBusy(startLane) && needsLaunch(team, agent))) jobs.abort(agent.key);
  if (isDormant(team.state, agent)) return;
  if (needsStop(runtime, agent)) jobs.start([agent.key], () => stop(runtime, agent));
  else if (task?.submission) {
    if (!running.get(agent.name)?.engine?.busy) verify(runtime, agent, task, task.submission);
  } else if (agent.stopped === null && needsWorkspace(team, agent)) starting(() => prepareWorkspace(team, agent));
  else if (!agent.link && needsLaunch(team, agent)) starting((signal) => launch(runtime, agent, signal));
}

/** Up to this many agents keep their normal priority. They mostly wait for their model, so a core stays free. */
const MAX_AT_NORMAL_PRIORITY = 2 * availableParallelism();

const lowered = new WeakSet<Running>();

/**
 * Lowers the CPU priority of agents when there are many, because every hook and keystroke waits for the supervisor.
 * Returns the milliseconds until the next call.
 */
export function lowerAgentPriority({ team, running }: Runtime): number {
  const started = team.state.agents
    // Skip agents that are still starting: they may share our process session, and have start-up time limits.
    .filter(({ activity }) => activity === 'idle' || activity === 'working')
    .flatMap(({ name }) => running.get(name) ?? [])
    .filter(({ engine, exit }) => engine && !exit);
  for (const agent of started.length > MAX_AT_NORMAL_PRIORITY ? started : []) {
    if (lowered.has(agent)) continue;
    if (!lowerPriority(agent.pane.pid)) return LOWER_AGAIN_MS;
    lowered.add(agent);
  }
  return Infinity;
}

/** Records which files each writer has changed after its tool calls, to detect writers whose edits overlap. */
export function lookForOverlap({ team, jobs, running }: Runtime): void {
  const writers = activeWriters(team.state).filter(({ origin }) => origin !== null);
  if (writers.length < 2) return;
  for (const { id, agent, base, state } of writers) {
    const own = running.get(agent);
    const { key, workspace } = agentNamed(team.state, agent);
    if (!own?.usedTools || state !== 'running' || !base || !workspace) continue;
    // Hold the agent's lane, or changes that a sync is merging in would be counted as the agent's own.
    jobs.start(['overlap', key], async () => {
      own.usedTools = false;
      const worktree = team.checkout(workspace.path);
      // Ignore errors here: an unreadable worktree is reported when the agent's turn ends.
      const files = await workingTree(worktree)
        .then((tree) => changedFiles(worktree, base, tree))
        .catch(() => []);
      if (activeWriters(team.state).some((task) => task.id === id && task.base === base))
        team.decide('touched', { task: id, files });
    });
  }
}

export function judgeWriteUps(team: Team): void {
  const { settings } = team;
  for (const { name, role, access, specialty } of provenSpecialists(team.state)) {
    settings.reloadRoles();
    const made = specialistRole({ name: role, access, description: specialty.description });
    team.decide('writeUpJudged', { agent: name, ...writeUp(made, specialty.writeUp, settings.roster) });
  }
}
