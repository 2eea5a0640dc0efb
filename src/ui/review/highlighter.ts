// Built as a bundle of its own, which is loaded when a review first opens, so that the dashboard starts no slower.
import { diffArrays } from 'diff';
import dockerfile from 'highlight.js/lib/languages/dockerfile';
import elixir from 'highlight.js/lib/languages/elixir';
import haskell from 'highlight.js/lib/languages/haskell';
import protobuf from 'highlight.js/lib/languages/protobuf';
import scala from 'highlight.js/lib/languages/scala';
import { common, createLowlight } from 'lowlight';

/** The characters from `start` up to `end` of a line. */
export type Stretch = { start: number; end: number };

/** `scope` is the name that highlight.js gives a kind of token, such as `keyword`. */
export type Token = Stretch & { scope: string };

const lowlight = createLowlight({ ...common, dockerfile, elixir, haskell, protobuf, scala });
lowlight.registerAlias({
  python: ['pyi'],
  xml: ['vue', 'svelte'],
  ini: ['cfg'],
  makefile: ['gnumakefile'],
  ruby: ['gemfile', 'rakefile'],
});

type Node = ReturnType<typeof lowlight.highlight>['children'][number];

/** The tokens of each line, or null if the file's language is unknown. */
export function tokensOf(fileName: string, lines: string[]): Token[][] | null {
  const language = fileName.toLowerCase().split('.').at(-1) ?? '';
  if (!lowlight.registered(language)) return null;
  const tokens: Token[][] = [[]];
  let column = 0;
  const visit = (node: Node, outer: string): void => {
    if (node.type === 'element') {
      const [name = outer, kind] = [node.properties.className].flat().map(String);
      for (const child of node.children) visit(child, kind === 'class_' ? 'type' : name === 'undefined' ? outer : name);
    } else if (node.type === 'text')
      for (const [index, { length }] of node.value.split('\n').entries()) {
        if (index > 0) [column, tokens[tokens.length]] = [0, []];
        if (outer && length > 0) tokens.at(-1)?.push({ start: column, end: column + length, scope: outer });
        column += length;
      }
  };
  for (const node of lowlight.highlight(language, lines.join('\n'), { prefix: '' }).children) visit(node, '');
  return tokens;
}

/** With more edits than this, two lines are different lines, and marking words would only add noise. */
const MAX_EDITS = 40;

/** The stretches that differ between two versions of a line. None if the lines have too little in common. */
export function changedWords(before: string, after: string): [Stretch[], Stretch[]] {
  const words = (line: string): string[] => line.match(/[\p{L}\p{N}\p{M}_]+|\s+|./gsu) ?? [];
  const parts = diffArrays(words(before), words(after), { maxEditLength: MAX_EDITS }) ?? [];
  const [old, now] = [before, after].map((line, side) => {
    const marks: Stretch[] = [];
    let end = 0;
    for (const { value, added, removed } of parts) {
      if (side === 0 ? added : removed) continue;
      const start = end;
      end += value.join('').length;
      if (!added && !removed) continue;
      const last = marks.at(-1);
      if (last && line.slice(last.end, start).trim() === '') last.end = end;
      else marks.push({ start, end });
    }
    return marks;
  });
  const kept = parts
    .flatMap(({ value, added, removed }) => (added || removed ? [] : value))
    .join('')
    .replace(/\s/g, '');
  const shorter = Math.min(...[before, after].map((line) => line.replace(/\s/g, '').length));
  return kept.length * 2 >= shorter ? [old ?? [], now ?? []] : [[], []];
}
