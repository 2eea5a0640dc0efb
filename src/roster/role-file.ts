import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { Access } from '../protocol/role.ts';
import { headline } from '../protocol/text.ts';
import { readText } from '../system/files.ts';
import { parseFrontMatter } from '../system/front-matter.ts';

/** Far above any real prompt, and small enough to read while the supervisor waits. */
const MAX_ROLE_BYTES = 1024 * 1024;

/** Neither starts with a dash or a dot, nor holds a slash or a space, so neither can be an option or a path. */
const ROLE_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/;
const MODEL_NAME = /^[A-Za-z0-9][\w.:@[\]-]{0,127}$/;

const word = z.string().trim().toLowerCase();

/** Other keys are ignored, as Claude Code ignores those that it does not know. */
const Fields = z.object({
  name: word.regex(ROLE_NAME).describe('up to 64 letters, digits, - and _, starting with a letter or digit'),
  description: z.string().trim().min(1).describe('text that says when to use the role'),
  access: word.pipe(Access).optional().describe('write, plan or read'),
  model: z.string().trim().regex(MODEL_NAME).nullish().describe('inherit, an alias such as opus, or a model id'),
  tier: z.string().nullish().describe('a word, such as builder'),
  domains: z
    .union([z.string(), z.array(z.string())])
    .nullish()
    .describe('a list of words'),
});

export type RoleFile = { name: string; description: string; access?: Access; model: string | null; prompt: string };

/** A file that cannot be used, and the names of the roles that it may have been meant to define. */
export type BrokenFile = { fault: string; names: string[] };

/** Reads one role in Claude Code's agent format. */
export function readRoleFile(path: string): RoleFile | BrokenFile {
  const stem = basename(path).slice(0, -'.md'.length);
  let text = '';
  try {
    const found = statSync(path);
    if (!found.isFile()) throw new Refusal('It is not a file. Rename or remove it.');
    if (found.size > MAX_ROLE_BYTES) throw new Refusal('It is above the limit of 1 MB. Shorten it.');
    text = readText(path);
    return parseRole(text, stem);
  } catch (error) {
    const declared = /^[ \t]*name[ \t]*:[ \t"']*([\w-]+)/im.exec(text)?.[1] ?? stem;
    const cause = messageOf(error);
    return {
      fault: cause.startsWith(path) ? cause : `${path}: ${cause}`,
      names: [stem, declared].map((name) => name.toLowerCase()),
    };
  }
}

function parseRole(text: string, stem: string): RoleFile {
  const { fields, body } = parseFrontMatter(text);
  refuseMisspelling(fields);
  const given: Record<string, unknown> = { name: stem, ...fields };
  const parsed = Fields.safeParse(given);
  if (!parsed.success) {
    const wrong = Object.entries(Fields.shape).filter(([key]) =>
      parsed.error.issues.some(({ path }) => path[0] === key),
    );
    throw new Refusal(
      wrong.map(([key, schema]) => `${key} is ${shown(given[key])}; expected ${schema.description}.`).join(' '),
    );
  }
  const prompt = body.trim();
  if (!prompt) throw new Refusal('It has no prompt. Write one below the front matter.');
  const { name, description, access, model } = parsed.data;
  return { name, description, access, model: model && model.toLowerCase() !== 'inherit' ? model : null, prompt };
}

/** Ignored like any unknown key, `acess: read` would make a writer of a reviewer. */
function refuseMisspelling(fields: Record<string, unknown>): void {
  for (const meant of ['access', 'model'].filter((key) => !(key in fields))) {
    const typed = Object.keys(fields).find((key) => distance(key, meant) <= 2);
    if (typed) throw new Refusal(`${shown(typed)} is not a key; expected ${meant}.`);
  }
}

function shown(value: unknown): string {
  if (value === undefined) return 'missing';
  if (value === null) return 'empty';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a set of keys';
  return headline(JSON.stringify(value), 60);
}
