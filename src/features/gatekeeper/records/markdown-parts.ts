const FENCE = /^\s*(```|~~~)/;
const UNDERLINE = /^\s*(=+|-{2,})\s*$/;

/** A part's name, perhaps numbered or in bold, and then nothing, or a colon and the start of its text. */
const LABEL = /^[#*_\s]{0,12}(?:\d+[.)][*_\s]{0,4})?([a-z]+)[#*_\s]{0,12}(?:$|:(?:\*\*|__)?(.*))/i;

/** How people lengthen a heading, as in "Proposed change" and "Files touched". */
const PADDING =
  /^(#{1,6} [*_\s]{0,4}(?:\d+[.)] )?)(?:proposed |affected |required )?([a-z]+)(?: (?:statement|considered|estimate|plan|touched|affected|(?:and|&) mitigations))?\b/i;

const FRONT_MATTER = /^---\n((?:[\w-]+:.*\n(?:[ -] .*\n)*)+)---\n(?=\s*#)/;

type Label = { key: string; inline: string; isHeading: boolean };

/**
 * The text under each heading that is one of `keys`. Other headings belong to the part that they stand in. Of what
 * comes before the first part, the first line is the `title`, and the rest goes with the first key.
 */
export function markdownParts(text: string, keys: readonly string[]): Map<string, string> {
  const [front = '', fields = ''] = FRONT_MATTER.exec(text) ?? [];
  const own = [...fields.matchAll(/^(title|revises):(.*)/gim)].map(([, key, value]) => `## ${key}\n${value}`);
  const lines = [text.slice(front.length), ...own].flatMap((each) => each.split('\n')).map((line) => line.trimEnd());
  const labels = labelsOf(lines, keys);
  // Under real headings, "Risks: few" is a line of some part's text.
  const hasHeadings = labels.filter((label) => label?.isHeading).length > 1;
  const parts = new Map<string, string[]>();
  const preamble: string[] = [];
  let current = preamble;
  for (const [index, line] of lines.entries()) {
    const label = labels[index];
    if (label && (label.isHeading || !hasHeadings)) {
      current = parts.get(label.key) ?? [];
      parts.set(label.key, current);
      current.push(label.inline);
    } else if (!(labels[index - 1] && UNDERLINE.test(line))) current.push(line);
  }
  const intro = preamble.filter((line) => line !== '' && !UNDERLINE.test(line));
  if (!parts.has('title')) parts.set('title', [intro.shift()?.replace(/^#+\s*(title:)?/i, '') ?? '']);
  const first = parts.get(keys[0] ?? '');
  if (first?.join('').trim()) first.push(...intro);
  return new Map([...parts].map(([key, own]) => [key, own.join('\n').trim()]));
}

function labelsOf(lines: string[], keys: readonly string[]): (Label | null)[] {
  let fenced = false;
  return lines.map((line, index) => {
    if (FENCE.test(line)) fenced = !fenced;
    const [, word = '', inline = ''] =
      (!fenced && !/^\s*\* /.test(line) && LABEL.exec(line.replace(PADDING, '$1$2'))) || [];
    const key = keys.find((name) => [name, name.replace(/s$/, '')].includes(word.toLowerCase()));
    const isHeading = line.trimStart().startsWith('#') || UNDERLINE.test(lines[index + 1] ?? '');
    const isBareWord = !isHeading && !/[:*_]/.test(line);
    return key && !isBareWord ? { key, inline, isHeading } : null;
  });
}
