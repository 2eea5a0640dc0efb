/** One line of Markdown, or a whole code block or HTML comment. It covers the lines from `start` up to `end`. */
export type MarkdownToken = {
  kind: 'heading' | 'item' | 'ruler' | 'code' | 'comment' | 'text';
  start: number;
  end: number;
};

export const MARKDOWN_HEADING = /^(#{1,6})\s+(.*)/;
export const MARKDOWN_ITEM = /^(?:[-*+]|\d{1,9}[.)])\s+/;
const RULER = /^(?:-{3,}|\*{3,}|_{3,}|={3,})$/;
/** Backticks that are followed by more backticks on the same line are inline code, not a fence. */
const FENCE = /^(`{3,}(?=[^`]*$)|~{3,})(.*)/;
/** A closing code fence in a file has to match only this many characters of the opening one, which keeps scans fast. */
const FENCE_LENGTH = 16;

/**
 * Splits Markdown into tokens, lazily, skipping empty lines. Tokens never nest, so the stack cannot overflow. In
 * a `message`, a code fence may be indented, an unclosed fence runs to the end, and an HTML comment is plain text. In a
 * `file`, an unclosed fence or comment covers only one line, so that it cannot hide text that is appended later.
 */
export function* scanMarkdown(lines: string[], source: 'message' | 'file'): Generator<MarkdownToken> {
  const isFile = source === 'file';
  const fenceIn = (line: string): string[] => FENCE.exec(isFile ? line : line.trimStart()) ?? [];
  const closes = (line: string, mark: string): boolean => {
    if (isFile) return mark === '-->' ? line.includes(mark) : line.startsWith(mark);
    const [, marks, info] = fenceIn(line);
    return Boolean(marks?.startsWith(mark)) && !info?.trim();
  };
  // Remember end marks that were not found, or many unclosed blocks would take quadratic time.
  const missing = new Set<string>();
  const endOf = (mark: string, from: number): number | null => {
    if (missing.has(mark)) return null;
    for (let index = from; index < lines.length; index++) if (closes(lines[index] ?? '', mark)) return index + 1;
    missing.add(mark);
    return isFile ? null : lines.length;
  };
  for (let start = 0, end = 1; start < lines.length; start = end++) {
    const line = lines[start] ?? '';
    const [, fence] = fenceIn(line);
    const kind = fence ? 'code' : isFile && line.startsWith('<!--') ? 'comment' : kindOf(line);
    if (fence) end = endOf(isFile ? fence.slice(0, FENCE_LENGTH) : fence, start + 1) ?? end;
    else if (kind === 'comment') end = endOf('-->', start) ?? end;
    if (line !== '') yield { kind, start, end };
  }
}

function kindOf(line: string): MarkdownToken['kind'] {
  if (MARKDOWN_HEADING.test(line)) return 'heading';
  return RULER.test(line) ? 'ruler' : MARKDOWN_ITEM.test(line) ? 'item' : 'text';
}
