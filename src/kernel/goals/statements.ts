/** The maximum length of the label in a `Label: text` line. Longer text is taken as a sentence. */
const MAX_LABEL = 60;

/** Whether the summary has a heading or label with this name, such as `## Rollback plan`, followed by some text. */
export function isStated(summary: string, name: string): boolean {
  const named = new RegExp(patternFor(name), 'iu');
  const hasText = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);
  const lines = summary.split('\n').filter((line) => line.trim() !== '');
  return lines.some((line, index) => {
    const [label = '', ...rest] = line.split(':');
    if (label.length > MAX_LABEL || !named.test(label)) return false;
    if (rest.length === 0 && !/^\s*(#|\*\*.*\*\*\s*$)/.test(line)) return false;
    // The section's text may be in a code block or under subheadings.
    const opensPart = (next: string): boolean => levelOf(line) > 0 && levelOf(next) > levelOf(line);
    const below = lines.slice(index + 1, index + 5).find((next) => hasText(next) && !isFence(next) && !opensPart(next));
    return hasText(rest.join('')) || (below !== undefined && levelOf(below) === 0);
  });
}

function isFence(line: string): boolean {
  return line.trim().startsWith('```');
}

function levelOf(line: string): number {
  return /^\s*(#*)/.exec(line)?.[1]?.length ?? 0;
}

/** Matches a name as whole words with any hyphenation, so that "explanation" does not match "plan". */
export function patternFor(name: string): string {
  const letters = [...name.replace(/s$/, '').replace(/[^\p{L}\p{N}]/gu, '')];
  return `(?<!\\p{L})${letters.join('[ _-]?')}s?(?!\\p{L})`;
}
