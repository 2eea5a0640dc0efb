import type { ServerResponse } from 'node:http';
import * as z from 'zod';
import type { Api } from '../../../src/engines/scripted/model.ts';
import type { ModelReply } from '../../../src/engines/scripted/model-request.ts';
import {
  agentIn,
  eventWriter,
  type ModelRequest,
  newCallId,
  tokensIn,
} from '../../../src/engines/scripted/model-request.ts';

const Content = z.union([z.string(), z.array(z.looseObject({ text: z.string().default('') }))]).default('');
const Tool = z.looseObject({
  name: z.string().optional(),
  tools: z.array(z.looseObject({ name: z.string() })).optional(),
});
const Item = z.looseObject({
  type: z.string().default('message'),
  role: z.string().optional(),
  content: Content.catch(''),
  call_id: z.string().default(''),
  output: Content,
  tools: z.array(Tool).default([]),
});
const Body = z.looseObject({ model: z.string(), tools: z.array(Tool).default([]), input: z.array(Item) });

/** Parses a Responses API request. A tool in a namespace is named `NAMESPACE__TOOL`. */
function parseCodexRequest(raw: string): ModelRequest {
  const { model, tools, input } = Body.parse(JSON.parse(raw));
  const isResult = ({ type }: z.infer<typeof Item>): boolean => type.endsWith('_output');
  const news = input.slice(input.findLastIndex(({ type, role }) => role === 'assistant' || type.endsWith('_call')) + 1);
  const system = textOf(input.filter(({ role }) => role === 'developer'));
  const offered = [...tools, ...input.flatMap((item) => item.tools)].flatMap(({ name, tools: inner }) =>
    inner ? inner.map((tool) => (name === 'functions' ? tool.name : `${name}__${tool.name}`)) : (name ?? []),
  );
  return {
    api: 'codex',
    agent: offered.length > 0 ? agentIn(system) : null,
    model,
    system,
    tools: offered,
    said: textOf(news.filter((item) => !isResult(item))),
    results: textOf(news.filter(isResult)),
    outcomes: new Map(input.filter(isResult).map((item) => [item.call_id, { text: textOf([item]), failed: false }])),
    history: textOf(input),
    raw,
  };
}

/** Sends a Responses API reply. An input of `{ raw }` is for a plain-text tool, such as `apply_patch`. */
async function replyToCodex(response: ServerResponse, request: ModelRequest, reply: ModelReply): Promise<void> {
  const send = eventWriter(response);
  const id = `resp_${crypto.randomUUID()}`;
  const [input, output] = [tokensIn(request.raw), tokensIn(JSON.stringify(reply))];
  const said = reply.text
    ? [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: reply.text }] }]
    : [];
  const calls = (reply.calls ?? []).map(({ tool, input: given, id: call_id = newCallId() }) => {
    const [, namespace, name = tool] = /^(.+)__(.+)$/.exec(tool) ?? [];
    return 'raw' in given
      ? { type: 'custom_tool_call', call_id, name, input: given.raw }
      : { type: 'function_call', call_id, namespace, name, arguments: JSON.stringify(given) };
  });
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('response.created', { response: { id } });
  for (const item of [...said, ...calls]) send('response.output_item.done', { item });
  send('response.completed', {
    response: { id, usage: { input_tokens: input, output_tokens: output, total_tokens: input + output } },
  });
  response.end();
}

function textOf(items: z.infer<typeof Item>[]): string {
  return items
    .flatMap(({ content, output }) => [content, output])
    .flatMap((part) => (typeof part === 'string' ? part : part.map(({ text }) => text)))
    .filter(Boolean)
    .join('\n');
}

export const CODEX_API: Api = {
  path: /^\/v1\/responses$/,
  parse: parseCodexRequest,
  reply: replyToCodex,
  syscall: (name) => `mcp__nexus__${name.replaceAll('-', '_')}`,
};
