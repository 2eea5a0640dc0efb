import type { ServerResponse } from 'node:http';
import * as z from 'zod';
import type { Api } from '../../../src/engines/scripted/model.ts';
import type { ModelReply } from '../../../src/engines/scripted/model-request.ts';
import { agentIn, type ModelRequest, tokensIn } from '../../../src/engines/scripted/model-request.ts';

const Part = z.looseObject({
  text: z.string().optional(),
  functionResponse: z
    .looseObject({
      id: z.string().default(''),
      response: z.looseObject({ output: z.string().optional(), error: z.string().optional() }),
    })
    .optional(),
});
const Turn = z.looseObject({ role: z.string().optional(), parts: z.array(Part).default([]) });
const Body = z.looseObject({
  contents: z.array(Turn),
  systemInstruction: Turn.prefault({}),
  tools: z
    .array(z.looseObject({ functionDeclarations: z.array(z.looseObject({ name: z.string() })).default([]) }))
    .default([]),
});

function parseGeminiRequest(raw: string, url: string): ModelRequest {
  const { contents, systemInstruction, tools } = Body.parse(JSON.parse(raw));
  const parts = contents.flatMap((turn) => turn.parts);
  const news = contents.slice(contents.findLastIndex(({ role }) => role === 'model') + 1).flatMap((turn) => turn.parts);
  const system = textOf(systemInstruction.parts);
  const offered = tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(({ name }) => name));
  return {
    api: 'gemini',
    agent: offered.length > 0 ? agentIn(system) : null,
    model: /models\/(.+):/.exec(url)?.[1] ?? '',
    system,
    tools: offered,
    said: textOf(news.filter((part) => !part.functionResponse)),
    results: textOf(news.filter((part) => part.functionResponse)),
    outcomes: new Map(
      parts.flatMap((part) => {
        const result = part.functionResponse;
        return result ? [[result.id, { text: textOf([part]), failed: result.response.error !== undefined }]] : [];
      }),
    ),
    history: textOf(parts),
    raw,
  };
}

async function replyToGemini(response: ServerResponse, request: ModelRequest, reply: ModelReply): Promise<void> {
  const calls = (reply.calls ?? []).map(({ tool, input, id }) => ({ functionCall: { id, name: tool, args: input } }));
  const parts = [...(reply.text ? [{ text: reply.text }] : []), ...calls];
  const [input, output] = [tokensIn(request.raw), tokensIn(JSON.stringify(reply))];
  const event = {
    candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: input, candidatesTokenCount: output, totalTokenCount: input + output },
  };
  // Close the connection, or a busy Gemini CLI may reuse it just as it times out and fail its next request.
  response.writeHead(200, { 'content-type': 'text/event-stream', connection: 'close' });
  response.end(`data: ${JSON.stringify(event)}\n\n`);
}

function textOf(parts: z.infer<typeof Part>[]): string {
  return parts
    .flatMap(({ text, functionResponse: result }) => text ?? result?.response.output ?? result?.response.error ?? [])
    .join('\n');
}

export const GEMINI_API: Api = {
  path: /:streamGenerateContent/,
  parse: parseGeminiRequest,
  reply: replyToGemini,
  syscall: (name) => `mcp_nexus_${name}`,
};
