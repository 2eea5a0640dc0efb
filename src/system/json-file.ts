import stripJsonComments from 'strip-json-comments';
import type * as z from 'zod';
import { explainIssues } from '../protocol/issues.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { ifPresent, readText } from './files.ts';

/** Reads a JSON file, which may have comments and trailing commas. A missing or empty one reads as `{}`. */
export function readJsonFile<Schema extends z.ZodType>(path: string, schema: Schema): z.infer<Schema> {
  return read(path, schema, false);
}

/** Reads another program's settings, in which a comment or a trailing comma is an error. */
export function readStrictJsonFile<Schema extends z.ZodType>(path: string, schema: Schema): z.infer<Schema> {
  return read(path, schema, true);
}

/** Replaces comments and trailing commas with spaces, so that every position in the text stays the same. */
export function asStrictJson(text: string): string {
  return stripJsonComments(text, { trailingCommas: true });
}

/** Returns null for invalid JSON, such as a file that another program has half written. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

function read<Schema extends z.ZodType>(path: string, schema: Schema, isStrict: boolean): z.infer<Schema> {
  const text = ifPresent(() => readText(path)) ?? '';
  const value = parse(path, (isStrict ? text : asStrictJson(text)).trimEnd() || '{}', isStrict);
  const result = schema.safeParse(value, { reportInput: true });
  if (!result.success) throw new Refusal('invalid-file', `${path}: ${explainIssues(result.error, schema)}`);
  return result.data;
}

function parse(path: string, text: string, isStrict: boolean): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? `, line ${text.slice(0, Number(position)).split('\n').length}` : '';
    throw new Refusal('invalid-json', [
      `${path}${line}: not valid JSON (${headline(messageOf(error), 120)}).`,
      `JSON needs straight double quotes, and ${isStrict ? 'allows no comments or trailing commas' : 'a comma between items'}.`,
    ]);
  }
}
