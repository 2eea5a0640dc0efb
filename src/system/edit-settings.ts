import stripJsonComments from 'strip-json-comments';
import { asStrictJson } from './json-file.ts';

/** Matches a string, a bracket, a colon, or a bare value such as a number. */
const TOKEN = /"(?:[^"\\]|\\.)*"|[{}[\]:]|[^\s"{}[\]:,]+/g;

/** Sets a top-level key in the text of a valid settings file, and keeps its comments and layout. */
export function withSetting(text: string, key: string, value: string): string {
  const tokens = [...asStrictJson(text).matchAll(TOKEN)];
  const line = `\n  ${JSON.stringify(key)}: ${JSON.stringify(value)}`;
  const [opening] = tokens;
  if (!opening) return `${text.trim() && `${text.trimEnd()}\n`}{${line}\n}\n`;
  const old = spanOf(tokens, key);
  if (old) return text.slice(0, old.start) + JSON.stringify(value) + text.slice(old.end);
  const [before, after] = [text.slice(0, opening.index + 1), text.slice(opening.index + 1)];
  const comma = tokens.length > 2 ? ',' : '';
  return `${before}${line}${comma}${after.startsWith('}') ? '\n' : ''}${after}`;
}

/** Removes a top-level key and its comma, and keeps the comments and layout of the rest. */
export function withoutSetting(text: string, key: string): string {
  const old = spanOf([...asStrictJson(text).matchAll(TOKEN)], key);
  if (!old) return text;
  const bare = stripJsonComments(text);
  const [before, after] = [text.slice(0, old.keyStart), text.slice(old.end)];
  const without = (part: string, comma: number): string =>
    comma < 0 ? part : part.slice(0, comma) + part.slice(comma + 1);
  const next = (/^\s*,/.exec(bare.slice(old.end))?.[0].length ?? 0) - 1;
  const head = next < 0 ? without(before, bare.slice(0, old.keyStart).search(/,\s*$/)) : before;
  const tail = without(after, next);
  const isAlone = /^[ \t]*\n/.test(tail);
  return withoutSetting(isAlone ? head.replace(/\n[ \t]*$/, '') + tail : head + tail, key);
}

type Span = { keyStart: number; start: number; end: number };

/** Where the key and its value are. If the key is repeated, the last one counts, as in `JSON.parse`. */
function spanOf(tokens: RegExpExecArray[], key: string): Span | null {
  let span: Span | null = null;
  let keyStart = 0;
  let start: number | undefined;
  let depth = 0;
  for (const [place, { 0: token, index }] of tokens.entries()) {
    if (depth === 1 && tokens[place - 1]?.[0] === ':' && JSON.parse(tokens[place - 2]?.[0] ?? '') === key)
      [keyStart, start] = [tokens[place - 2]?.index ?? 0, index];
    if (token === '{' || token === '[') depth += 1;
    if (token === '}' || token === ']') depth -= 1;
    if (start === undefined || depth > 1) continue;
    span = { keyStart, start, end: index + token.length };
    start = undefined;
  }
  return span;
}
