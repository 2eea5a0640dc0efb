import { openChannel } from '../client/channel.ts';
import { type Connection, connectIfRunning, connectOrStart } from '../client/connection.ts';
import { runOwnCommand } from '../client/own-command.ts';
import { PaneChannel } from '../client/pane-channel.ts';
import type { PaneReply } from '../protocol/panes.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { View } from '../protocol/view.ts';
import type { Environment, Project } from '../system/project.ts';
import { Listeners } from '../terminal/listeners.ts';

/** A failed look for the supervisor costs one small read, and a restart is noticed before the operator wonders. */
const RETRY_MS = 300;

/** Both channels to a supervisor, opened again whenever one is back. It starts a supervisor only when it is told to. */
export class Link {
  readonly views = new Listeners<View>();
  readonly replies = new Listeners<PaneReply>();
  /** True when the channels have opened, and false when they have closed. */
  readonly connected = new Listeners<boolean>();
  /** A supervisor is back but will not have us, such as one of another version. */
  readonly refused = new Listeners<unknown>();
  panes: PaneChannel | null = null;
  readonly #project: Project;
  readonly #env: Environment;
  #connection: Connection | null = null;
  #retry: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(project: Project, env: Environment) {
    this.#project = project;
    this.#env = env;
  }

  get connection(): Connection {
    if (!this.#connection)
      throw new Refusal('supervisor-not-running', 'The supervisor is not running. Run `nexus-tui up` to start it.');
    return this.#connection;
  }

  /** Like `start`, and settles with what each channel says first. */
  async first(): Promise<{ view: View; screens: string[] }> {
    const disposers: (() => void)[] = [];
    let view: View | undefined;
    let screens: string[] | undefined;
    return new Promise<{ view: View; screens: string[] }>((resolve, reject) => {
      const settle = (): unknown => view && screens && resolve({ view, screens });
      disposers.push(
        this.views.add((latest) => {
          view = latest;
          settle();
        }),
        this.replies.add((reply) => {
          if (reply.type === 'panes') screens = reply.agents;
          settle();
        }),
        this.refused.add(reject),
      );
      this.start().catch(reject);
    }).finally(() => {
      for (const dispose of disposers) dispose();
    });
  }

  /** Connects, starting the supervisor and resuming its team if need be. */
  async start(): Promise<void> {
    const connection = await connectOrStart(this.#project, this.#env);
    // All that `up` refuses is a fault in the config, which the view shows.
    await Promise.allSettled([connection.call('up', {})]);
    await this.#adopt(connection);
  }

  runOwnCommand(name: string): Promise<string> {
    return runOwnCommand(this.#project, this.#env, name);
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#retry);
    this.#connection?.close();
    this.panes?.close();
  }

  async #adopt(connection: Connection | null): Promise<void> {
    const socket = connection && (await openChannel(this.#project, 'panes', this.#env));
    if (!connection || !socket || this.#closed || this.#connection) {
      connection?.close();
      socket?.destroy();
      if (!this.#connection) this.#retryLater();
      return;
    }
    clearTimeout(this.#retry);
    this.#connection = connection;
    this.panes = new PaneChannel(socket, (reply) => this.replies.tell(reply));
    connection.watch((view) => this.views.tell(view));
    socket.once('close', () => connection.close());
    connection.closed.then(() => {
      socket.destroy();
      this.#connection = null;
      this.panes = null;
      if (!this.#closed) this.connected.tell(false);
      this.#retryLater();
    });
    this.connected.tell(true);
  }

  #retryLater(): void {
    clearTimeout(this.#retry);
    if (this.#closed) return;
    this.#retry = setTimeout(() => {
      connectIfRunning(this.#project, this.#env)
        .then((connection) => this.#adopt(connection))
        .catch((error: unknown) => this.refused.tell(error));
    }, RETRY_MS);
  }
}
