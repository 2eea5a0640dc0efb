import type { ServerResponse } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import * as z from 'zod';
import type { Engine } from '../../protocol/role.ts';

const TextBlock = z.looseObject({ type: z.string(), text: z.string().optional() });
const Block = TextBlock.extend({
  content: z.union([z.string(), z.array(TextBlock)]).optional(),
  tool_use_id: z.string().optional(),
  is_error: z.boolean().optional(),
});
const Content = z.union([z.string(), z.array(Block)]);

const Body = z.looseObject({
  model: z.string(),
  system: Content.default(''),
  tools: z.array(z.looseObject({ name: z.string() })).default([]),
  messages: z.array(z.looseObject({ role: z.string(), content: Content })),
});

export type Outcome = { text: string; failed: boolean };

export type ModelRequest = {
  api: Engine;
  /** The agent's name, as its instructions give it. Null for the CLI's background requests. */
  agent: string | null;
  model: string;
  system: string;
  tools: string[];
  /** The tools that the model is told of by name only, until it loads them. */
  deferred?: string[];
  /** Prompts and hook text since the model's last reply. `results` has the tool results. */
  said: string;
  /** The files that came with those prompts, without their line numbers. */
  attached?: string;
  results: string;
  outcomes: Map<string, Outcome>;
  history: string;
  raw: string;
};

const ATTACHED = /<system-reminder>\nResult of calling the Read tool:\n(.*?)<\/system-reminder>/gs;

export function parseModelRequest(raw: string): ModelRequest {
  const body = Body.parse(JSON.parse(raw));
  const system = textOf(body.system);
  const news = body.messages.slice(body.messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const blocks = news.flatMap(({ content }) =>
    typeof content === 'string' ? [{ type: 'text', text: content }] : content,
  );
  const said = textOf(blocks.filter(({ type }) => type !== 'tool_result'));
  const history = body.messages.map(({ content }) => textOf(content)).join('\n');
  const named = [...history.matchAll(/\[NEXUS\] You are the agent .*/g)].at(-1)?.[0] ?? '';
  return {
    api: 'claude',
    agent: body.tools.length > 0 ? (agentIn(system) ?? agentIn(named)) : null,
    deferred: history.match(/^mcp__[\w-]+$/gm) ?? [],
    model: body.model,
    system,
    tools: body.tools.map(({ name }) => name),
    said: said.replace(ATTACHED, ''),
    attached: [...said.matchAll(ATTACHED)].map(([, text = '']) => text.replace(/^ *\d+[\t→]/gm, '')).join('\n'),
    results: textOf(blocks.filter(({ type }) => type === 'tool_result')),
    outcomes: outcomesIn(body.messages.flatMap(({ content }) => (typeof content === 'string' ? [] : content))),
    history,
    raw,
  };
}

export function isOffered({ tools, deferred = [] }: ModelRequest, tool: string): boolean {
  return tools.includes(tool) || deferred.includes(tool);
}

export function agentIn(system: string): string | null {
  return /You are the agent `([\w-]+)`/.exec(system)?.[1] ?? null;
}

function outcomesIn(blocks: z.infer<typeof Block>[]): Map<string, Outcome> {
  return new Map(
    blocks.flatMap(({ tool_use_id: id, content = '', is_error: failed = false }) =>
      id ? [[id, { text: textOf(content), failed }]] : [],
    ),
  );
}

function textOf(content: z.infer<typeof Content>): string {
  if (typeof content === 'string') return content;
  return content.map((block) => block.text ?? textOf(block.content ?? '')).join('\n');
}

export type ToolCall = { tool: string; input: Record<string, unknown>; id?: string };
export type ModelReply = { text?: string; calls?: ToolCall[] };

/** A rough average for English and code, good enough to move the cost and context gauges. */
const CHARACTERS_PER_TOKEN = 4;

/** The pause before a tool call, as a multiple of the delay per word. It lets a demo's viewer read the text. */
const READING_WORDS = 45;

/** Streams a reply as the Messages API does, pausing `wordMs` after each word. */
export async function streamReply(
  response: ServerResponse,
  request: ModelRequest,
  reply: ModelReply,
  wordMs: number,
): Promise<void> {
  const send = eventWriter(response);
  const fresh = tokensIn(request.said + request.results);
  const usage = {
    input_tokens: fresh,
    cache_read_input_tokens: Math.max(0, tokensIn(request.raw) - fresh),
    output_tokens: 1,
  };
  const message = { id: `msg_${crypto.randomUUID()}`, type: 'message', role: 'assistant', model: request.model, usage };
  // Send plain JSON if the request is not for a stream. Claude Code's permission checks make such requests.
  if (request.agent === null && !request.raw.includes('"stream":true')) {
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(
      JSON.stringify({ ...message, content: [{ type: 'text', text: reply.text }], stop_reason: 'end_turn' }),
    );
    return;
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', { message: { ...message, content: [] } });

  let index = 0;
  if (reply.text) {
    send('content_block_start', { index, content_block: { type: 'text', text: '' } });
    for (const text of wordMs > 0 ? reply.text.split(/(?<=\s)/) : [reply.text]) {
      send('content_block_delta', { index, delta: { type: 'text_delta', text } });
      if (wordMs > 0) await setTimeout(wordMs);
      if (response.destroyed) return;
    }
    send('content_block_stop', { index: index++ });
    if (wordMs > 0 && reply.calls) await setTimeout(wordMs * READING_WORDS);
  }
  for (const { tool, input, id = newCallId() } of reply.calls ?? []) {
    send('content_block_start', { index, content_block: { type: 'tool_use', id, name: tool, input: {} } });
    send('content_block_delta', { index, delta: { type: 'input_json_delta', partial_json: JSON.stringify(input) } });
    send('content_block_stop', { index: index++ });
  }
  send('message_delta', {
    delta: { stop_reason: reply.calls?.length ? 'tool_use' : 'end_turn' },
    usage: { output_tokens: tokensIn(JSON.stringify(reply)) },
  });
  send('message_stop', {});
  response.end();
}

export function tokensIn(text: string): number {
  return Math.ceil(text.length / CHARACTERS_PER_TOKEN);
}

export function newCallId(): string {
  return `toolu_${crypto.randomUUID().replaceAll('-', '')}`;
}

export function sendError(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ type: 'error', error: { type: 'api_error', code: status, message } }));
}

export function eventWriter(response: ServerResponse): (type: string, fields: object) => void {
  return (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
}
