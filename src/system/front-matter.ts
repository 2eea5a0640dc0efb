import { distance } from 'fastest-levenshtein';
import { isMap, isScalar, parseDocument, visit } from 'yaml';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';

/** The size limit of front matter. Invalid YAML takes seconds per megabyte to parse, which freezes every pane. */
const MAX_FRONT_MATTER = 32 * 1024;

/**
 * Splits Markdown from `readText` into its YAML front matter, with lower-case keys, and its body. The caller must add
 * the file's name to a refusal.
 */
export function parseFrontMatter(text: string): { fields: Record<string, unknown>; body: string } {
  const opening = /^\s*---[^\S\n]*(?:\n|$)/.exec(text);
  if (!opening)
    throw new Refusal(
      'no-front-matter',
      'The file has no front matter. Start it with YAML keys between two lines of ---.',
    );
  const rest = text.slice(opening[0].length);
  const closing = /(?<=^|\n)---[^\S\n]*(?:\n|$)/.exec(rest);
  if (!closing)
    throw new Refusal('unclosed-front-matter', 'The front matter is not closed. Put a line of --- after the last key.');
  if (closing.index > MAX_FRONT_MATTER)
    throw new Refusal(
      'too-large',
      'The front matter is above the limit of 32 K characters. Put long text below the second ---.',
    );
  return {
    fields: parseFields(rest.slice(0, closing.index), opening[0].split('\n').length, 'The front matter'),
    body: rest.slice(closing.index + closing[0].length),
  };
}

export function parseYaml(text: string): Record<string, unknown> {
  return parseFields(text, 1, 'The file');
}

function parseFields(source: string, firstLine: number, subject: string): Record<string, unknown> {
  const lineAt = (offset: number): number => firstLine + source.slice(0, offset).split('\n').length - 1;
  // We find repeated keys ourselves below: the library's check is case-sensitive and quadratic.
  const document = parseDocument(source, { prettyErrors: false, uniqueKeys: false, logLevel: 'error' });
  const [error] = document.errors;
  if (error)
    throw new Refusal(
      'invalid-yaml',
      `Line ${lineAt(error.pos[0])} is not valid YAML: ${headline(error.message, 120)}. ` +
        'In YAML, indent with spaces, and quote any value that contains a colon.',
    );
  if (document.contents === null) return {};
  if (!isMap(document.contents))
    throw new Refusal(
      'invalid-front-matter',
      `${subject} is not a set of keys. Write each as "key: value", with a space after the colon.`,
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
            `Line ${lineAt(key.range?.[0] ?? 0)} repeats the key ${headline(name)}. Remove the duplicate.`,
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
      `${subject} is not valid YAML: ${headline(messageOf(cause), 120)}. If a value starts with *, quote it.`,
    );
  }
}

/** Only these keys end a multi-line description. Any other `word:` line, such as `user:`, is part of it. */
const KEYS = new Set(
  `name description tools disallowedtools model permissionmode maxturns skills mcpservers hooks memory background effort
   isolation color initialprompt allowed-tools argument-hint engine access tier domains generated`.split(/\s+/),
);

type Entry = { key: string; lines: string[] };

export function hasFrontMatter(text: string): boolean {
  return /^\s*---[^\S\n]*(?:\n|$)/.test(text);
}

/** Parses front matter as leniently as Claude Code, which accepts unquoted prose that is invalid YAML. */
export function parseLoosely(text: string): ReturnType<typeof parseFrontMatter> {
  try {
    return parseFrontMatter(text);
  } catch (error) {
    const [, opening, source, rest] = /^(\s*---[^\S\n]*\n)(.*?)(\n---[^\S\n]*(?:\n.*)?)$/s.exec(text) ?? [];
    if (!(error instanceof Refusal) || source === undefined || source.length >= MAX_FRONT_MATTER) throw error;
    return parseFrontMatter(`${opening}${entriesOf(source).map(quotedIfProse).join('\n')}${rest}`);
  }
}

export function isNearMiss(key: string, meant: string): boolean {
  return key !== meant && distance(key, meant) <= (key[0] === meant[0] ? 2 : 1);
}

function entriesOf(source: string): Entry[] {
  let entry: Entry = { key: '', lines: [] };
  const entries = [entry];
  for (const line of source.split('\n')) {
    const key = /^([\w-]+)[ \t]*:/.exec(line)?.[1]?.toLowerCase();
    if (key && (entry.key !== 'description' || KEYS.has(key) || isNearMiss(key, 'access'))) {
      entry = { key, lines: [] };
      entries.push(entry);
    }
    entry.lines.push(line);
  }
  return entries.filter(({ lines }) => lines.length > 0);
}

/** Quotes a free-text value to make it valid YAML. Keeps the line count, for error messages. */
function quotedIfProse({ key, lines }: Entry): string {
  const source = lines.join('\n');
  const value = source.slice(source.indexOf(':') + 1).trim();
  // Do not quote an invalid list or map: as a string it would mean something else.
  const isStructure = key.endsWith('tools') ? /^[[{"'-]|\n/.test(value) : /^(hooks|mcpservers|)$/.test(key);
  // Do not quote text that contains an indented `access` or `tools` key. The restriction would be
  // lost, and a read-only agent would get write access.
  const hidesKey = /\n[ \t]+(access|tools|disallowedtools)[ \t]*:/i.test(source);
  if (isStructure || hidesKey || isOneKey(source)) return source;
  return `${key}: ${JSON.stringify(value.replace(/^[|>][+-]?\s*\n/, ''))}${'\n'.repeat(lines.length - 1)}`;
}

function isOneKey(source: string): boolean {
  const document = parseDocument(source, { prettyErrors: false, uniqueKeys: false, logLevel: 'silent' });
  const { contents, errors } = document;
  const isAlias = /^[^:]*:\s*\*/.test(source);
  return errors.length === 0 && !isAlias && contents !== null && 'items' in contents && contents.items.length === 1;
}
