import * as z from 'zod';
import { headline } from './text.ts';

/** Describes a zod error, one key at a time. To include the rejected values, parse with zod's `reportInput` option. */
export function explainIssues(error: z.ZodError, schema: z.ZodType): string {
  // Keep only each key's first issue. Later ones mislead, like size errors after a type error.
  const isFirstForKey = (issue: z.core.$ZodIssue): boolean =>
    error.issues.find(({ path }) => path.join() === issue.path.join()) === issue;
  return error.issues
    .filter(isFirstForKey)
    .map((issue) => explain(issue, schema))
    .join(' ');
}

function explain(issue: z.core.$ZodIssue, schema: z.ZodType): string {
  const key = issue.path.join('.');
  if (issue.code === 'unrecognized_keys') {
    const unknown = issue.keys.map((name) => `"${headline(key ? `${key}.${name}` : name, 40)}"`).join(', ');
    const known = !key && schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
    return `Unknown key ${unknown}${known.length > 0 ? `; expected one of ${known.join(', ')}` : ''}.`;
  }
  const subject = key ? `"${key}"` : 'The value';
  if (issue.code === 'custom') return `${subject} ${issue.message}.`;
  if (issue.input === undefined) return `${subject} is missing.`;
  const expected = issue.message.replace(/^[A-Z][a-z]+ [a-z]+: |, received \w+$/g, '');
  return `${subject}: ${expected}, but found ${headline(JSON.stringify(issue.input), 40)}.`;
}
