import * as z from 'zod';
import type { Mode } from './routing.ts';

/** Who leads a goal: `one` agent that does the work itself, or a `boss` that dispatches workers. */
export const Lead = z.enum(['one', 'boss']);
export type Lead = z.infer<typeof Lead>;

const phrases = z.array(z.coerce.string().trim().min(1)).optional();

/** A kind of goal, recognised by its text. Every condition that is given must hold. */
export const Size = z.strictObject({
  lead: Lead,
  /** Such a goal asks for an answer, and not for a change. */
  question: z.boolean().optional(),
  /** The text `starts` or `ends` with one of these, `has` one anywhere, and `lacks` all of these. */
  starts: phrases,
  ends: phrases,
  has: phrases,
  lacks: phrases,
  /** The text names a file, a function or an option, as `pager.ts`, `chunked()`, `max_size` and `--force` do. */
  namesCode: z.boolean().optional(),
  maxWords: z.int().nonnegative().optional(),
});
export type Size = z.infer<typeof Size>;

export type Sizes = Record<string, Size>;

/** A longer text is never small, and is not searched. */
const MAX_CHARACTERS = 4000;

const CODE = /`|\w\.[a-z]{1,5}\b|\w\(|\w[_/]\w|[a-z][A-Z][a-z]|\s--\w|\b(README|CHANGELOG)\b/;

/** The first size in the table that fits a goal's text. */
export function sizeOf(sizes: Sizes = {}, text: string): (Size & { name: string }) | undefined {
  if (text.length > MAX_CHARACTERS) return undefined;
  const words = spaced(text);
  const length = words.match(/ [\p{L}\p{N}]/gu)?.length ?? 0;
  const [name, size] =
    Object.entries(sizes).find(
      ([, { starts, ends, has, lacks = [], namesCode, maxWords = Infinity }]) =>
        length <= maxWords &&
        (namesCode === undefined || namesCode === CODE.test(text)) &&
        (starts?.some((phrase) => words.startsWith(spaced(phrase))) ?? true) &&
        (ends?.some((phrase) => words.endsWith(spaced(phrase))) ?? true) &&
        (has?.some((phrase) => words.includes(spaced(phrase))) ?? true) &&
        !lacks.some((phrase) => words.includes(spaced(phrase))),
    ) ?? [];
  return name && size ? { ...size, name } : undefined;
}

/**
 * Puts a space around each word and each mark, so that a phrase matches only whole words. A path is one word, and so is
 * each character of a script that has no spaces.
 */
function spaced(text: string): string {
  const tokens = text
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll('’', "'")
    .replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu, ' $& ')
    .match(/[\p{L}\p{M}\p{N}_]+(?:[./'-][\p{L}\p{M}\p{N}_]+)*|\S/gu);
  return ` ${tokens?.join(' ') ?? ''} `;
}

export type Choices = { lead?: Lead; mode?: Mode; plan?: boolean; pattern?: string };

/** Who leads a goal for which the operator named no role. */
export function leadOf(sizes: Sizes | undefined, text: string, { lead, mode, plan, pattern }: Choices): Lead {
  if (lead || pattern) return lead ?? 'boss';
  if (mode === 'fast') return 'one';
  return plan || mode === 'full' ? 'boss' : (sizeOf(sizes, text)?.lead ?? 'boss');
}

/** The table for a project with no git history. Writers take turns there, so a question goes to a boss, which need not. */
export function sizesWithoutGit(sizes: Sizes = {}): Sizes {
  return Object.fromEntries(
    Object.entries(sizes).map(([name, size]) => [name, size.question ? { ...size, lead: 'boss' } : size]),
  );
}
