import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, watch } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { OPERATOR } from '../protocol/agent.ts';
import { messageOf } from '../protocol/refusal.ts';
import { readAddress } from '../system/address.ts';
import { ifPresent, writeWhole } from '../system/files.ts';
import { listenOnLoopback } from '../system/loopback.ts';
import { identify } from '../system/processes.ts';
import { addressFile, type Environment, holdsTeam, idFiles, type Project, rootFile } from '../system/project.ts';
import { endLeftovers } from '../system/team-processes.ts';
import { Panes } from '../terminal/panes.ts';
import { serveHttp } from './http-server.ts';
import { Jobs } from './jobs.ts';
import { discardLeftoverBuild } from './landing/build.ts';
import { recoverLandings } from './landing/move.ts';
import { followAnswers } from './loosening/ask.ts';
import { OracleClient } from './oracle-client.ts';
import { drawOnReserve, keepReserve } from './reserve.ts';
import { startRunners } from './runners/all.ts';
import { recoverChecks } from './runners/recover.ts';
import { stop } from './runners/stop.ts';
import type { Runtime } from './runtime.ts';
import { socketServer } from './socket-server.ts';
import { suggestCheck } from './suggest-check.ts';
import { Team } from './team.ts';
import { recoverSetups } from './worktrees/cut-setups.ts';
import { discardLeftovers } from './worktrees/fresh.ts';
import { Runs } from './worktrees/runs.ts';

/**
 * Not `$TMPDIR`, which can be too long for a socket's path, nor `$XDG_RUNTIME_DIR`, which goes with the login.
 * tmux makes the same choice.
 */
const SOCKET_PREFIX = '/tmp/nexus-tui-';

/** Restores the team and serves it. The caller holds the team's lock. Gives the function that stops it. */
export async function supervise(project: Project, env: Environment): Promise<() => Promise<void>> {
  // A folder that was restored from a backup may have another mode.
  chmodSync(project.state, 0o700);
  const isFull = drawOnReserve(project.state);
  const team = await Team.open(project, env);
  followAnswers(team);
  writeWhole(rootFile(project.state), project.root);
  const http = createServer({ keepAliveTimeout: 0 }, (request, response) => serveHttp(runtime, request, response));
  const panes = new Panes();
  const runtime: Runtime = {
    team,
    panes,
    runs: new Runs(team, panes),
    jobs: new Jobs(() => team.changed.tell()),
    oracle: new OracleClient(team),
    running: new Map(),
    url: await listenOnLoopback(http),
  };

  // Whatever a supervisor that was killed left running must be gone before its transcript is read or its worktree used.
  await Promise.all([endLeftovers(project, readAddress(project)), stopAgents(runtime)]);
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
    // The project has moved. A client that finds nobody here starts a supervisor in the new place.
    client.destroy();
    process.kill(process.pid, 'SIGTERM');
  });
  await once(sockets.listen(socket), 'listening');
  writeWhole(addressFile(project.state), JSON.stringify({ ...identify(process.pid), socket }));
  team.unwritable.addEventListener('abort', () => void giveUp(project, team.unwritable.reason));
  const stopRunners = startRunners(runtime);
  // Once the state is deleted no command can find us, not even `down`.
  const isDisowned = (): boolean => readAddress(project)?.socket !== socket;
  // Nor once the project is, and agents would spend on work that can never land.
  const stopIfGone = (): unknown => holdsTeam(project) || process.kill(process.pid, 'SIGTERM');
  const watchers = [
    watch(addressFile(project.state), () => isDisowned() && process.kill(process.pid, 'SIGTERM')),
    ...[project.root, ...idFiles(project.root)].flatMap((path) => ifPresent(() => watch(path, stopIfGone)) ?? []),
  ];
  // No watcher hears that a folder above the project has moved.
  const stopLooking = team.entries.add(stopIfGone);

  return async () => {
    for (const watcher of watchers) watcher.close();
    stopLooking();
    stopRunners();
    sockets.close();
    await runtime.jobs.stopAll();
    await stopAgents(runtime);
    if (isDisowned()) return rmSync(dirname(socket), { recursive: true, force: true });
    if (holdsTeam(project)) team.decide('setDown', { down: true });
    removeAddress(project);
    team.saveCheckpoint('now');
  };
}

/** The little room that there is goes to looking and to `prune`. */
function stayStopped(team: Team): void {
  if (team.state.down) return;
  team.decide('setDown', { down: true });
  const text = `The team has stopped, because the disk of ${team.project.state} is full. Nothing is lost. Free some space, perhaps with \`nexus-tui prune\`, and run \`nexus-tui up\`.`;
  team.decide('note', { to: OPERATOR, text });
}

/**
 * What agents did from here on could not be recorded, so they must not go on spending. This is a crash, with nothing
 * left running, and the next start recovers as from any other.
 */
async function giveUp(project: Project, reason: unknown): Promise<void> {
  // Each runner is about to meet the same refusal.
  process.on('uncaughtException', (error) => error !== reason && console.error(error));
  try {
    await endLeftovers(project, null);
    drawOnReserve(project.state);
  } finally {
    console.error(messageOf(reason));
    process.exit(1);
  }
}

async function stopAgents(runtime: Runtime): Promise<void> {
  await Promise.all(runtime.team.state.agents.filter(({ process }) => process).map((agent) => stop(runtime, agent)));
}

function removeAddress(project: Project): void {
  const address = readAddress(project);
  const folder = address && dirname(address.socket);
  rmSync(addressFile(project.state), { force: true });
  if (folder?.startsWith(SOCKET_PREFIX)) rmSync(folder, { recursive: true, force: true });
}
