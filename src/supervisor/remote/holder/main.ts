// The holder runs in a pod, or on a machine behind ssh. It keeps an agent's terminal and a checkout, and decides nothing.
// `connect` runs for each connection from the supervisor. The holder itself is a daemon, which outlives them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, rmSync } from 'node:fs';
import { connect as connectTo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { Channel } from '../../../places/channel.ts';
import { CLAUDE_FOLDER, type FromHolder, NO_HOLDER, type ToHolder } from '../../../places/messages.ts';
import type { Opening } from '../../../places/transport.ts';
import { readIfPresent } from '../../../system/files.ts';
import { readFirstLine } from '../../../system/lines.ts';
import { Holder } from './holder.ts';

/** With no supervisor for this long, a holder ends its processes and deletes its files. */
const ORPHAN_MS = 12 * 3600_000;
/** The socket's path is relative to the root, since its length is limited. */
const SOCKET = 'socket';
/** Makes an earlier holder in the same folder end, and leave the files of the new one. */
const YIELD = 'yield';

if (process.argv[2] === 'serve') void serve(process.cwd(), process.argv[3] ?? '');

export async function connect(root: string, { name, order, files }: Opening): Promise<void> {
  process.chdir(root);
  if (files) await startDaemon(root, name);
  const socket = connectTo(SOCKET);
  socket.on('error', () => {
    if (order === 'end') rmSync(root, { recursive: true, force: true });
    process.exit(NO_HOLDER);
  });
  socket.write(`${name} ${order}\n`);
  socket.pipe(process.stdout);
  process.stdin.pipe(socket, { end: order !== 'end' });
  socket.once('close', () => process.exit(socket.bytesRead > 0 ? 0 : NO_HOLDER));
}

async function startDaemon(root: string, name: string): Promise<void> {
  const earlier = connectTo(SOCKET).on('error', () => undefined);
  earlier.resume().write(`${name} ${YIELD}\n`);
  await new Promise((resolve) => earlier.once('close', resolve));
  for (const left of [SOCKET, 'state', CLAUDE_FOLDER]) rmSync(join(root, left), { recursive: true, force: true });
  const log = join(root, 'log');
  const daemon = spawn(process.execPath, [join(root, 'package/dist/holder.cjs'), 'serve', name], {
    detached: true,
    stdio: ['ignore', 'ignore', openSync(log, 'w'), 'ipc'],
  });
  daemon.once('exit', () => {
    console.error(/^\w*Error.*/m.exec(readIfPresent(log) ?? '')?.[0] ?? 'The holder could not start.');
    process.exit(1);
  });
  await once(daemon, 'message');
  daemon.removeAllListeners('exit').disconnect();
}

async function serve(root: string, name: string): Promise<void> {
  mkdirSync(join(root, 'home'), { recursive: true });
  let current: { epoch: string; channel: Channel<FromHolder>; socket: Socket } | undefined;
  const holder = new Holder(root, process.env, (message) => current?.channel.send(message));
  await holder.listen();
  const end = async (keepsFiles: boolean): Promise<void> => {
    await holder.stop();
    if (!keepsFiles) rmSync(root, { recursive: true, force: true, maxRetries: 3 });
    process.exit();
  };
  let orphaned = setTimeout(end, ORPHAN_MS, false);
  const server = createServer(async (socket) => {
    socket.on('error', () => socket.destroy());
    const [meant, order = ''] = (await readFirstLine(socket))?.split(' ') ?? [];
    if (order === YIELD) return end(true);
    // The order is for an earlier holder in this folder.
    if (meant !== name) return void socket.destroy();
    socket.write(`${order}\n`);
    if (order === 'end') return end(false);
    clearTimeout(orphaned);
    current?.socket.destroy();
    if (current?.epoch !== order) holder.supervisorChanged();
    // The supervisor that sent this program is the one that it talks to, so its messages need no validation.
    const channel =
      current?.epoch === order
        ? current.channel
        : new Channel<FromHolder>((message) => holder.receive(message as ToHolder));
    current = { epoch: order, channel, socket };
    await channel.use(socket, socket);
    if (current.socket === socket) orphaned = setTimeout(end, ORPHAN_MS, false);
  });
  await once(server.listen(SOCKET), 'listening');
  process.send?.('ready');
}
