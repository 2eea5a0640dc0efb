import type { ServerResponse } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import type { ModelRequest } from './model-request.ts';

export type ToolCall = { tool: string; input: Record<string, unknown>; id?: string };
export type ModelReply = { text?: string; calls?: ToolCall[] };

/** A rough figure for English and code. It only has to make the cost and context gauges move. */
const CHARACTERS_PER_TOKEN = 4;

/** The pause between a remark and its tool call, in words. A diff would push the remark off the screen unread. */
const READING_WORDS = 45;

/** Streams a reply as the Messages API does, pausing `wordMs` after each word. */
export async function streamReply(
  response: ServerResponse,
  request: ModelRequest,
  reply: ModelReply,
  wordMs: number,
): Promise<void> {
  const send = (type: string, fields: object): void => {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  };
  const fresh = tokensIn(request.said + request.results);
  const usage = {
    input_tokens: fresh,
    cache_read_input_tokens: Math.max(0, tokensIn(request.raw) - fresh),
    output_tokens: 1,
  };
  const message = { id: `msg_${crypto.randomUUID()}`, type: 'message', role: 'assistant', model: request.model, usage };
  // Auto mode's classifier asks for its answer whole.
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
