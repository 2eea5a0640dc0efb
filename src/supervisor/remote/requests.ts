import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { HolderLost } from '../../places/link.ts';
import type { FromHolder } from '../../places/messages.ts';
import { messageOf } from '../../protocol/refusal.ts';
import { readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Remote } from './remote.ts';

type Request = Extract<FromHolder, { type: 'request' }>;
const Response = z.object({ status: z.int(), contentType: z.string(), body: z.string() });
type Response = z.infer<typeof Response>;
const Logged = z.object({ id: z.int(), response: Response.optional() });

const Body = z
  .object({
    hook_event_name: z.string(),
    id: z.unknown(),
    method: z.string(),
    params: z.object({ name: z.string().optional() }),
  })
  .partial();

/** The hooks and syscalls before which the supervisor needs the agent's files, and after which the agent needs its changes. */
const FETCH_BEFORE = /^(Stop|StopFailure|Interrupt|dispatch|scale|hand-over|give-up|diff|finding|worktree)$/;
const SEND_AFTER = /^(UserPromptSubmit|wait|worktree)$/;
/** Syscalls that do no harm if they run twice. */
const REPEATABLE = /^(wait|inbox|diff)$/;

/** A fetch runs some twenty git commands, so within a turn it is no more frequent than this. */
const FETCH_EVERY_MS = 60_000;

const UNKNOWN_OUTCOME =
  '[NEXUS:ERR] The supervisor restarted during this call, which may or may not have taken effect. Find out before you repeat it.';

/** `log` is a file that outlasts the supervisor. `here` translates the paths in a request. */
type Options = { url: string; token: string; log: string; here(text: string): string };

/** Passes a remote agent's hooks and syscalls to the supervisor's own server, so that they meet the same rules. */
export class Requests {
  readonly #remote: Remote;
  readonly #options: Options;
  readonly #open = new Map<number, AbortController>();
  /** Requests wait until the agent's engine is there to take them. */
  #early: Request[] | null = [];
  /** The syscalls that an earlier supervisor began, and their answers if it got that far. */
  readonly #begun = new Map<number, Response | undefined>();
  #nextFetch = performance.now() + FETCH_EVERY_MS;

  constructor(remote: Remote, options: Options) {
    this.#remote = remote;
    this.#options = options;
  }

  open(): void {
    for (const line of readIfPresent(this.#options.log)?.split('\n') ?? []) {
      const { id, response } = Logged.safeParse(parseJson(line)).data ?? {};
      if (id !== undefined) this.#begun.set(id, response);
    }
    const early = this.#early ?? [];
    this.#early = null;
    for (const each of early) this.receive(each);
  }

  close(): void {
    for (const each of this.#open.values()) each.abort();
  }

  receive(message: Request | Extract<FromHolder, { type: 'hang-up' }>): void {
    const { id } = message;
    if (message.type === 'hang-up') {
      this.#open.get(id)?.abort();
      this.#early &&= this.#early.filter((each) => each.id !== id);
    } else if (this.#early) this.#early.push(message);
    else {
      const hungUp = new AbortController();
      this.#open.set(id, hungUp);
      void this.#answer(message, hungUp.signal)
        .catch((error): Response => ({ status: 500, contentType: 'text/plain', body: messageOf(error) }))
        .then((response) => this.#open.delete(id) && this.#remote.link.send({ type: 'response', id, ...response }));
    }
  }

  async #answer({ id, path, body }: Request, signal: AbortSignal): Promise<Response> {
    const fields = Body.safeParse(parseJson(body)).data ?? {};
    const syscall = fields.method === 'tools/call' ? fields.params?.name : undefined;
    const name = syscall ?? fields.hook_event_name ?? '';
    const json = (value: object): Response => ({
      status: 200,
      contentType: 'application/json',
      body: JSON.stringify(value),
    });
    const refusal = (reason: string): Response =>
      json(
        syscall
          ? { jsonrpc: '2.0', id: fields.id, result: { content: [{ type: 'text', text: reason }], isError: true } }
          : { decision: 'block', reason },
      );
    if (this.#begun.has(id)) return this.#begun.get(id) ?? refusal(UNKNOWN_OUTCOME);
    try {
      if (FETCH_BEFORE.test(name)) await this.#remote.fetch();
    } catch (error) {
      if (error instanceof HolderLost) throw error;
      return refusal(`[NEXUS] Your files could not be fetched: ${messageOf(error)}`);
    }
    const log = (response?: Response): void => {
      if (syscall && !REPEATABLE.test(syscall))
        appendFileSync(this.#options.log, `${JSON.stringify({ id, response })}\n`, { mode: 0o600 });
    };
    log();
    const response = await this.#post(path, this.#options.here(body), signal);
    log(response);
    if (SEND_AFTER.test(name)) await this.#remote.sync();
    else if (name === 'PostToolBatch') this.#fetchMeanwhile(response.body.includes('"continue":false'));
    return response;
  }

  /** Keeps the mirror close behind the agent, so that little is lost with a node. A failure shows at the turn's end. */
  #fetchMeanwhile(isTurnOver: boolean): void {
    if (!isTurnOver && performance.now() < this.#nextFetch) return;
    this.#nextFetch = Infinity;
    const done = (): void => {
      this.#nextFetch = performance.now() + FETCH_EVERY_MS;
    };
    this.#remote.fetch().then(done, done);
  }

  async #post(path: string, body: string, signal: AbortSignal): Promise<Response> {
    const { url, token } = this.#options;
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    };
    const sent = request(url + path, { method: 'POST', headers, signal, agent: false })
      .on('error', () => undefined)
      .end(body);
    const response: IncomingMessage = (await once(sent, 'response'))[0];
    const contentType = response.headers['content-type'] ?? 'text/plain';
    return { status: response.statusCode ?? 500, contentType, body: this.#remote.there(await text(response)) };
  }
}
