import * as z from 'zod';
import { Refusal } from '../protocol/refusal.ts';
import { Access, Engine, EngineName } from '../protocol/role.ts';
import { headline } from '../protocol/text.ts';

const TOOLS = 'Read Write Edit MultiEdit NotebookEdit Bash Glob Grep WebFetch WebSearch'.split(' ');

const word = z.string().trim().toLowerCase();
const label = z.union([z.string(), z.number()]).transform((value) => String(value).trim());
const settings = z.record(z.string(), z.unknown());

const list = z
  .union([label, z.array(label)])
  .transform((value) => [value].flat().flatMap((item) => item.split(',')))
  .transform((items) => items.map((item) => item.trim()).filter(Boolean));

/** Commas or spaces part them, except within a rule such as `Bash(git log, git diff)`. */
const toolList = z
  .union([z.string(), z.array(z.string())])
  .transform((value) => [value].flat().flatMap((item) => item.match(/[^\s,(]+(?:\([^)]{0,1000}\))?/g) ?? []))
  .transform((names) => names.map((name) => TOOLS.find((tool) => tool.toLowerCase() === name.toLowerCase()) ?? name))
  .refine((names) => !names.some((name) => name.startsWith('-')));

/** A bare name in the list refers to a server that the user has already, which every agent gets anyway. */
const serverSet = z.record(z.string(), settings);
const servers = z
  .union([serverSet, z.string(), z.array(z.union([z.string(), serverSet]))])
  .transform((value) => [value].flat().flatMap((item) => (typeof item === 'string' ? [] : Object.entries(item))))
  .transform((entries) => Object.fromEntries(entries));

/** Other keys are ignored, as Claude Code ignores those that it does not know. */
const Fields = z.object({
  name: label.nullish().describe('a name'),
  description: z.string().trim().min(1).describe('text that says when to use the role'),
  access: word.pipe(Access).optional().describe('write, plan or read'),
  engine: word
    .pipe(EngineName)
    .nullish()
    .describe(`${Engine.options.join(', ')} or a profile's name`),
  model: z.string().trim().nullish().describe('inherit, an alias such as opus, or a model id'),
  tier: label.nullish().describe('a word, such as builders'),
  domains: list.nullish().describe('a list of words'),
  skills: list.nullish().describe("a list of skills' names"),
  tools: toolList.nullish().describe("a list of tools' names"),
  disallowedtools: toolList.nullish().describe("a list of tools' names"),
  hooks: settings.nullish().describe('a set of hook events'),
  mcpservers: servers.nullish().describe('servers by name, each with its settings'),
  permissionmode: z
    .string()
    .trim()
    .regex(/^[a-z]+$/i)
    .nullish()
    .describe("one of Claude Code's permission modes"),
  generated: z.union([z.boolean(), z.stringbool()]).optional().describe('true or false'),
});
export type Fields = z.infer<typeof Fields>;

/** The keys of an agent file, given in lower case, in the forms that the rest of the roster uses. */
export function parseFields(given: Record<string, unknown>): Fields {
  const parsed = Fields.safeParse(given);
  if (parsed.success) return parsed.data;
  const wrong = Object.entries(Fields.shape).filter(([key]) => parsed.error.issues.some(({ path }) => path[0] === key));
  throw new Refusal(
    'invalid-role',
    wrong.map(([key, schema]) => `${key} is ${shown(given[key])}; expected ${schema.description}.`).join(' '),
  );
}

export function shown(value: unknown): string {
  if (value === undefined) return 'missing';
  if (value === null) return 'empty';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a set of keys';
  return headline(JSON.stringify(value), 60);
}
