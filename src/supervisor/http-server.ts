import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { messageOf } from '../protocol/refusal.ts';
import { endIfSettingsChanged } from './runners/changed-settings.ts';
import { agentWithToken, type Runtime } from './runtime.ts';

/** The body limit is large because a hook's payload repeats a tool's input and output, such as a whole file. */
const MAX_BODY_BYTES = 32 * 1024 * 1024;

/** A shared abort reason. Without one, Node would build an Error with a stack trace for every request. */
const HUNG_UP = new Error('The caller has disconnected.');

/** Serves agents' hooks and MCP tool calls. Only the bearer token identifies the caller. */
export function serveHttp(runtime: Runtime, request: IncomingMessage, response: ServerResponse): void {
  route(runtime, request, response).catch((error) => {
    console.error(runtime.team.secrets.hide(`${request.url}: ${error instanceof Error ? error.stack : error}`));
    if (response.headersSent) response.destroy();
    else refuse(response, 500, messageOf(error));
  });
}

async function route(runtime: Runtime, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { origin, authorization } = request.headers;
  const caller = agentWithToken(runtime, authorization?.replace(/^Bearer /, ''));
  // Answer 403, because a 401 would make an MCP client try to log in.
  if (origin !== undefined || !caller) return refuse(response, 403, "The request needs a running agent's token.");
  if (request.method !== 'POST') return refuse(response, 405, 'Only POST is served.');
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES))
    return refuse(response, 413, 'The request needs a Content-Length of at most 32 MB.');
  const body = await json(request);
  const hungUp = new AbortController();
  response.once('close', () => hungUp.abort(HUNG_UP));
  if (request.url === '/mcp') {
    // Load the large MCP SDK lazily, since a team with no AI agents never needs it.
    const { serveSyscalls } = await import('./syscalls.ts');
    return serveSyscalls(runtime, { caller, hungUp: hungUp.signal }, request, response, body);
  }
  const engine = request.url === '/hook' && runtime.running.get(caller)?.engine;
  if (!engine) return refuse(response, 404, 'There is no such endpoint.');
  if (await endIfSettingsChanged(runtime, caller)) return refuse(response, 409, "The agent's settings have changed.");
  const answer = await engine.hook(body, hungUp.signal);
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
}

function refuse(response: ServerResponse, status: number, reason: string): void {
  response.writeHead(status, { 'content-type': 'text/plain', connection: 'close' }).end(reason);
}
