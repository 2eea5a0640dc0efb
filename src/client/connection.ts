import { connect, type Socket } from 'node:net';
import type { Answer, Data, RemoteName } from '../protocol/answers.ts';
import type { Input } from '../protocol/commands.ts';
import type { Entry } from '../protocol/events.ts';
import { Refusal } from '../protocol/refusal.ts';
import { olderSupervisor, VERSION, WIRE_VERSION } from '../protocol/version.ts';
import type { View } from '../protocol/view.ts';
import { type Hello, type Reply, type Request, Welcome } from '../protocol/wire.ts';
import { readAddress } from '../system/address.ts';
import { readFirstLine, readLines } from '../system/lines.ts';
import type { Environment, Project } from '../system/project.ts';

type OnEntry = (entry: Answer<Entry>) => void;
type Call = { resolve(answer: Answer<unknown>): void; reject(error: Error): void; onEntry?: OnEntry };

const GONE = 'The supervisor stopped before it answered. Run `nexus-tui up` to start it again.';

export async function connectIfRunning(project: Project, env: Environment): Promise<Connection | null> {
  const socket = await openChannel(project, 'commands', env);
  return socket && new Connection(socket);
}

export async function connectOrStart(project: Project, env: Environment): Promise<Connection> {
  const running = await connectIfRunning(project, env);
  if (running) return running;
  const { startSupervisor } = await import('./start.ts');
  return startSupervisor(project, env, () => connectIfRunning(project, env));
}

export class Connection {
  readonly closed: Promise<void>;
  onProgress: ((text: string) => void) | undefined;
  readonly #socket: Socket;
  readonly #calls = new Map<number, Call>();
  #lastId = 0;
  #onView: ((changed: Partial<View>) => void) | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
    this.closed = new Promise((resolve) => {
      socket.once('close', () => {
        for (const call of this.#calls.values()) call.reject(new Refusal('supervisor-gone', GONE));
        resolve();
      });
    });
    readLines(socket, (line) => this.#receive(JSON.parse(line)));
  }

  call<Name extends RemoteName>(name: Name, input: Input<Name>, onEntry?: OnEntry): Promise<Answer<Data[Name]>>;
  call(name: string, input: unknown, onEntry?: OnEntry): Promise<Answer<unknown>>;
  call(name: string, input: unknown, onEntry?: OnEntry): Promise<Answer<unknown>> {
    if (this.#socket.destroyed) return Promise.reject(new Refusal('supervisor-gone', GONE));
    const id = ++this.#lastId;
    this.#send({ type: 'call', id, name, input });
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject, onEntry }));
  }

  /** Calls `onView` now and after each change. Unchanged fields are the same objects (`===`). */
  watch(onView: (view: View) => void): void {
    let view: View | undefined;
    this.#onView = (changed) => {
      // The first reply has every field of the view, so the cast is safe.
      view = { ...view, ...changed } as View;
      onView(view);
    };
    this.#send({ type: 'watch' });
  }

  close(): void {
    this.#socket.destroy();
  }

  #send(request: Request): void {
    this.#socket.write(`${JSON.stringify(request)}\n`);
  }

  #receive(reply: Reply): void {
    if (reply.type === 'view') {
      this.#onView?.(reply.view);
      return;
    }
    if (reply.type === 'progress') {
      this.onProgress?.(reply.text);
      return;
    }
    const call = this.#calls.get(reply.id);
    if (reply.type === 'entry') {
      call?.onEntry?.(reply);
      return;
    }
    this.#calls.delete(reply.id);
    if (reply.type === 'answer') call?.resolve({ data: reply.data, text: reply.text });
    else call?.reject(new Refusal(reply.code, reply.reason));
  }
}

/** Connects and does the handshake. Returns the paused socket, or null if no supervisor runs. */
export async function openChannel(
  project: Project,
  channel: Hello['channel'],
  env: Environment,
): Promise<Socket | null> {
  const address = readAddress(project);
  if (!address) return null;
  const socket = connect(address.socket);
  // Turn every error into `close`, which is the event that the socket's readers listen for.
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
