import { EventEmitter, once, setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../protocol/refusal.ts';
import { listenOnLoopback } from '../../system/loopback.ts';
import type { ModelReply } from './model-request.ts';
import { isOffered, type ModelRequest, parseModelRequest, sendError, streamReply } from './model-request.ts';

type ModelOptions = {
  wordMs?: number;
  otherApis?: Api[];
  /** Called at the first request of an agent that has no script yet. */
  onStranger?: (puppet: Puppet) => void;
  /** Called at each request that an agent makes. */
  onRequest?: (request: ModelRequest) => void;
};

export type ScriptedModel = {
  url: string;
  agent(name: string): Puppet;
  /** Answers the CLI's background requests, such as Claude Code's permission checks. */
  onAside(request: ModelRequest): string;
  /** Stops the server. A script that is still waiting for a request gets an `AbortError`. */
  close(): Promise<void>;
};

export async function startModel({
  wordMs = 0,
  otherApis = [],
  onStranger,
  onRequest,
}: ModelOptions = {}): Promise<ScriptedModel> {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const puppets = new Map<string, Puppet>();

  function agent(name: string): Puppet {
    const puppet = puppets.get(name) ?? new Puppet(name, wordMs, closing.signal);
    puppets.set(name, puppet);
    return puppet;
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = '' } = incoming;
    const api = [CLAUDE_API, ...otherApis].find(({ path }) => path.test(url));
    if (!api) return sendError(response, 404, 'The scripted model has no such endpoint.');
    const request = api.parse(await text(incoming), url);
    if (request.agent === null) return api.reply(response, request, { text: model.onAside(request) }, 0);
    onRequest?.(request);
    if (!puppets.has(request.agent)) onStranger?.(agent(request.agent));
    agent(request.agent).receive({ api, request, response });
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error) => sendError(response, 400, messageOf(error)));
  });
  const model: ScriptedModel = {
    url: await listenOnLoopback(server),
    agent,
    onAside: () => 'This model is scripted.',
    async close(): Promise<void> {
      closing.abort();
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  return model;
}

export type Api = {
  path: RegExp;
  parse(raw: string, url: string): ModelRequest;
  reply(response: ServerResponse, request: ModelRequest, reply: ModelReply, wordMs: number): Promise<void>;
  syscall(name: string): string;
};

const CLAUDE_API: Api = {
  path: /^\/v1\/messages(\?|$)/,
  parse: parseModelRequest,
  reply: streamReply,
  syscall: (name) => `mcp__nexus__${name}`,
};

type Exchange = { api: Api; request: ModelRequest; response: ServerResponse };

export const EMPTY_SECTIONS = { memory: 'NONE', evolution: 'NONE', flag: 'NONE', recommendation: 'NONE' };

/** Plays the model for one agent. A request stays open until a script answers it. */
export class Puppet {
  readonly requests: ModelRequest[] = [];
  readonly name: string;
  readonly #wordMs: number;
  readonly #closed: AbortSignal;
  readonly #arrivals = new EventEmitter();
  #open: Exchange[] = [];

  constructor(name: string, wordMs: number, closed: AbortSignal) {
    this.name = name;
    this.#wordMs = wordMs;
    this.#closed = closed;
  }

  receive(exchange: Exchange): void {
    this.requests.push(exchange.request);
    this.#open.push(exchange);
    // Drop the request if its connection closes, as when the agent is interrupted or killed.
    exchange.response.once('close', () => this.#forget(exchange));
    this.#arrivals.emit('request');
  }

  async hears(): Promise<ModelRequest> {
    return (await this.#next()).request;
  }

  /** Answers the waiting request. Throws if the reply calls a tool that was not offered. */
  async replies(reply: ModelReply): Promise<void> {
    const exchange = await this.#next();
    const missing = reply.calls?.find(({ tool }) => !isOffered(exchange.request, tool));
    if (missing)
      throw new Error(`${this.name} was not offered ${missing.tool}, only ${exchange.request.tools.join(', ')}`);
    this.#forget(exchange);
    await exchange.api.reply(exchange.response, exchange.request, reply, this.#wordMs);
  }

  async calls(tool: string, input: Record<string, unknown>, text?: string): Promise<string> {
    await this.replies({ text, calls: [{ tool, input }] });
    return (await this.hears()).results;
  }

  async syscalls(name: string, input: Record<string, unknown> = {}, text?: string): Promise<string> {
    return this.calls((await this.#next()).api.syscall(name), input, text);
  }

  /** Makes a syscall that may end the turn, so no next request is awaited. */
  async endsWith(name: string, input: Record<string, unknown> = {}): Promise<void> {
    await this.replies({ calls: [{ tool: (await this.#next()).api.syscall(name), input }] });
  }

  says(text: string): Promise<void> {
    return this.replies({ text });
  }

  closes(summary: string, sections: Partial<typeof EMPTY_SECTIONS> = {}): Promise<void> {
    const { memory, evolution, flag, recommendation } = { ...EMPTY_SECTIONS, ...sections };
    return this.says(
      `${summary}\n\n### MEMORY HANDOFF\n${memory}\n\n### EVOLUTION SIGNAL\n${evolution}\n\n` +
        `### CROSS-AGENT FLAG\n${flag}\n\n### DISPATCH RECOMMENDATION\n${recommendation}`,
    );
  }

  async fails(status: number, message = 'The scripted model failed this request on purpose.'): Promise<void> {
    const exchange = await this.#next();
    this.#forget(exchange);
    sendError(exchange.response, status, message);
  }

  async #next(): Promise<Exchange> {
    while (!this.#open[0]) await once(this.#arrivals, 'request', { signal: this.#closed });
    return this.#open[0];
  }

  #forget(exchange: Exchange): void {
    this.#open = this.#open.filter((other) => other !== exchange);
  }
}
