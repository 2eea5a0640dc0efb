import type { IncomingMessage, ServerResponse } from 'node:http';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema, type Tool } from '@modelcontextprotocol/sdk/types.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { messageOf } from '../protocol/refusal.ts';
import { VERSION } from '../protocol/version.ts';

export type Tools = { list(): Tool[]; call(name: string, input: Record<string, unknown>): Promise<string> };

/** Makes Claude Code give the model a tool's definition from the start, and not only after a tool search. */
export const ALWAYS_LOAD = { 'anthropic/alwaysLoad': true };

/** Shared by all requests, since building a validator takes longer than serving a request. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

/** Serves one MCP request. `tools` validates the input, so that invalid calls are logged too. */
export async function serveMcp(
  request: IncomingMessage,
  response: ServerResponse,
  body: unknown,
  tools: Tools,
): Promise<void> {
  const server = new Server({ name: 'nexus', version: VERSION }, { capabilities: { tools: {} }, jsonSchemaValidator });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.list() }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    try {
      return {
        content: [{ type: 'text', text: `[NEXUS:OK] ${await tools.call(params.name, params.arguments ?? {})}` }],
      };
    } catch (error) {
      return { content: [{ type: 'text', text: `[NEXUS:ERR] ${messageOf(error)}` }], isError: true };
    }
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.once('close', () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, body);
}
