import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, watch } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { type Agent, OPERATOR } from '../protocol/agent.ts';
import { messageOf } from '../protocol/refusal.ts';
import { readAddress } from '../system/address.ts';
import { ifPresent, writeWhole } from '../system/files.ts';
import { Jobs } from '../system/jobs.ts';
import { listenOnLoopback } from '../system/loopback.ts';
import { identify } from '../system/processes.ts';
import {
  addressFile,
  type Environment,
  holdsTeam,
  idFiles,
  logFile,
  type Project,
  rootFile,
} from '../system/project.ts';
import {
  isRestartWanted,
  MAX_RESTARTS,
  RESTART_WINDOW_MINUTES,
  recentRestarts,
  wantRestart,
} from '../system/restart.ts';
import { endLeftovers } from '../system/team-processes.ts';
import { Panes } from '../terminal/panes.ts';
import { keepReserve, releaseReserve } from './disk-space.ts';
import { serveHttp } from './http-server.ts';
import { discardLeftoverBuild } from './landing/build.ts';
import { recoverLandings } from './landing/land.ts';
import { followAnswers } from './loosening/ask.ts';
import { Remotes } from './remote/remotes.ts';
import { startRunners } from './runners/all.ts';
import { stop } from './runners/stop.ts';
import { recoverChecks } from './runners/verify.ts';
import type { Runtime } from './runtime.ts';
import { OracleClient } from './shadow-mind.ts';
import { socketServer } from './socket-server.ts';
import { suggestCheck } from './suggest/check.ts';
import { Team } from './team.ts';
import { recoverSetups } from './worktrees/artifacts.ts';
import { discardLeftovers } from './worktrees/fresh.ts';
import { Runs } from './worktrees/run.ts';

/** Sockets go in /tmp, as tmux's do. `$TMPDIR` can be too long, and `$XDG_RUNTIME_DIR` is removed at logout. */
const SOCKET_PREFIX = '/tmp/nexus-tui-';

/** Restores the team and serves it. The caller must hold the team's lock. Returns a function that shuts down. */
export async function supervise(project: Project, env: Environment, isRestarted = false): Promise<() => Promise<void>> {
  // Reset the permissions, which may differ if the folder was restored from a backup.
  chmodSync(project.state, 0o700);
  const isFull = releaseReserve(project.state);
  const team = await Team.open(project, env);
  followAnswers(team);
  writeWhole(rootFile(project.state), project.root);
  const http = createServer({ keepAliveTimeout: 0 }, (request, response) => serveHttp(runtime, request, response));
  const panes = new Panes();
  const runs = new Runs(team, panes);
  const runtime: Runtime = {
    team,
    panes,
    runs,
    remotes: new Remotes(team, runs),
    jobs: new Jobs(() => team.changed.tell()),
    oracle: new OracleClient(team),
    running: new Map(),
    url: await listenOnLoopback(http),
  };

  // End any processes left by a killed supervisor before using their transcripts or worktrees.
  // An agent in a place is left running, and is attached again.
  await Promise.all([
    endLeftovers(project, readAddress(project)),
    stopAgents(runtime, ({ process }) => !process?.place),
  ]);
  void runtime.remotes.sweep().catch(console.error);
  removeAddress(project);
  await recoverLandings(team);
  await recoverSetups(team);
  await recoverChecks(team);
  discardLeftovers(runtime);
  discardLeftoverBuild(runtime);
  const guess = team.settings.config.check ? null : await suggestCheck(team.checkout());
  if (guess) team.decide('suggest', { command: guess.check, setup: guess.setup });
  team.decide('configured', null);
  if (isFull) stayStopped(team);
  else keepReserve(project.state);

  const socket = join(mkdtempSync(SOCKET_PREFIX), 'socket');
  const sockets = socketServer(runtime);
  sockets.prependListener('connection', (client) => {
    if (holdsTeam(project)) return;
    // The project has moved, so exit. The client will then start a supervisor in the new location.
    client.destroy();
    process.kill(process.pid, 'SIGTERM');
  });
  await once(sockets.listen(socket), 'listening');
  writeWhole(addressFile(project.state), JSON.stringify({ ...identify(process.pid), socket }));
  team.unwritable.addEventListener('abort', () => void giveUp(project, team.unwritable.reason));
  // `down` withdraws the restart before it reads the address. So either it stops this process, or this sees that it ran.
  const isUnwanted = isRestarted && !isRestartWanted(project);
  if (isUnwanted) team.decide('setDown', { down: true });
  const stopRunners = startRunners(runtime);
  if (isUnwanted) setImmediate(() => process.kill(process.pid, 'SIGTERM'));
  else if (isRestarted) reportRestart(team);
  // Exit if the state folder is deleted, since no command could then find this supervisor, even to stop it.
  const isDisowned = (): boolean => readAddress(project)?.socket !== socket;
  // Exit if the project is deleted, since agents would spend money on work that can never land.
  const stopIfGone = (): unknown => holdsTeam(project) || process.kill(process.pid, 'SIGTERM');
  const watchers = [
    watch(addressFile(project.state), () => isDisowned() && process.kill(process.pid, 'SIGTERM')),
    ...[project.root, ...idFiles(project.root)].flatMap((path) => ifPresent(() => watch(path, stopIfGone)) ?? []),
  ];
  // Also check that the project exists at each journal entry: watchers miss a moved parent folder.
  const stopLooking = team.entries.add(stopIfGone);

  return async () => {
    wantRestart(project, false);
    for (const watcher of watchers) watcher.close();
    stopLooking();
    stopRunners();
    sockets.close();
    await runtime.jobs.stopAll();
    await stopAgents(runtime);
    await Promise.all(runtime.remotes.paths().map((path) => runtime.remotes.close(path)));
    if (isDisowned()) return rmSync(dirname(socket), { recursive: true, force: true });
    if (holdsTeam(project)) team.decide('setDown', { down: true });
    removeAddress(project);
    team.saveCheckpoint('now');
  };
}

function reportRestart(team: Team): void {
  const isLast = recentRestarts(team.project).length >= MAX_RESTARTS;
  const warning = ` That is ${MAX_RESTARTS} times in ${RESTART_WINDOW_MINUTES} minutes. If it dies again soon, the team waits for \`nexus-tui up\`.`;
  const text = `The supervisor died, and has been restarted. Its agents go on. ${logFile(team.project.state)} may say why.`;
  team.decide('note', { to: OPERATOR, text: isLast ? text + warning : text, ...(isLast && { topic: 'trouble' }) });
}

/** The disk is nearly full, so stop the team and allow only read-only commands and `prune`. */
function stayStopped(team: Team): void {
  if (team.state.down) return;
  team.decide('setDown', { down: true });
  const text = `The team has stopped, because the disk of ${team.project.state} is full. Nothing is lost. Free some space, perhaps with \`nexus-tui prune\`, and run \`nexus-tui up\`.`;
  team.decide('note', { to: OPERATOR, text, topic: 'trouble' });
}

/**
 * Kills all agents and exits when the journal cannot be written, since their work and spending could not be recorded.
 * The next start recovers as from any crash.
 */
async function giveUp(project: Project, reason: unknown): Promise<void> {
  // All background work is about to throw the same journal error, so log only other errors.
  process.on('uncaughtException', (error) => error !== reason && console.error(error));
  try {
    wantRestart(project, false);
    await endLeftovers(project, null);
    releaseReserve(project.state);
  } finally {
    console.error(messageOf(reason));
    process.exit(1);
  }
}

async function stopAgents(runtime: Runtime, isMeant = (_: Agent): boolean => true): Promise<void> {
  await Promise.all(
    runtime.team.state.agents.filter((agent) => agent.process && isMeant(agent)).map((agent) => stop(runtime, agent)),
  );
}

function removeAddress(project: Project): void {
  const address = readAddress(project);
  const folder = address && dirname(address.socket);
  rmSync(addressFile(project.state), { force: true });
  if (folder?.startsWith(SOCKET_PREFIX)) rmSync(folder, { recursive: true, force: true });
}
