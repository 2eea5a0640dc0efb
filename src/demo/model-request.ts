import * as z from 'zod';

const TextBlock = z.looseObject({ type: z.string(), text: z.string().optional() });
const Block = TextBlock.extend({ content: z.union([z.string(), z.array(TextBlock)]).optional() });
const Content = z.union([z.string(), z.array(Block)]);

const Body = z.looseObject({
  model: z.string(),
  system: Content.default(''),
  tools: z.array(z.looseObject({ name: z.string() })).default([]),
  messages: z.array(z.looseObject({ role: z.string(), content: Content })),
});

/** One call to the Messages API, as a script sees it. */
export type ModelRequest = {
  /** The agent that its system prompt names. Null for Claude Code's own side requests. */
  agent: string | null;
  model: string;
  system: string;
  tools: string[];
  /** Prompts and hook text since the model last spoke. */
  said: string;
  /** Tool results since the model last spoke. */
  results: string;
  /** Every message of the conversation. */
  history: string;
  raw: string;
};

export function parseModelRequest(raw: string): ModelRequest {
  const body = Body.parse(JSON.parse(raw));
  const system = textOf(body.system);
  const news = body.messages.slice(body.messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const blocks = news.flatMap(({ content }) =>
    typeof content === 'string' ? [{ type: 'text', text: content }] : content,
  );
  return {
    agent: body.tools.length > 0 ? (/You are the agent `([\w-]+)`/.exec(system)?.[1] ?? null) : null,
    model: body.model,
    system,
    tools: body.tools.map(({ name }) => name),
    said: textOf(blocks.filter(({ type }) => type !== 'tool_result')),
    results: textOf(blocks.filter(({ type }) => type === 'tool_result')),
    history: body.messages.map(({ content }) => textOf(content)).join('\n'),
    raw,
  };
}

function textOf(content: z.infer<typeof Content>): string {
  if (typeof content === 'string') return content;
  return content.map((block) => block.text ?? textOf(block.content ?? '')).join('\n');
}
