import type { IncomingMessage, ServerResponse } from 'node:http';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import {
  CallToolRequestSchema,
  ListToolsRequestSchema,
  type Tool,
  ToolSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import * as z from 'zod';
import { agentNamed } from '../kernel/agents/names.ts';
import { type Command, inputForAgents } from '../protocol/commands.ts';
import { messageOf } from '../protocol/refusal.ts';
import type { Access } from '../protocol/role.ts';
import { syscallsOf } from '../protocol/syscalls.ts';
import { VERSION } from '../protocol/version.ts';
import { call } from './commands/call.ts';
import type { Caller } from './commands/handler.ts';
import type { Runtime } from './runtime.ts';

/** The definitions go with every request. The advice explains the parameters, and a model that meets a bound is told then. */
const UNSAID = [
  'description',
  'additionalProperties',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'pattern',
];

/** They only read, but are no queries, since the journal keeps what was read. */
const ALSO_READ_ONLY = ['inbox', 'intuit'];

/** A server that is given none builds its own, which takes longer than a syscall does. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

/** One MCP request. No session is kept: the token is the session. The SDK does not see the input, so a bad call is logged too. */
export async function serveSyscalls(
  runtime: Runtime,
  caller: Caller,
  request: IncomingMessage,
  response: ServerResponse,
  body: unknown,
): Promise<void> {
  const server = new Server({ name: 'nexus', version: VERSION }, { capabilities: { tools: {} }, jsonSchemaValidator });
  server.setRequestHandler(ListToolsRequestSchema, () => {
    runtime.running.get(caller.caller)?.engine?.syscallsListed();
    const agent = agentNamed(runtime.team.state, caller.caller);
    return { tools: syscallsOf(agent, runtime.team.state).map((command) => toolOf(command, agent.access)) };
  });
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    try {
      const { environments, state } = runtime.team;
      const { text } = await environments.during(agentNamed(state, caller.caller).environment, () =>
        call(runtime, params.name, params.arguments ?? {}, caller),
      );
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

function toolOf(command: Command & { name: string }, access: Access): Tool {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(inputForAgents(command), { io: 'input', override: trim });
  if (access !== 'plan') for (const key of command.plannersOnly ?? []) delete inputSchema.properties?.[key];
  const description = (access === 'plan' && command.plannersAdvice) || command.advice || `${command.help}.`;
  // In plan mode the operator is asked about each call of any other tool.
  const annotations = command.query || ALSO_READ_ONLY.includes(command.name) ? { readOnlyHint: true } : undefined;
  return ToolSchema.parse({ name: command.name, description, inputSchema, annotations });
}

function trim({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  for (const key of UNSAID) delete jsonSchema[key];
}
