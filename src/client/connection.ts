import type { Socket } from 'node:net';
import type { Answer, Data, RemoteName } from '../protocol/answers.ts';
import type { Input } from '../protocol/commands.ts';
import type { Entry } from '../protocol/events.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { View } from '../protocol/view.ts';
import type { Reply, Request } from '../protocol/wire.ts';
import { readLines } from '../system/lines.ts';
import type { Environment, Project } from '../system/project.ts';
import { openChannel } from './channel.ts';

type OnEntry = (entry: Answer<Entry>) => void;
type Call = { resolve(answer: Answer<unknown>): void; reject(error: Error): void; onEntry?: OnEntry };

const GONE = 'The supervisor stopped before it answered. Run `nexus-tui up` to start it again.';

/** Connects to the project's supervisor. Null if none runs. */
export async function connectIfRunning(project: Project, env: Environment): Promise<Connection | null> {
  const socket = await openChannel(project, 'commands', env);
  return socket && new Connection(socket);
}

/** Connects to the project's supervisor, starting it if need be. */
export async function connectOrStart(project: Project, env: Environment): Promise<Connection> {
  const running = await connectIfRunning(project, env);
  if (running) return running;
  const { startSupervisor } = await import('./start.ts');
  return startSupervisor(project, env, () => connectIfRunning(project, env));
}

/** Calls to a supervisor, and its live view. */
export class Connection {
  /** Settles when either side has hung up. */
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

  /** Rejects with a `Refusal` if the supervisor turns it down. */
  call<Name extends RemoteName>(name: Name, input: Input<Name>, onEntry?: OnEntry): Promise<Answer<Data[Name]>>;
  call(name: string, input: unknown, onEntry?: OnEntry): Promise<Answer<unknown>>;
  call(name: string, input: unknown, onEntry?: OnEntry): Promise<Answer<unknown>> {
    if (this.#socket.destroyed) return Promise.reject(new Refusal('supervisor-gone', GONE));
    const id = ++this.#lastId;
    this.#send({ type: 'call', id, name, input });
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject, onEntry }));
  }

  /** Calls `onView` now and after each change. Fields that did not change keep their identity. */
  watch(onView: (view: View) => void): void {
    let view: View | undefined;
    this.#onView = (changed) => {
      // The first reply holds every field.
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
