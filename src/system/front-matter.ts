import { isMap, isScalar, parseDocument, visit } from 'yaml';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';

/** Damaged YAML costs some seconds a megabyte to parse, in which no pane would be painted. */
export const MAX_FRONT_MATTER = 32 * 1024;

/**
 * Splits a Markdown file into its YAML front matter, with the keys in lower case, and its body, untouched.
 * The text comes from `readText`. A refusal does not name the file: the caller does.
 */
export function parseFrontMatter(text: string): { fields: Record<string, unknown>; body: string } {
  const opening = /^\s*---[^\S\n]*(?:\n|$)/.exec(text);
  if (!opening)
    throw new Refusal(
      'no-front-matter',
      'It has no front matter. Start it with a line of ---, its keys, and another ---.',
    );
  const rest = text.slice(opening[0].length);
  const closing = /(?<=^|\n)---[^\S\n]*(?:\n|$)/.exec(rest);
  if (!closing)
    throw new Refusal('unclosed-front-matter', 'Its front matter is not closed. Put a line of --- after the last key.');
  if (closing.index > MAX_FRONT_MATTER)
    throw new Refusal(
      'too-large',
      'Its front matter is above the limit of 32 K characters. Put long text below the second ---.',
    );
  return {
    fields: parseFields(rest.slice(0, closing.index), opening[0].split('\n').length, 'Its front matter'),
    body: rest.slice(closing.index + closing[0].length),
  };
}

/** A YAML file's keys, read as front matter is. */
export function parseYaml(text: string): Record<string, unknown> {
  return parseFields(text, 1, 'It');
}

function parseFields(source: string, firstLine: number, subject: string): Record<string, unknown> {
  const lineAt = (offset: number): number => firstLine + source.slice(0, offset).split('\n').length - 1;
  // Repeated keys are found below: the library's own search heeds letter case, and is quadratic.
  const document = parseDocument(source, { prettyErrors: false, uniqueKeys: false, logLevel: 'error' });
  const [error] = document.errors;
  if (error)
    throw new Refusal(
      'invalid-yaml',
      `Line ${lineAt(error.pos[0])} is not valid YAML: ${headline(error.message, 120)}. ` +
        'Indent with spaces, and quote a value that holds a colon.',
    );
  if (document.contents === null) return {};
  if (!isMap(document.contents))
    throw new Refusal(
      'invalid-front-matter',
      `${subject} is not a set of keys. Write each as "key: value", with the space.`,
    );

  visit(document, {
    Map(_, map) {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        if (map === document.contents) key.value = String(key.value).trim().toLowerCase();
        const name = String(key.value);
        if (seen.has(name))
          throw new Refusal(
            'repeated-key',
            `Line ${lineAt(key.range?.[0] ?? 0)} repeats the key ${headline(name)}. Keep one.`,
          );
        seen.add(name);
      }
    },
  });
  try {
    return document.toJS();
  } catch (cause) {
    throw new Refusal(
      'invalid-yaml',
      `${subject} is not valid YAML: ${headline(messageOf(cause), 120)}. Quote a value that starts with *.`,
    );
  }
}
