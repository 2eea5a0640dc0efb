import type * as z from 'zod';

/** Parameters that are lists of paths, ids or names. A comma inside a glob's braces does not separate items. */
const WORD_LISTS = ['context', 'files', 'dependsOn', 'skills', 'with', 'domains'];
const BETWEEN_WORDS = /\n|,(?![^{]*\})/;

const PATHS = ['context', 'files', 'file', 'output'];

/** Synonyms for each verdict. The whole answer must match, since "approve with changes" is ambiguous. */
const VERDICTS = {
  approve: /^(approved?|approval|accept(ed)?|lgtm|pass(ed)?)$/,
  changes: /^((request(ed)?|needs?) )?changes?( (requested|needed|required))?$|^reject(ed)?$/,
};

/**
 * Corrects the invalid parameters of a model's tool call where the intent is clear, because a refusal costs another
 * request. Other parameters are left unchanged. `folders` are the roots to make paths relative to.
 */
export function coerceToolInput(schema: z.ZodObject, input: unknown, folders: string[]): unknown {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) return input;
  const entries = Object.entries(input).flatMap(([key, value]) => {
    const field: z.ZodType | undefined = Object.hasOwn(schema.shape, key) ? schema.shape[key] : undefined;
    if (!field || field.safeParse(value).success) return [[key, value]];
    if ((value === null || value === '') && field.safeParse(undefined).success) return [];
    const meant = readingsOf(key, value).map((reading) => (PATHS.includes(key) ? relative(reading, folders) : reading));
    return [[key, meant.find((reading) => field.safeParse(reading).success) ?? value]];
  });
  return Object.fromEntries(entries);
}

function readingsOf(key: string, value: unknown): unknown[] {
  if (typeof value !== 'string') return [key === 'brief' ? JSON.stringify(value) : value];
  const word = value.toLowerCase().replace(/[\W_]+/g, ' ');
  if (key === 'severity') return [word.trim()];
  if (key === 'verdict')
    return [word.trim(), ...Object.entries(VERDICTS).flatMap(([name, said]) => (said.test(word.trim()) ? name : []))];
  const json = asJson(value);
  if (json !== undefined) return [json];
  if (WORD_LISTS.includes(key)) return [split(value, BETWEEN_WORDS)];
  return key === 'criteria' ? [split(value, /\n/)] : [value];
}

function asJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function split(text: string, between: RegExp): string[] {
  return text
    .split(between)
    .map((item) => item.replace(/^\s*[-*] /, '').trim())
    .filter(Boolean);
}

/** Makes paths relative. Models often give absolute paths, because Claude Code's own tools take those. */
function relative(path: unknown, folders: string[]): unknown {
  if (Array.isArray(path)) return path.map((each) => relative(each, folders));
  if (typeof path !== 'string') return path;
  const folder = folders.find((each) => path.startsWith(`${each}/`));
  return folder ? path.slice(folder.length + 1) : path;
}
