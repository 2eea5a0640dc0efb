import type * as z from 'zod';

/** The list-valued parameters that a model may send as one string. A comma in a glob's braces does not split it. */
const WORD_LISTS = ['context', 'files', 'dependsOn', 'skills', 'with', 'domains'];
const BETWEEN_WORDS = /\n|,(?![^{]*\})/;

const PATHS = ['context', 'files', 'file', 'output'];

/** Synonyms for each review verdict. The whole text must match, because "approve with changes" is ambiguous. */
const VERDICTS = {
  approve: /^(approved?|approval|accept(ed)?|lgtm|pass(ed)?)$/,
  changes: /^((request(ed)?|needs?) )?changes?( (requested|needed|required))?$|^reject(ed)?$/,
};

/**
 * Corrects invalid parameters in a model's tool call if the intent is clear, since a refusal costs
 * another request. Absolute paths are made relative to one of `folders`.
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

/** Makes paths relative. Models often give absolute paths, as Claude Code's own tools require. */
function relative(path: unknown, folders: string[]): unknown {
  if (Array.isArray(path)) return path.map((each) => relative(each, folders));
  if (typeof path !== 'string') return path;
  const folder = folders.find((each) => path.startsWith(`${each}/`));
  return folder ? path.slice(folder.length + 1) : path;
}
