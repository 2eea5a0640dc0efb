/** One entry of a memory file. `start` and `end` bound its lines. */
export type Block = { topic: string | null; text: string; source: string | null; start: number; end: number };

type Span = Pick<Block, 'topic' | 'start' | 'end'>;

const HEADING = /^(#{1,6})\s+(.*)/;
const ITEM = /^(?:[-*+]|\d{1,9}[.)])\s+/;
const FENCE = /^(`{3,}(?=[^`]*$)|~{3,})/;
const COMMENT_END = '-->';
const RULER = /^(?:-{3,}|\*{3,}|_{3,}|={3,})$/;
const SOURCE = / ?<!-- ([^<>\n]{0,300}) -->$/;

/**
 * Each list item or paragraph is an entry. What is indented beneath it and a code block after it belong to it, and
 * so does a list that it introduces with a colon.
 */
export function* blocksIn(text: string): Generator<Block> {
  const lines = text.split('\n').map((line) => line.trimEnd());
  for (const span of spansIn(lines)) {
    const written = lines.slice(span.start, span.end).join('\n');
    const body = ITEM.test(written) ? written.replace(ITEM, '').replace(/^ {1,2}/gm, '') : written;
    const block = { ...span, ...withoutSource(body) };
    if (block.text !== '') yield block;
  }
}

export function parseBlocks(text: string): Block[] {
  return [...blocksIn(text)];
}

function* spansIn(lines: string[]): Generator<Span> {
  let topic: string | null = null;
  let open: Span | null = null;
  let introduces = false;
  const closing = closingsIn(lines);
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? '';
    const [, level, title = ''] = HEADING.exec(line) ?? [];
    if (line === '') continue;
    if (level || RULER.test(line) || line.startsWith('<!--')) {
      // The first level only names the file.
      if (level) topic = level.length > 1 ? title : null;
      if (line.startsWith('<!--')) index = closing(COMMENT_END, index) ?? index;
      if (open) yield open;
      open = null;
      continue;
    }
    const fence = FENCE.exec(line)?.[1];
    const follows = ITEM.test(line) ? introduces : fence || /^\s/.test(line) || open?.end === index;
    if (!open || !follows) {
      if (open) yield open;
      open = { topic, start: index, end: index };
      introduces = false;
    }
    if (line.endsWith(':') && !ITEM.test(lines[open.start] ?? '')) introduces = true;
    if (fence) index = closing(fence, index + 1) ?? index;
    open.end = index + 1;
  }
  if (open) yield open;
}

export function withoutSource(written: string): { text: string; source: string | null } {
  const whole = written.trim();
  return { text: whole.replace(SOURCE, '').trim(), source: SOURCE.exec(whole)?.[1] ?? null };
}

/** Every line but the first is indented, so no text can end its item and pass for another. */
export function asItem(text: string): string {
  return `- ${text.replace(/\n(?!\n)/g, '\n  ')}`;
}

/**
 * Gives the search for the line that closes a comment or a fence. An unclosed one covers only its own line, or it would
 * swallow every entry that is added after it.
 */
function closingsIn(lines: string[]): (mark: string, from: number) => number | null {
  // Looking again for a mark that is not there would make a file of such lines take quadratic time.
  const absent = new Set<string>();
  return (mark, from) => {
    for (let index = from; index < lines.length && !absent.has(mark); index++)
      if (mark === COMMENT_END ? lines[index]?.includes(mark) : lines[index]?.startsWith(mark)) return index;
    absent.add(mark);
    return null;
  };
}
