import stripJsonComments from 'strip-json-comments';
import type * as z from 'zod';
import { readJsonFile } from './json-file.ts';

/** Reads one of our own config files. Like an editor's settings, it may have comments and trailing commas. */
export function readSettingsFile<Schema extends z.ZodType>(path: string, schema: Schema): z.infer<Schema> {
  return readJsonFile(path, schema, asStrictJson);
}

/** Replaces comments and trailing commas with spaces, so that every position in the text stays the same. */
export function asStrictJson(text: string): string {
  return stripJsonComments(text, { trailingCommas: true });
}
