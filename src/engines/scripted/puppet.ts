import { EventEmitter, once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { APIS } from './apis.ts';
import { type ModelReply, sendError } from './model-reply.ts';
import type { ModelRequest } from './model-request.ts';

type Exchange = { request: ModelRequest; response: ServerResponse };

export const EMPTY_SECTIONS = { memory: 'NONE', evolution: 'NONE', flag: 'NONE', recommendation: 'NONE' };

/** The model's side of one agent's conversation. A request stays open until a script answers it. */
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
    // An interrupted or killed agent hangs up.
    exchange.response.once('close', () => this.#forget(exchange));
    this.#arrivals.emit('request');
  }

  /** The request that waits for an answer, once there is one. */
  async hears(): Promise<ModelRequest> {
    return (await this.#next()).request;
  }

  /** Answers the waiting request. Throws on a tool that the request did not offer, as no real model could call it. */
  async replies(reply: ModelReply): Promise<void> {
    const exchange = await this.#next();
    const missing = reply.calls?.find(({ tool }) => !exchange.request.tools.includes(tool));
    if (missing)
      throw new Error(`${this.name} was not offered ${missing.tool}, only ${exchange.request.tools.join(', ')}`);
    this.#forget(exchange);
    await APIS[exchange.request.api].reply(exchange.response, exchange.request, reply, this.#wordMs);
  }

  /** Calls a tool, and gives its result. */
  async calls(tool: string, input: Record<string, unknown>, text?: string): Promise<string> {
    await this.replies({ text, calls: [{ tool, input }] });
    return (await this.hears()).results;
  }

  async syscalls(name: string, input: Record<string, unknown> = {}, text?: string): Promise<string> {
    return this.calls(APIS[(await this.hears()).api].syscall(name), input, text);
  }

  /** Ends the turn. */
  says(text: string): Promise<void> {
    return this.replies({ text });
  }

  /** Ends the turn with a closing. */
  closes(summary: string, sections: Partial<typeof EMPTY_SECTIONS> = {}): Promise<void> {
    const { memory, evolution, flag, recommendation } = { ...EMPTY_SECTIONS, ...sections };
    return this.says(
      `${summary}\n\n### MEMORY HANDOFF\n${memory}\n\n### EVOLUTION SIGNAL\n${evolution}\n\n` +
        `### CROSS-AGENT FLAG\n${flag}\n\n### DISPATCH RECOMMENDATION\n${recommendation}`,
    );
  }

  /** Answers with an API error. */
  async fails(status: number, message = 'The script says that this request fails.'): Promise<void> {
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
