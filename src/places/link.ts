import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { maskedDescriptors } from '../system/descriptors.ts';
import { readFirstLine } from '../system/lines.ts';
import type { Environment } from '../system/project.ts';
import { Channel } from './channel.ts';
import { type CallName, type Calls, FromHolder, NO_HOLDER, RESULTS, type Result, type ToHolder } from './messages.ts';
import { BOOTSTRAP, holderFiles, type Opening, type Transport } from './transport.ts';

const RETRY_MS = 1000;
/** How long a connection may take to open. The first one carries the holder, and starts it. */
const OPENING_MS = { first: 60_000, later: 15_000 };

/** The holder is gone for good, so whatever it was doing must be done again elsewhere. */
export class HolderLost extends Refusal {
  constructor(reason: string) {
    super('place-failed', reason);
  }
}

export type LinkOptions = { name: string; env: Environment; lostSeconds: number; isNew: boolean };

type Pending = { resolve(value: unknown): void; reject(error: unknown): void; onProgress?(text: string): void };

/** The supervisor's end of the connection to a holder. It reconnects by itself, and meanwhile calls simply wait. */
export class Link {
  /** Resolves with the reason once the holder is lost, or the link is closed. */
  readonly ended: Promise<string>;
  isUp = false;
  endReason: string | null = null;
  onMessage: (message: FromHolder) => void = () => undefined;
  onChange: () => void = () => undefined;
  readonly #channel = new Channel<ToHolder>((message) => this.#receive(message));
  readonly #pending = new Map<number, Pending>();
  readonly #closing = new AbortController();
  /** Tells the holder whether this is the supervisor that it has talked to so far. */
  readonly #epoch = crypto.randomUUID();
  #calls = 0;
  #child: ChildProcess | undefined;

  constructor(transport: Transport, options: LinkOptions) {
    const closed = once(this.#closing.signal, 'abort').then(() => 'The link was closed.');
    this.ended = Promise.race([this.#keepUp(transport, options).catch(messageOf), closed]).then((reason) => {
      this.endReason = reason;
      this.close();
      for (const { reject } of this.#pending.values()) reject(new HolderLost(reason));
      return reason;
    });
  }

  send(message: ToHolder): void {
    if (this.endReason === null) this.#channel.send(message);
  }

  async call<Name extends CallName>(
    name: Name,
    input: Calls[Name],
    { signal, onProgress }: { signal?: AbortSignal; onProgress?(text: string): void } = {},
  ): Promise<Result<Name>> {
    signal?.throwIfAborted();
    if (this.endReason !== null) throw new HolderLost(this.endReason);
    const id = ++this.#calls;
    const abort = (): void => {
      this.send({ type: 'abort', id });
      this.#pending.get(id)?.reject(signal?.reason);
    };
    signal?.addEventListener('abort', abort);
    try {
      const value = await new Promise((resolve, reject) => {
        this.#pending.set(id, { resolve, reject, onProgress });
        // The compiler cannot pair a generic name with its input or its result, though the signature does.
        this.send({ type: 'call', id, name, input } as ToHolder);
      });
      return RESULTS[name].parse(value) as Result<Name>;
    } finally {
      this.#pending.delete(id);
      signal?.removeEventListener('abort', abort);
    }
  }

  close(): void {
    this.isUp = false;
    this.#closing.abort();
    this.#child?.kill('SIGKILL');
  }

  #receive(raw: unknown): void {
    const message = FromHolder.safeParse(raw).data;
    if (!message || this.#closing.signal.aborted) return;
    if (message.type === 'progress') this.#pending.get(message.id)?.onProgress?.(message.text);
    else if (message.type !== 'result') this.onMessage(message);
    else if (message.error === undefined) this.#pending.get(message.id)?.resolve(message.value);
    else this.#pending.get(message.id)?.reject(new Refusal('place-failed', headline(message.error, 1000)));
  }

  /** Returns why the holder is lost. */
  async #keepUp(transport: Transport, { name, env, lostSeconds, isNew }: LinkOptions): Promise<string> {
    const { signal } = this.#closing;
    let since = performance.now();
    for (let isFirst = isNew; ; isFirst = false) {
      const opening: Opening = {
        folder: transport.folder,
        name,
        order: this.#epoch,
        ...(isFirst && { files: holderFiles() }),
      };
      const failure = await this.#connect(transport, opening, env);
      signal.throwIfAborted();
      if (!failure) since = performance.now();
      else if (isFirst) return failure.text;
      else if (failure.code === NO_HOLDER) return 'Its holder has ended.';
      const gone = await transport.whyGone();
      if (gone) return gone;
      if (performance.now() - since > lostSeconds * 1000)
        return `It has not answered for ${lostSeconds} seconds. ${failure?.text ?? ''}`.trim();
      if (failure) await delay(RETRY_MS, null, { signal });
    }
  }

  /** Uses one connection to its end. Returns what went wrong if it never opened. */
  async #connect(
    transport: Transport,
    opening: Opening,
    env: Environment,
  ): Promise<{ code: number | null; text: string } | null> {
    this.#closing.signal.throwIfAborted();
    const [file, args] = transport.command(BOOTSTRAP);
    const child = spawn(file, args, { cwd: '/', env, stdio: ['pipe', 'pipe', 'pipe', ...maskedDescriptors()] });
    const { stdin, stdout, stderr } = child;
    this.#child = child;
    let said = '';
    const closed = once(child, 'close').catch((error) => (said = `${file} could not be started: ${messageOf(error)}`));
    if (!stdin || !stdout || !stderr) throw new Error(`${file} has no pipes.`);
    stderr.on('data', (text) => (said = (said + text).slice(-2000)));
    stdin.on('error', () => child.kill('SIGKILL')).write(`${JSON.stringify(opening)}\n`);
    const timer = setTimeout(() => stdout.destroy(), opening.files ? OPENING_MS.first : OPENING_MS.later);
    // A login script may print before the holder does.
    let line = await readFirstLine(stdout);
    while (line !== null && !line.endsWith(this.#epoch)) line = await readFirstLine(stdout);
    clearTimeout(timer);
    if (line !== null) {
      this.#setUp(true);
      await this.#channel.use(stdout, stdin);
      this.#setUp(false);
    } else await Promise.race([closed, delay(RETRY_MS)]);
    child.kill('SIGKILL');
    stderr.destroy();
    return line === null ? { code: child.exitCode, text: headline(said, 600) || `${file} gave no answer.` } : null;
  }

  #setUp(isUp: boolean): void {
    this.isUp = isUp && !this.#closing.signal.aborted;
    this.onChange();
  }
}
