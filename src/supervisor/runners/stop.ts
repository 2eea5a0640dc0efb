import { authorOf } from '../../engines/all.ts';
import { Transcript } from '../../engines/transcript.ts';
import { removeWorktree } from '../../git/worktrees.ts';
import { agentNamed, findTask, vitalsOf } from '../../kernel/index.ts';
import { type Agent, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Prices } from '../../protocol/engine.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { endProcesses } from '../../system/processes.ts';
import { engineFor } from '../engines.ts';
import { markOf, type Runtime } from '../runtime.ts';
import { commitWork } from '../screening/hold-back.ts';
import type { Team } from '../team.ts';
import { release } from '../worktrees/release.ts';
import { cleanUpAfter, keepRef, workspaceOf } from './workspace.ts';

/** True if the agent was told to stop or restart, has exited, or outlived its supervisor. */
export function needsStop({ running }: Runtime, agent: Agent): boolean {
  const own = running.get(agent.name);
  const restarts =
    agent.restart?.now ||
    (agent.restart !== null && agent.activity !== 'working' && (agent.waiting || !own?.engine?.busy));
  return agent.process !== null && (agent.stopped !== null || restarts === true || own?.exit !== null);
}

export async function stop(runtime: Runtime, agent: Agent): Promise<void> {
  const { team, running } = runtime;
  const { name } = agent;
  const own = running.get(name);
  const lost = runtime.remotes.at(agent.workspace?.path)?.link.endReason;
  if (lost && agent.stopped === null) team.decide('remoteLost', { agent: name });
  if (own?.exit) {
    const reason = lost
      ? `was lost: ${headline(lost, 200).replace(/\.$/, '')}`
      : own.exit.signal
        ? `was ended by signal ${own.exit.signal}`
        : `exited with code ${own.exit.code}`;
    const detail = own.pane.text().split('\n').slice(-20).join('\n');
    team.decide('broke', { agent: name, reason, detail, crashed: Boolean(own.exit.signal || own.exit.code) });
  }
  const warn = (what: string) => (error: unknown) =>
    team.decide('note', { to: OPERATOR, text: `${what}: ${messageOf(error)}` });
  await own?.engine?.prepareToEnd();
  const ended = agent.process?.place
    ? endRemote(runtime, agent)
    : endProcesses({
        process: agent.process,
        mark: markOf(team, agent),
        session: own?.exit ? own.pane.pid : undefined,
        folder: agent.workspace?.shared === false ? agent.workspace.path : undefined,
      });
  await ended.catch(
    warn(
      agent.process?.place
        ? `The last work of ${name} could not be fetched`
        : `Some processes of ${name} could not be ended`,
    ),
  );
  own?.engine?.dispose();
  running.delete(name);
  if (!own) await countLastResponses(team, agent).catch(warn(`${name}'s last cost could not be read`));
  await keepWork(team, agentNamed(team.state, name)).catch(
    warn(`${name}'s files could not be committed, so they stay in its worktree`),
  );
  await removeDutyWorktree(runtime, agentNamed(team.state, name)).catch(
    warn(`${name}'s worktree could not be removed`),
  );
  team.decide('exited', { agent: name, found: await handedAndFound(team, agentNamed(team.state, name)) });
  if (own) team.secrets.forget(own.token);
}

/** How long a stop waits for a holder that may be cut off. */
const REMOTE_PATIENCE_MS = 20_000;

/** Ends an agent in a place, fetches its last work if it can still be reached, and removes its holder. */
async function endRemote(runtime: Runtime, agent: Agent): Promise<void> {
  const { remotes } = runtime;
  const path = agent.workspace?.path ?? '';
  const remote = remotes.at(path);
  const timer = setTimeout(() => remote?.link.close(), REMOTE_PATIENCE_MS);
  try {
    if (!remote?.link.isUp) return;
    await remote.link.call('stop', null);
    await remote.fetch();
    clearTimeout(timer);
    await release(runtime, path, { name: agent.name, agent: agent.name });
  } finally {
    clearTimeout(timer);
    await (remote ? remotes.close(path) : remotes.sweep(agent));
  }
}

/**
 * Removes the worktree of a finished read-only task that the supervisor itself created. Such tasks
 * run unattended, so their worktrees could fill the disk before anyone runs `prune`.
 */
async function removeDutyWorktree(runtime: Runtime, agent: Agent): Promise<void> {
  const task = findTask(runtime.team.state, agent.task);
  const isOurs = task?.duty && !task.parent && task.dispatcher === SUPERVISOR && task.access === 'read';
  if (!isOurs || agent.stopped === null || agent.workspace?.shared !== false) return;
  await release(runtime, agent.workspace.path);
  await removeWorktree(runtime.team.checkout(), agent.workspace.path, keepRef(runtime.team, agent.key));
}

/** Reads an agent's transcript to record the costs that a killed supervisor missed. */
export async function countLastResponses(team: Team, agent: Agent): Promise<void> {
  const { name, session, contextPercent } = agent;
  const prices = (): Prices | undefined => engineFor(team, team.settings.roleOf(agent), agent.engine).profile.prices;
  const since = vitalsOf(team.state, name)?.countedAt;
  const spent = session && since !== undefined && authorOf(session).spentSince(session.transcript, since, prices);
  if (spent && spent.tokens > 0) team.decide('spent', { agent: name, ...spent, contextPercent });
}

/** Returns the ids of the mail found in an agent's transcript, which is complete once its process has exited. */
async function handedAndFound(team: Team, agent: Agent): Promise<string[]> {
  const handed = team.state.mail.filter(({ to, state }) => to === agent.name && state === 'handed');
  if (!agent.session || handed.length === 0) return [];
  const found = await new Transcript(agent.session.transcript).find(handed.flatMap(({ proof }) => proof ?? []));
  return handed.filter(({ proof }) => found.includes(proof ?? '')).map(({ id }) => id);
}

/** Commits a failed or cancelled task's work to its branch, so that it outlives the worktree. */
async function keepWork(team: Team, agent: Agent): Promise<void> {
  if (agent.stopped !== null) await cleanUpAfter(team, agent);
  const task = findTask(team.state, agent.task);
  if (task?.access !== 'write' || !task.branch || !task.base || (task.state !== 'cancelled' && task.state !== 'failed'))
    return;
  const { id, goal, branch, base } = task;
  await commitWork(team, workspaceOf(team, agent), { goal, branch, base }, `Keep the unfinished work of ${id}`);
}
