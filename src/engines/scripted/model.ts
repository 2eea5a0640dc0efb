import { once, setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../protocol/refusal.ts';
import { listenOnLoopback } from '../../system/loopback.ts';
import { APIS } from './apis.ts';
import { sendError } from './model-reply.ts';
import type { ModelRequest } from './model-request.ts';
import { Puppet } from './puppet.ts';

export type ModelOptions = {
  /** The pause after each streamed word. */
  wordMs?: number;
  /** Called at the first request of an agent that no script has asked for. */
  onStranger?: (puppet: Puppet) => void;
};

export type ScriptedModel = {
  url: string;
  agent(name: string): Puppet;
  /** Answers an engine's own side requests, such as those of auto mode's classifier. */
  onAside(request: ModelRequest): string;
  /** Scripts that still wait for a request are rejected with an `AbortError`. */
  close(): Promise<void>;
};

/** A stand-in for each engine's API on loopback, whose every answer comes from a script. */
export async function startModel({ wordMs = 0, onStranger }: ModelOptions = {}): Promise<ScriptedModel> {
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
    const api = Object.values(APIS).find(({ path }) => path.test(url));
    if (!api) return sendError(response, 404, 'Only requests for a reply are scripted.');
    const request = api.parse(await text(incoming), url);
    if (request.agent === null) return api.reply(response, request, { text: model.onAside(request) }, 0);
    if (!puppets.has(request.agent)) onStranger?.(agent(request.agent));
    agent(request.agent).receive({ request, response });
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
