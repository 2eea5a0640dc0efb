import type { IncomingMessage, ServerResponse } from 'node:http';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  type Tool,
  ToolSchema,
} from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { agentNamed } from '../kernel/agents/names.ts';
import { type Command, inputForAgents } from '../protocol/commands.ts';
import { messageOf } from '../protocol/refusal.ts';
import { syscallsOf } from '../protocol/syscalls.ts';
import { VERSION } from '../protocol/version.ts';
import { call } from './commands/call.ts';
import type { Caller } from './commands/handler.ts';
import type { Runtime } from './runtime.ts';

/** One MCP request. No session is kept: the token is the session. The SDK does not see the input, so a bad call is logged too. */
export async function serveSyscalls(
  runtime: Runtime,
  caller: Caller,
  request: IncomingMessage,
  response: ServerResponse,
  body: unknown,
): Promise<void> {
  const server = new Server({ name: 'nexus', version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => {
    runtime.running.get(caller.caller)?.claude?.syscallsListed();
    return { tools: syscallsOf(agentNamed(runtime.team.state, caller.caller)).map(toolOf) };
  });
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    try {
      const { text } = await call(runtime, params.name, params.arguments ?? {}, caller);
      return { content: [{ type: 'text', text: `[NEXUS:OK] ${text}` }] };
    } catch (error) {
      return { content: [{ type: 'text', text: `[NEXUS:ERR] ${messageOf(error)}` }], isError: true };
    }
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.once('close', () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, body);
}

function toolOf(command: Command & { name: string }): Tool {
  const {
    $schema: _,
    additionalProperties: __,
    ...inputSchema
  } = z.toJSONSchema(inputForAgents(command), { io: 'input', override: dropBounds });
  return ToolSchema.parse({ name: command.name, description: command.advice ?? `${command.help}.`, inputSchema });
}

/** The definitions go with every request, and a model that ever meets a bound is told of it then. */
function dropBounds({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  for (const bound of ['minLength', 'maxLength', 'minItems', 'maxItems', 'maximum', 'exclusiveMinimum', 'pattern'])
    delete jsonSchema[bound];
}
