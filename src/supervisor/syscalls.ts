import type { IncomingMessage, ServerResponse } from 'node:http';
import { type Tool, ToolSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { ALWAYS_LOAD, serveMcp } from '../engines/mcp.ts';
import { agentNamed, syscallsOf } from '../kernel/index.ts';
import { type Command, inputForAgents } from '../protocol/commands.ts';
import { call } from './commands/call.ts';
import type { Caller } from './commands/handler.ts';
import type { Runtime } from './runtime.ts';

/** JSON Schema keywords that are left out of tool schemas to save tokens. Error messages state the limits instead. */
const OMITTED_KEYWORDS = [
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

/** Tools that count as read-only, although the journal records their use. */
const ALSO_READ_ONLY = ['inbox', 'intuit'];

export function serveSyscalls(
  runtime: Runtime,
  caller: Caller,
  request: IncomingMessage,
  response: ServerResponse,
  body: unknown,
): Promise<void> {
  const { team } = runtime;
  return serveMcp(request, response, body, {
    list() {
      runtime.running.get(caller.caller)?.engine?.syscallsListed();
      const agent = agentNamed(team.state, caller.caller);
      return syscallsOf(agent, team.state).map(toolOf);
    },
    async call(name, input) {
      const { environment } = agentNamed(team.state, caller.caller);
      return (await team.environments.during(environment, () => call(runtime, name, input, caller))).text;
    },
  });
}

function toolOf(command: Command & { name: string }): Tool {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(inputForAgents(command), { io: 'input', override: trim });
  const description = command.advice ?? `${command.help}.`;
  // In plan mode, Claude Code asks the operator about every call of a tool that lacks this hint.
  // `wait` must lack it, or it would run beside the calls that come before it.
  const isReadOnly = (command.query && command.name !== 'wait') || ALSO_READ_ONLY.includes(command.name);
  const annotations = isReadOnly ? { readOnlyHint: true } : undefined;
  const _meta = command.loaded || command.onDuty || command.callers === 'specialist' ? ALWAYS_LOAD : undefined;
  return ToolSchema.parse({ name: command.name, description, inputSchema, annotations, _meta });
}

function trim({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  for (const key of OMITTED_KEYWORDS) delete jsonSchema[key];
}
