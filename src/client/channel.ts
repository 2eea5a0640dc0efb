import { connect, type Socket } from 'node:net';
import { Refusal } from '../protocol/refusal.ts';
import { olderSupervisor, VERSION, WIRE_VERSION } from '../protocol/version.ts';
import { type Hello, Welcome } from '../protocol/wire.ts';
import { readAddress } from '../system/address.ts';
import { readFirstLine } from '../system/lines.ts';
import type { Environment, Project } from '../system/project.ts';

/** A greeted, paused socket to the project's supervisor. Null if none runs. */
export async function openChannel(
  project: Project,
  channel: Hello['channel'],
  env: Environment,
): Promise<Socket | null> {
  const address = readAddress(project);
  if (!address) return null;
  const socket = connect(address.socket);
  // Every failure ends in `close`, which is what readers of the socket listen for.
  socket.on('error', () => socket.destroy());
  const hello = { wire: WIRE_VERSION, version: VERSION, channel, pid: process.pid, env, folder: project.folder };
  socket.write(`${JSON.stringify(hello)}\n`);
  const line = await readFirstLine(socket);
  if (line === null) return null;
  const { refusal, wire, version } = Welcome.parse(JSON.parse(line));
  if (refusal === null) return socket;
  socket.destroy();
  throw new Refusal('connection-refused', wire < WIRE_VERSION ? olderSupervisor(version) : refusal);
}
