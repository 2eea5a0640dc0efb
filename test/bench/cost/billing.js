import { createHash } from 'node:crypto';

const BYTES_PER_TOKEN = 4;

/** What a token costs, against one that is neither read from the prompt cache nor written to it. */
const [READ, WRITE] = [0.1, 1.25];

/**
 * Prices a series of request bodies, in order, in units of one uncached input token. A request reads the longest prefix
 * that an earlier one marked for the cache, and writes the rest up to its own last mark. Nothing expires.
 */
export function billedUnits(bodies) {
  const cache = new Set();
  return bodies.map((body) => {
    const prefixes = prefixesOf(body);
    const read = prefixes.findLast(({ key }) => cache.has(key))?.tokens ?? 0;
    const marked = prefixes.filter(({ isMarked }) => isMarked);
    const cached = Math.max(read, marked.at(-1)?.tokens ?? 0);
    for (const { key } of marked) cache.add(key);
    return READ * read + WRITE * (cached - read) + (prefixes.at(-1).tokens - cached);
  });
}

/** A request's size in tokens, as the model sees it. */
export function tokensOf(body) {
  return prefixesOf(body).at(-1).tokens;
}

/** The prompt is the loaded tools, then the system prompt, then the messages. The billing header is not part of it. */
function prefixesOf({ model, tools, system, messages }) {
  const blocks = [
    ...tools.filter((tool) => !tool.defer_loading),
    ...system.filter(({ text }) => !text.startsWith('x-anthropic-billing-header')),
    ...messages.flatMap(({ content }) => (Array.isArray(content) ? content : { type: 'text', text: content })),
  ];
  let [key, tokens] = [model, 0];
  return blocks.map(({ cache_control: mark, ...block }) => {
    const json = JSON.stringify(block);
    key = createHash('sha256').update(key).update(json).digest('hex');
    tokens += json.length / BYTES_PER_TOKEN;
    return { key, tokens, isMarked: mark !== undefined };
  });
}
