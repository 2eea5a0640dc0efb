import { closeSync, existsSync, openSync, readdirSync, readSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseEnv } from 'node:util';
import { accountFile } from '../../../engines/claude/offline-home.ts';
import { sizeOf } from '../../../engines/transcript.ts';
import { type Calls, CLAUDE_FOLDER, type FromHolder, type Result, type ToHolder } from '../../../places/messages.ts';
import { ifPresent, readIfPresent, writeWhole } from '../../../system/files.ts';
import { listenOnLoopback } from '../../../system/loopback.ts';
import { endProcesses, identify, MARK } from '../../../system/processes.ts';
import type { Environment } from '../../../system/project.ts';
import { Pty } from '../../../terminal/pty.ts';

/** How often the conversation and the cost are looked at, beside before each hook. */
const LOOK_MS = 500;
/** Claude Code misses a change of size that is undone at once. */
const RESIZE_MS = 100;
/** For a new supervisor's screen: the first output sets the terminal's modes, and the last has the picture. */
const KEPT_OUTPUT = { first: 4096, last: 128 * 1024 };

type Request = { message: FromHolder; response: ServerResponse };

/** One Claude Code on its terminal. Its hooks and syscalls wait here for as long as no supervisor answers them. */
export class HeldAgent {
  url = '';
  readonly #root: string;
  readonly #env: Environment;
  readonly #send: (message: FromHolder) => void;
  readonly #token = crypto.randomUUID();
  readonly #mark = `holder-${crypto.randomUUID()}`;
  readonly #requests = new Map<number, Request>();
  #lastRequest = 0;
  #pty: Pty | undefined;
  #code: number | null = null;
  #isAttached = false;
  #output = { first: '', last: '' };
  #statusFile = '';
  /** What the supervisor has of the status and of each file of the conversation. */
  #sent: { status: string | null; sizes: Record<string, number> } = { status: null, sizes: {} };

  constructor(root: string, env: Environment, send: (message: FromHolder) => void) {
    this.#root = root;
    this.#env = env;
    this.#send = (message) => this.#isAttached && send(message);
  }

  async listen(): Promise<void> {
    const server = createServer(
      { keepAliveTimeout: 0 },
      (request, response) => void this.#serve(request, response).catch(() => response.destroy()),
    );
    this.url = await listenOnLoopback(server);
  }

  start({ args, cwd, env: own, size, folder, trusted }: Calls['start']): null {
    const config = join(this.#root, CLAUDE_FOLDER);
    // On a machine behind ssh, this file has the model's key, as a Secret does in a pod.
    const keys = parseEnv(readIfPresent(join(this.#env.HOME ?? '/', '.config/nexus-tui/env')) ?? '');
    const usual: Environment = {
      DISABLE_AUTOUPDATER: '1',
      SHELL: existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh',
      ...this.#env,
      ...keys,
      ...own,
    };
    const direct = [usual.NO_PROXY ?? usual.no_proxy, '127.0.0.1'].filter(Boolean).join(',');
    const ours = {
      CLAUDE_CONFIG_DIR: config,
      NEXUS_TOKEN: this.#token,
      [MARK]: this.#mark,
      NO_PROXY: direct,
      no_proxy: direct,
    };
    const env = Object.fromEntries(
      Object.entries({ ...usual, ...ours, COLORTERM: 'truecolor' }).map(([name, value]) => [name, value ?? '']),
    );
    writeWhole(join(config, '.claude.json'), accountFile(usual.ANTHROPIC_API_KEY, trusted));
    this.#statusFile = join(folder, 'status.json');
    this.#sent.sizes = Object.fromEntries(this.#conversations().map(([name, path]) => [name, sizeOf(path)]));
    this.#isAttached = true;
    this.#pty = new Pty({ file: 'claude', args, cwd, env }, size, (output) => this.#show(output));
    const timer = setInterval(() => this.#look(), LOOK_MS);
    void this.#pty.exited.then((exit) => {
      clearInterval(timer);
      this.#look();
      this.#code = exit.code;
      this.#send({ type: 'exit', ...exit });
    });
    return null;
  }

  /** Brings a new supervisor up to date, and asks it all that the last one left unanswered. */
  attach({ sizes, size }: Calls['attach']): Result<'attach'> {
    if (!this.#pty) throw new Error('No agent was started here.');
    this.#isAttached = true;
    this.#sent = { status: null, sizes };
    this.#look();
    for (const { message } of this.#requests.values()) this.#send(message);
    // A change of size makes Claude Code draw its whole screen again.
    this.#pty.resize({ ...size, width: size.width - 1 });
    setTimeout(() => this.#pty?.resize(size), RESIZE_MS);
    return { screen: btoa(this.#output.first + this.#output.last), code: this.#code };
  }

  detach(): void {
    this.#isAttached = false;
  }

  async stop(): Promise<null> {
    await endProcesses({
      process: this.#code === null && this.#pty ? identify(this.#pty.pid) : null,
      mark: this.#mark,
    });
    this.#look();
    return null;
  }

  receive(message: Extract<ToHolder, { type: 'input' | 'resize' | 'response' }>): void {
    if (message.type === 'input') this.#pty?.write(Buffer.from(message.bytes, 'base64'));
    else if (message.type === 'resize') this.#pty?.resize(message.size);
    else {
      const response = this.#requests.get(message.id)?.response;
      this.#requests.delete(message.id);
      response?.writeHead(message.status, { 'content-type': message.contentType }).end(message.body);
    }
  }

  #show(output: Buffer): void {
    const kept = this.#output;
    if (kept.first.length < KEPT_OUTPUT.first) kept.first += output.toString('latin1');
    else kept.last += output.toString('latin1');
    if (kept.last.length > 2 * KEPT_OUTPUT.last) kept.last = kept.last.slice(-KEPT_OUTPUT.last);
    this.#send({ type: 'output', bytes: output.toString('base64') });
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: path, method, headers } = request;
    if (headers.authorization !== `Bearer ${this.#token}` || (path !== '/hook' && path !== '/mcp'))
      return void response.writeHead(403).end();
    if (method !== 'POST') return void response.writeHead(405).end();
    const body = await text(request);
    const id = ++this.#lastRequest;
    const message = { type: 'request', id, path, body } as const;
    this.#requests.set(id, { message, response });
    response.once('close', () => this.#requests.delete(id) && this.#send({ type: 'hang-up', id }));
    this.#look();
    this.#send(message);
  }

  #conversations(): [name: string, path: string][] {
    const folder = join(this.#root, CLAUDE_FOLDER, 'projects');
    const names = ifPresent(() => readdirSync(folder, { recursive: true, encoding: 'utf8' })) ?? [];
    return names.filter((name) => name.endsWith('.jsonl')).map((name) => [name, join(folder, name)]);
  }

  /** Sends what has been added to the conversation, and then the cost, which covers it. */
  #look(): void {
    if (!this.#isAttached) return;
    const status = readIfPresent(this.#statusFile);
    for (const [name, path] of this.#conversations()) {
      const [size, known = 0] = [sizeOf(path), this.#sent.sizes[name]];
      const offset = size < known ? 0 : known;
      const file = size === known ? null : ifPresent(() => openSync(path, 'r'));
      if (file === null) continue;
      const bytes = Buffer.alloc(size - offset);
      readSync(file, bytes, 0, bytes.length, offset);
      closeSync(file);
      this.#sent.sizes[name] = size;
      this.#send({ type: 'conversation', name, offset, bytes: bytes.toString('base64') });
    }
    if (status !== null && status !== this.#sent.status) this.#send({ type: 'status', text: status });
    this.#sent.status = status;
  }
}
