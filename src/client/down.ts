import { connect } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import type { Answer } from '../protocol/answers.ts';
import { Refusal } from '../protocol/refusal.ts';
import { VERSION, WIRE_VERSION } from '../protocol/version.ts';
import { type Address, Welcome } from '../protocol/wire.ts';
import { readAddress } from '../system/address.ts';
import { awakeDeadline } from '../system/awake.ts';
import { readFirstLine } from '../system/lines.ts';
import { identify } from '../system/processes.ts';
import type { Environment, Project } from '../system/project.ts';
import { isRestartWanted, wantRestart } from '../system/restart.ts';
import { endLeftovers, isBeneathAgent } from '../system/team-processes.ts';

/** How long to wait for shutdown: ample time to kill even an agent that ignores signals. */
const STOP_TIMEOUT_MS = 60_000;

/** Stops the project's supervisor, of any version, and waits for it and its agents to exit. */
export async function down(project: Project | null, env: Environment): Promise<Answer<{ pid: number | null }>> {
  const none = { data: { pid: null }, text: 'No supervisor is running.' };
  if (!project) return none;
  const last = readAddress(project);
  if ((last || isRestartWanted(project)) && (await isBeneathAgent(project, process.pid, last?.pid ?? null)))
    throw new Refusal(
      'operator-only',
      'Only the operator may call down. Run it in your own terminal, outside any agent pane or worktree.',
    );

  wantRestart(project, false);
  const address = readAddress(project);
  if (!address) return { ...none, text: await withPodsRemoved(project, env, none.text) };
  const wasRunning = isAlive(address);
  // Send a signal, not a command: the supervisor may use another version of the protocol.
  if (wasRunning) process.kill(address.pid, 'SIGTERM');
  for (const isOver = awakeDeadline(STOP_TIMEOUT_MS); isAlive(address); await setTimeout(20)) {
    if (isOver())
      throw new Refusal(
        'supervisor-hung',
        `The supervisor did not stop in time. Run \`kill -9 ${address.pid}\`, then run this command again. No work is lost.`,
      );
  }
  // A supervisor that was killed may have left its agents running.
  if (!wasRunning) await endLeftovers(project, address);
  const text = wasRunning
    ? 'The supervisor and its agents have stopped. `nexus-tui up` resumes them.'
    : 'No supervisor is running.';
  return { data: { pid: wasRunning ? address.pid : null }, text: await withPodsRemoved(project, env, text) };
}

/** Removes the pods that a supervisor has left, and adds those that remain to `text`. */
async function withPodsRemoved(project: Project, env: Environment, text: string): Promise<string> {
  return [text, ...(await (await import('../places/holders.ts')).removeHolders(project, env))].join('\n');
}

/** A handshake normally takes milliseconds. The long timeout allows for a busy machine. */
const HANDSHAKE_TIMEOUT_MS = 5000;

/** Stops a supervisor that is older than this program, so that a new one can take over. */
export async function retireOlder(project: Project, env: Environment, tell: (text: string) => void): Promise<void> {
  const address = readAddress(project);
  const welcome = address && (await greet(address, env));
  if (!welcome || !isOlder(welcome)) return;
  tell(`Moving the team from an older supervisor (${welcome.version}) to this one (${VERSION})…`);
  await down(project, env);
}

export function isOlder({ wire, version }: Welcome): boolean {
  return (wire - WIRE_VERSION || version.localeCompare(VERSION, 'en', { numeric: true })) < 0;
}

/** Asks the supervisor for its version, without adding a journal entry. Works with any version. Null on a timeout. */
export async function greet(address: Address, env: Environment): Promise<Welcome | null> {
  const socket = connect(address.socket).setTimeout(HANDSHAKE_TIMEOUT_MS);
  socket.on('error', () => socket.destroy()).on('timeout', () => socket.destroy());
  const hello = { wire: WIRE_VERSION, version: VERSION, channel: 'commands', pid: process.pid, env };
  socket.write(`${JSON.stringify(hello)}\n`);
  const line = await readFirstLine(socket);
  socket.destroy();
  return line === null ? null : Welcome.parse(JSON.parse(line));
}

export function isAlive({ pid, started }: Address): boolean {
  return identify(pid)?.started === started;
}
