import { isDistinct } from '../secrets.ts';

export type Known = { value: string; what: string };

type Copy = Known & { start: number; end: number };

/** Secrets are searched for by a prefix of this length, which keeps the pattern small enough for V8 to compile. */
const MAX_PREFIX = 64;

/** Returns a function that finds these secrets in a text in one pass, also in JSON, URL or base64 encoding. */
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

/** Decodes UTF-16, which PowerShell and Notepad write, or else UTF-8, which preserves the ASCII in binary files. */
export function decode(bytes: Buffer): string {
  const order = byteOrder(bytes);
  if (!order) return bytes.toString().replace(/^\uFEFF/, '');
  const pairs = Buffer.from(bytes.subarray(0, bytes.length - (bytes.length % 2)));
  return (order === 'big' ? pairs.swap16() : pairs).toString('utf16le').replace(/^\uFEFF/, '');
}

/** Decodes UTF-16 as UTF-8 as well, since the file may really be binary or mix both encodings. */
export function decodeFully(bytes: Buffer): string {
  return byteOrder(bytes) ? `${decode(bytes)}\n${bytes.toString().replace(/[^ -~]+/g, ' ')}` : decode(bytes);
}

function byteOrder([first, second, third, fourth]: Buffer): 'little' | 'big' | null {
  if ((first === 0xff && second === 0xfe) || (first && !second && third && fourth === 0)) return 'little';
  return (first === 0xfe && second === 0xff) || (!first && second && !third && fourth) ? 'big' : null;
}
