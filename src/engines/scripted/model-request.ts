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

/** One call to a model, as a script sees it. */
export type ModelRequest = {
  /** The engine whose API it is. */
  api: Engine;
  /** The agent that its system prompt names. Null for the engine's own side requests. */
  agent: string | null;
  model: string;
  system: string;
  tools: string[];
  /** Prompts and hook text since the model last spoke. */
  said: string;
  /** Tool results since the model last spoke. */
  results: string;
  /** How each tool call of the conversation ended, by its id. */
  outcomes: Map<string, Outcome>;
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
    api: 'claude',
    agent: body.tools.length > 0 ? agentIn(system) : null,
    model: body.model,
    system,
    tools: body.tools.map(({ name }) => name),
    said: textOf(blocks.filter(({ type }) => type !== 'tool_result')),
    results: textOf(blocks.filter(({ type }) => type === 'tool_result')),
    outcomes: outcomesIn(body.messages.flatMap(({ content }) => (typeof content === 'string' ? [] : content))),
    history: body.messages.map(({ content }) => textOf(content)).join('\n'),
    raw,
  };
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
