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

/** Where the key's value is. If the key is repeated, the last one counts, as in `JSON.parse`. */
function spanOf(tokens: RegExpExecArray[], key: string): { start: number; end: number } | null {
  let span: { start: number; end: number } | null = null;
  let start: number | undefined;
  let depth = 0;
  for (const [place, { 0: token, index }] of tokens.entries()) {
    if (depth === 1 && tokens[place - 1]?.[0] === ':' && JSON.parse(tokens[place - 2]?.[0] ?? '') === key)
      start = index;
    if (token === '{' || token === '[') depth += 1;
    if (token === '}' || token === ']') depth -= 1;
    if (start === undefined || depth > 1) continue;
    span = { start, end: index + token.length };
    start = undefined;
  }
  return span;
}
