import { isDistinct } from '../secrets.ts';

/** A value that is known to be secret. `what` is such as "the value of DB_PASSWORD from .env". */
export type Known = { value: string; what: string };

export type Copy = Known & { start: number; end: number };

/** Enough to find a longer value by, and keeps the pattern within what V8 will compile. */
const MAX_PREFIX = 64;

/** Gives a function that finds each copy of these values in one pass, also as JSON, a URL or base64 would spell it. */
export function copyFinder(known: Known[]): (text: string) => Copy[] {
  const byPrefix = new Map<string, [string, Known][]>();
  for (const secret of known)
    for (const form of formsOf(secret.value)) {
      const prefix = form.slice(0, MAX_PREFIX);
      byPrefix.set(prefix, [...(byPrefix.get(prefix) ?? []), [form, secret]]);
    }
  if (byPrefix.size === 0) return () => [];
  const prefixes = [...byPrefix.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(prefixes.map((prefix) => prefix.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');
  return (text) =>
    [...text.matchAll(pattern)].flatMap(({ 0: prefix, index: start }) =>
      (byPrefix.get(prefix) ?? []).flatMap(([form, secret]) => {
        const end = start + form.length;
        const isInWord = /[a-z\d]/i.test((text[start - 1] ?? '') + (text[end] ?? ''));
        return text.startsWith(form, start) && (isDistinct(form) || !isInWord) ? [{ ...secret, start, end }] : [];
      }),
    );
}

function formsOf(value: string): Set<string> {
  const bytes = Buffer.from(value);
  const base64 = bytes.toString('base64').replace(/=+$/, '');
  return new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(bytes.toString()), base64]);
}
