import { execFile } from 'node:child_process';
import { type Connection, connectIfRunning, connectOrStart, openChannel } from '../client/connection.ts';
import { PaneChannel } from '../client/pane-channel.ts';
import { DIRECT_MS, isPlainText, type PaneReply, type TerminalInput } from '../protocol/panes.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { View } from '../protocol/view.ts';
import { packagePath } from '../system/package.ts';
import type { Environment, Project } from '../system/project.ts';
import { Listeners } from '../terminal/listeners.ts';
import type { Tty } from '../terminal/tty.ts';

/** How often to look for a restarted supervisor. A failed attempt costs only one small read. */
const RETRY_MS = 300;

/** The dashboard's two channels to the supervisor. It reconnects by itself, but starts a supervisor only on request. */
export class Link {
  readonly views = new Listeners<View>();
  readonly replies = new Listeners<PaneReply>();
  readonly connected = new Listeners<boolean>();
  /** Fires when a restarted supervisor refuses the connection, for example because it is another version. */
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

  /** Calls `start`, and resolves with the team's first state and the agents that have a screen. */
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

  async start(): Promise<void> {
    const connection = await connectOrStart(this.#project, this.#env);
    // Start the team. Ignore errors: `up` fails only on an invalid config, which the dashboard reports anyway.
    await Promise.allSettled([connection.call('up', {})]);
    await this.#adopt(connection);
  }

  /** Runs a command such as `down` or `doctor` in a child nexus-tui process, and returns all its output. */
  runOwnCommand(name: string): Promise<string> {
    const args = [packagePath('bin/nexus-tui.js'), '-C', this.#project.root, ...name.split(' ')];
    return new Promise((resolve) => {
      execFile(process.execPath, args, { env: this.#env }, (error, stdout, stderr) =>
        resolve(stdout + stderr || (error?.message ?? '')),
      );
    });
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

/**
 * The supervisor sometimes reads the keyboard itself, until a deadline. If it hangs for this much
 * longer, the dashboard takes the keyboard back, so that the operator can still leave the pane.
 */
const GRACE_MS = 2000;

/**
 * While the operator types text in a pane, lets the supervisor read the keys and echo them itself, which is faster. The
 * supervisor returns the keyboard at the first key that is not text, so no binding is missed.
 */
export class DirectTyping {
  readonly #link: Link;
  readonly #tty: Tty;
  readonly #disposers: (() => void)[];
  /** The timer that takes the keyboard back. Even after firing, it stays set until the supervisor stops reading. */
  #asked: NodeJS.Timeout | null = null;

  constructor(link: Link, tty: Tty) {
    this.#link = link;
    this.#tty = tty;
    this.#disposers = [
      link.replies.add((reply) => {
        if (reply.type === 'direct-ended') this.#takeBack(Buffer.from(reply.unread, 'base64'));
        // Repaint: the supervisor echoed typed text at an outdated position, which may have garbled the new layout.
        else if (reply.type === 'echoed') tty.disturbed.tell();
      }),
      link.connected.add(() => this.#takeBack(Buffer.alloc(0))),
    ];
  }

  /** If the key just sent to `agent` was plain text, lets the supervisor read the next keys directly, for speed. */
  offer(agent: string, last: TerminalInput | undefined): void {
    const { panes } = this.#link;
    if (this.#asked || !panes || last?.type !== 'key' || !isPlainText(last.bytes) || !this.#tty.stopReading()) return;
    panes.direct(agent, Date.now() + DIRECT_MS);
    this.#asked = setTimeout(() => this.#tty.read(Buffer.alloc(0)), DIRECT_MS + GRACE_MS);
  }

  close(): void {
    for (const dispose of this.#disposers) dispose();
    if (this.#asked) clearTimeout(this.#asked);
  }

  #takeBack(unread: Buffer): void {
    if (!this.#asked) return;
    clearTimeout(this.#asked);
    this.#asked = null;
    this.#tty.read(unread);
  }
}
