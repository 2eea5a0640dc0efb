import * as z from 'zod';
import { ProjectPath } from '../../../protocol/commands/command.ts';
import { messageOf, Refusal } from '../../../protocol/refusal.ts';
import { byteLength, headline, plain } from '../../../protocol/text.ts';
import { Brief, LIST_PARTS, MAX_BRIEF_BYTES, PARTS, TEXT_PARTS } from './brief.ts';
import { markdownParts } from './markdown-parts.ts';

const MAX_ITEMS = 100;
const KEYS: readonly string[] = [...PARTS, 'title', 'revises'];
const NOTHING = /^(none|nothing|nobody|n\/a|[-–—])\W*$/i;
const BULLET = /^\s*(?:[-*+•]|\d+[.)])\s+(?:\[[ x]\]\s+)?/;

/** A comma within a glob's braces, or within a remark in parentheses, parts nothing. */
const BETWEEN = /(?:[,;]|\sand\s)(?![^{]*\})(?![^(]*\))/;

const COMMENT = /<!--[^<]*?-->/g;
const LINK = /\[[^[\]]*\]\(([^\s()]+)\)(?![/\w])/g;
const TABLE_HEAD = /^ *\|.*\n *\|[-:| ]+$/gm;

/** Not a glob's two stars, which stand beside a slash. */
const BOLD = /(?<!\S)\*\*([^\s*/.][^*]*?)\*\*(?![^\s:,;])/g;

/** As a brief comes when it is copied from a chat. */
const WRAPPED = /^`{3,}\w*\n([\s\S]*)\n`{3,}$/;

const FORM =
  `A brief is Markdown with a heading for each of ${PARTS.join(', ')}, or JSON with those keys. ` +
  'The last four are lists, and reviewers are roles. Write "none" where a part does not apply.';

/** A brief in JSON or Markdown, and the id of the proposal that it says it revises. */
export function readBrief(given: string): { brief: Brief; revises: string | null } {
  if (byteLength(given) > MAX_BRIEF_BYTES)
    throw new Refusal(
      'too-large',
      'The brief is above the limit of 32 KB. Cite long evidence by its path, or post it on the board.',
    );
  const text = plain(given.replace(/\r\n?/g, '\n')).trim().replace(WRAPPED, '$1').trim();
  const parts = /^(\{|\[\s*\{|\/[/*])/.test(text) ? jsonParts(text) : markdownParts(text, KEYS);
  const missing = PARTS.filter((part) => textOf(parts.get(part)).replace(COMMENT, '').trim() === '');
  if (missing.length > 0) throw new Refusal('incomplete-brief', `The brief lacks ${missing.join(', ')}. ${FORM}`);
  const brief = Brief.parse({
    title: headline(textOf(parts.get('title') ?? '') || textOf(parts.get('change')), 100),
    ...Object.fromEntries(TEXT_PARTS.map((part) => [part, textOf(parts.get(part))])),
    ...Object.fromEntries(LIST_PARTS.map((part) => [part, itemsOf(part, parts.get(part))])),
  });
  if (brief.files.length + brief.routes.length + brief.components.length === 0)
    throw new Refusal(
      'brief-without-scope',
      'The brief touches no files, routes or components. Name at least one, so that overlaps show.',
    );
  const revises = /\bp\d+\b/.exec(textOf(parts.get('revises')).toLowerCase())?.[0] ?? null;
  return { brief: { ...brief, files: [...new Set(brief.files.map(pathOf))] }, revises };
}

function jsonParts(text: string): Map<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Refusal('invalid-json', `The brief is not valid JSON (${headline(messageOf(error), 120)}). ${FORM}`);
  }
  const { data } = z.record(z.string(), z.unknown()).safeParse(value);
  if (!data) throw new Refusal('invalid-brief', `Give one brief at a time. ${FORM}`);
  const parts = new Map(Object.entries(data).map(([key, part]) => [key.trim().toLowerCase(), part]));
  // What the author added beyond the form is still part of their case.
  const extra = [...parts].filter(([key]) => !KEYS.includes(key)).map(([key, part]) => `${key}: ${textOf(part)}`);
  const evidence = textOf(parts.get('evidence'));
  return parts.set('evidence', evidence && [evidence, ...extra].join('\n'));
}

function textOf(part: unknown): string {
  if (Array.isArray(part)) return part.map(textOf).join('\n') || 'none';
  return (typeof part === 'object' && part !== null ? JSON.stringify(part) : String(part ?? '')).trim();
}

function itemsOf(name: string, part: unknown): string[] {
  const { data } = z.union([z.string().transform(listed), z.array(z.string())]).safeParse(part);
  if (!data) throw new Refusal('invalid-brief', `The brief's ${name} must be a list of texts.`);
  const items = [...new Set(data.map((item) => item.trim()).filter((item) => item && !NOTHING.test(item)))];
  if (items.length > MAX_ITEMS)
    throw new Refusal(
      'too-many-items',
      `The brief's ${name} has over ${MAX_ITEMS} items. A folder or a glob stands for many files.`,
    );
  return items;
}

function listed(text: string): string[] {
  return text
    .replace(COMMENT, '')
    .replace(LINK, (link, target: string) => (target.includes('://') ? link.slice(1, link.indexOf('](')) : target))
    .replace(TABLE_HEAD, '')
    .replace(/^ *\|([^|\n]*)\|.*/gm, '$1')
    .replace(BOLD, '$1')
    .split('\n')
    .filter((line) => !/^\s*(```|~~~|#+ |[-*_]{3,}\s*$|(none|n\/a)[.:,;]\s)/i.test(line))
    .flatMap((line) => itemsInLine(line.replace(BULLET, '')));
}

/** A dash or a colon parts the items from a remark on them, or a label from its items. */
function itemsInLine(line: string): string[] {
  const [head = '', ...rest] = line.split(/\s[-–—]+\s|:\s/);
  const tail = rest.join(' ');
  const isLabel =
    !/[`/.]/.test(head) &&
    (/\w[/.]\w/.test(tail) || (!head.includes('-') && /^[a-z]+(-[a-z]+)+$/.test(tail) && !/\s|[a-z][A-Z]/.test(head)));
  const items = isLabel ? tail : head;
  return items.split(BETWEEN).flatMap((item) => {
    const bare = item.trim().replace(/\s+\([^)]*\)\.?$|(?<=[\w/])\.$/, '');
    const quoted = [...bare.matchAll(/`([^`]+)`/g)].map(([, code = '']) => code);
    const words = bare.split(/\s+/);
    return quoted.length > 0 ? quoted : words.every((word) => /.\.\w+$|\*$/.test(word)) ? words : bare;
  });
}

/** A line number is how a place in a file is usually cited. */
function pathOf(item: string): string {
  const { data, error } = ProjectPath.safeParse(item.replace(/(:|#L)\d+([-:]L?\d+)?$/, '').replace(/\\(?=\w)/g, '/'));
  if (error)
    throw new Refusal('invalid-path', `In the brief's files, "${headline(item, 80)}" ${error.issues[0]?.message}.`);
  return data === '.' ? '**' : data;
}
