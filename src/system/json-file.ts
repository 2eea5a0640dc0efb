import type * as z from 'zod';
import { explainIssues } from '../protocol/issues.ts';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { ifPresent, readText } from './files.ts';

/** Reads a JSON file that a person edits. A missing or empty one reads as `{}`. `toJson` converts another dialect. */
export function readJsonFile<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  toJson?: (text: string) => string,
): z.infer<Schema> {
  const text = ifPresent(() => readText(path)) ?? '';
  const value = parse(path, (toJson?.(text) ?? text).trimEnd() || '{}', toJson === undefined);
  const result = schema.safeParse(value, { reportInput: true });
  if (!result.success) throw new Refusal('invalid-file', `${path}: ${explainIssues(result.error, schema)}`);
  return result.data;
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
