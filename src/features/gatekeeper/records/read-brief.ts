import * as z from 'zod';
import { ProjectPath } from '../../../protocol/commands/command.ts';
import { scanMarkdown } from '../../../protocol/markdown.ts';
import { messageOf, Refusal } from '../../../protocol/refusal.ts';
import { byteLength, headline, plain } from '../../../protocol/text.ts';
import { Brief, LIST_PARTS, MAX_BRIEF_BYTES, PARTS, PARTS_TEXT, REQUIRED_PARTS, TEXT_PARTS } from '../records.ts';

const MAX_ITEMS = 100;
const KEYS: readonly string[] = [...PARTS, 'title', 'revises'];
const NOTHING = /^(none|nothing|nobody|n\/a|[-–—])\W*$/i;
const BULLET = /^\s*(?:[-*+•]|\d+[.)])\s+(?:\[[ x]\]\s+)?/;

/** Matches a separator between list items, except inside a glob's braces or inside parentheses. */
const BETWEEN = /(?:[,;]|\sand\s)(?![^{]*\})(?![^(]*\))/;

const COMMENT = /<!--[^<]*?-->/g;
const LINK = /\[[^[\]]*\]\(([^\s()]+)\)(?![/\w])/g;
const TABLE_HEAD = /^ *\|.*\n *\|[-:| ]+$/gm;

/** Matches bold text, but not the `**` of a glob, which is next to a slash. */
const BOLD = /(?<!\S)\*\*([^\s*/.][^*]*?)\*\*(?![^\s:,;])/g;

const WRAPPED = /^`{3,}\w*\n([\s\S]*)\n`{3,}$/;

const FORM =
  `A brief is Markdown with a heading for each of ${PARTS_TEXT}, or JSON with those keys. ` +
  'Give reviewers (role names), files, routes and components as lists. Write "none" where a part does not apply.';

/** Parses a brief in JSON or Markdown. `revises` is the id of the proposal that the brief says it replaces. */
export function readBrief(given: string): { brief: Brief; revises: string | null } {
  if (byteLength(given) > MAX_BRIEF_BYTES)
    throw new Refusal(
      'too-large',
      'The brief is above the limit of 32 KB. Cite long evidence by its path, or post it on the shared board.',
    );
  const text = plain(given.replace(/\r\n?/g, '\n')).trim().replace(WRAPPED, '$1').trim();
  const parts = /^(\{|\[\s*\{|\/[/*])/.test(text) ? jsonParts(text) : markdownParts(text, KEYS);
  const missing = REQUIRED_PARTS.filter((part) => textOf(parts.get(part)).replace(COMMENT, '').trim() === '');
  if (missing.length > 0) throw new Refusal('incomplete-brief', `The brief lacks ${missing.join(', ')}. ${FORM}`);
  const brief = Brief.parse({
    title: headline(textOf(parts.get('title') ?? '') || textOf(parts.get('change')), 100),
    ...Object.fromEntries(TEXT_PARTS.map((part) => [part, textOf(parts.get(part))])),
    ...Object.fromEntries(LIST_PARTS.map((part) => [part, itemsOf(part, parts.get(part) ?? [])])),
  });
  if (brief.files.length + brief.routes.length + brief.components.length === 0)
    throw new Refusal(
      'brief-without-scope',
      'The brief touches no files, routes or components. Name at least one, so that overlaps with other work can be found.',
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
  // Unknown keys are appended to the evidence, so that nothing the author wrote is lost.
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
  if (!data) throw new Refusal('invalid-brief', `The brief's ${name} must be a list of strings.`);
  const items = [...new Set(data.map((item) => item.trim()).filter((item) => item && !NOTHING.test(item)))];
  if (items.length > MAX_ITEMS)
    throw new Refusal(
      'too-many-items',
      `The brief's ${name} has over ${MAX_ITEMS} items. Use a folder or a glob to cover many files.`,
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

/** Extracts the list items from a line such as "a.ts, b.ts: remark" or "Changed - a.ts, b.ts". */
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

function pathOf(item: string): string {
  const { data, error } = ProjectPath.safeParse(item.replace(/(:|#L)\d+([-:]L?\d+)?$/, '').replace(/\\(?=\w)/g, '/'));
  if (error)
    throw new Refusal('invalid-path', `In the brief's files, "${headline(item, 80)}" ${error.issues[0]?.message}.`);
  return data === '.' ? '**' : data;
}

const UNDERLINE = /^\s*(=+|-{2,})\s*$/;

/** Matches the name of a part of a brief, perhaps numbered or bold, either alone or followed by a colon and text. */
const LABEL = /^[#*_\s]{0,12}(?:\d+[.)][*_\s]{0,4})?([a-z]+)[#*_\s]{0,12}(?:$|:(?:\*\*|__)?(.*))/i;

/** Matches extra words that people add to a heading, as in "Proposed change" and "Files touched". */
const PADDING =
  /^(#{1,6} [*_\s]{0,4}(?:\d+[.)] )?)(?:proposed |affected |required )?([a-z]+)(?: (?:statement|considered|estimate|plan|touched|affected|(?:and|&) mitigations))?\b/i;

const FRONT_MATTER = /^---\n((?:[\w-]+:.*\n(?:[ -] .*\n)*)+)---\n(?=\s*#)/;

type Label = { key: string; inline: string; isHeading: boolean };

/**
 * Splits Markdown at the headings named in `keys`. Any other heading stays in the text of its part. Before the first
 * part, the first line becomes the `title`, and other lines are added to the first key's part.
 */
function markdownParts(text: string, keys: readonly string[]): Map<string, string> {
  const [front = '', fields = ''] = FRONT_MATTER.exec(text) ?? [];
  const own = [...fields.matchAll(/^(title|revises):(.*)/gim)].map(([, key, value]) => `## ${key}\n${value}`);
  const lines = [text.slice(front.length), ...own].flatMap((each) => each.split('\n')).map((line) => line.trimEnd());
  const labels = labelsOf(lines, keys);
  // If the brief uses real headings, a line such as "Risks: few" is ordinary text and starts no part.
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

function labelsOf(lines: string[], keys: readonly string[]): (Label | undefined)[] {
  const labels: Label[] = [];
  for (const { kind, start } of scanMarkdown(lines, 'message')) {
    const line = lines[start] ?? '';
    if (kind === 'code' || /^\s*\* /.test(line)) continue;
    const [, word = '', inline = ''] = LABEL.exec(line.replace(PADDING, '$1$2')) ?? [];
    const key = keys.find((name) => [name, name.replace(/s$/, '')].includes(word.toLowerCase()));
    const isHeading = line.trimStart().startsWith('#') || UNDERLINE.test(lines[start + 1] ?? '');
    if (key && (isHeading || /[:*_]/.test(line))) labels[start] = { key, inline, isHeading };
  }
  return labels;
}
