import { basename } from 'node:path';
import { stringify } from 'yaml';
import * as z from 'zod';
import { Refusal } from '../protocol/refusal.ts';
import { Access, Engine, EngineName, ModelName, type Role } from '../protocol/role.ts';
import { headline } from '../protocol/text.ts';
import { faultIn, reasonOf } from '../system/files.ts';
import { hasFrontMatter, isNearMiss, parseLoosely } from '../system/front-matter.ts';
import { FileCache, isImported } from './folders.ts';
import { nameFrom, slug } from './names.ts';

const TOOLS = 'Read Write Edit MultiEdit NotebookEdit Bash Glob Grep WebFetch WebSearch'.split(' ');

const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];

const word = z.string().trim().toLowerCase();
const label = z.union([z.string(), z.number()]).transform((value) => String(value).trim());
const settings = z.record(z.string(), z.unknown());

const list = z
  .union([label, z.array(label)])
  .transform((value) => [value].flat().flatMap((item) => item.split(',')))
  .transform((items) => items.map((item) => item.trim()).filter(Boolean));

/** Tool names are separated by commas or spaces, except within a rule such as `Bash(git log, git diff)`. */
const toolList = z
  .union([z.string(), z.array(z.string())])
  .transform((value) => [value].flat().flatMap((item) => item.match(/[^\s,(]+(?:\([^)]{0,1000}\))?/g) ?? []))
  .transform((names) => names.map((name) => TOOLS.find((tool) => tool.toLowerCase() === name.toLowerCase()) ?? name))
  .refine((names) => !names.some((name) => name.startsWith('-')));

/** MCP servers given only by name are dropped. They are the operator's own, which every agent gets. */
const serverSet = z.record(z.string(), settings);
const servers = z
  .union([serverSet, z.string(), z.array(z.union([z.string(), serverSet]))])
  .transform((value) => [value].flat().flatMap((item) => (typeof item === 'string' ? [] : Object.entries(item))))
  .transform((entries) => Object.fromEntries(entries));

/** The keys of a role file. Unknown keys are ignored, as in Claude Code. */
const Fields = z.object({
  name: label.nullish().describe('a name'),
  description: z.string().trim().min(1).describe('text that says when to use the role'),
  access: word.pipe(Access).optional().describe('write, plan or read'),
  engine: word
    .pipe(EngineName)
    .nullish()
    .describe(`${Engine.options.join(', ')} or a profile's name`),
  model: z.string().trim().nullish().describe('inherit, an alias such as opus, or a model id'),
  // Claude Code ignores an effort that it does not know, so that must not make the role unusable.
  effort: word.pipe(z.enum(EFFORTS)).optional().catch(undefined),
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

/** Any of these tools gives a role write access. Bash does not: reviewers need it to run tests. */
const EDITING_TOOLS = /^(Write|Edit|MultiEdit|NotebookEdit)(\(|$)/;

/** Front matter keys that grant extra powers. `allowed-tools`, in a skill, allows tools without a prompt. */
const POWER_KEYS = ['hooks', 'mcpservers', 'permissionmode', 'allowed-tools'];

export type UsableFile = { path: string; role: Role; statesAccess: boolean; note: string | null };

export type RoleFile =
  | UsableFile
  /** A broken file, with the role names that it may have been meant to define. */
  | { path: string; fault: string; reason: string; names: string[] }
  | { path: string; skipped: string };

const cache = new FileCache<RoleFile>();

export function readRoleFiles(group: string, paths: string[], source: Role['source']): RoleFile[] {
  return cache.read(
    `${source} ${group}`,
    paths,
    (text, path) => parseRoleFile(text, path, source),
    (fault, path, reason) => ({ path, fault, reason, names: [stemOf(path)] }),
  );
}

export function parseRoleFile(text: string, path: string, source: Role['source']): RoleFile {
  if (basename(path) === 'SKILL.md') return { path, skipped: 'The file is a skill, not a role.' };
  if (!hasFrontMatter(text)) return { path, skipped: 'It has no front matter.' };
  try {
    return parseRole(text, path, source);
  } catch (error) {
    const declared = /^[ \t]*name[ \t]*:(.*)/im.exec(text)?.[1] ?? '';
    return { path, fault: faultIn(path, error), reason: reasonOf(error), names: [stemOf(path), slug(declared)] };
  }
}

/** The hooks, MCP servers and permissions in a role's or skill's front matter, as text for detecting changes. */
export function powerKeysIn(whole: string): string {
  const text = whole.replace(/\r\n?/g, '\n');
  if (!hasFrontMatter(text)) return '';
  try {
    const powers = Object.entries(parseLoosely(text).fields).filter(([key]) => POWER_KEYS.includes(key));
    return powers.length > 0 ? stringify(powers) : '';
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // We cannot parse this front matter but Claude Code might, so watch the whole text for changes.
    return POWER_KEYS.some((key) => text.toLowerCase().includes(key)) ? text : '';
  }
}

export function stemOf(path: string): string {
  return nameFrom(basename(path).replace(/(\.agent)?\.md$/i, ''));
}

/** True if a role file is for nexus-tui, not plain Claude Code. Files for nexus-tui are checked more strictly. */
export function isOurs(source: Role['source'], path: string): boolean {
  return source === 'built-in' || (source === 'project' && !isImported(path));
}

function parseRole(text: string, path: string, source: Role['source']): RoleFile {
  const { fields: given, body } = parseLoosely(text);
  const ours = isOurs(source, path);
  if (ours) refuseMisspelling(given);
  else if (!('name' in given || 'description' in given)) return { path, skipped: 'No name or description is set.' };
  const fields = parseFields(given);
  const generated = fields.generated ?? false;
  const powers = powersOf(fields);
  if (generated && Object.keys(powers).length > 0)
    throw new Refusal(
      'field-not-allowed',
      `A role that a model wrote cannot set ${Object.keys(powers).join(' or ')}. Remove that key.`,
    );
  const missing = ['name', 'access'].find((key) => !given[key]);
  if (missing && (generated || source === 'built-in'))
    throw new Refusal('field-missing', `${missing} is missing; a built-in or generated role must set it.`);
  const prompt = body.trim();
  if (!prompt) throw new Refusal('empty-prompt', 'The role has no prompt. Write one below the front matter.');

  const tools = fields.tools?.some((tool) => /^(\*|all)$/i.test(tool)) ? null : (fields.tools ?? null);
  const disallowedTools = fields.disallowedtools ?? [];
  const edits = (tools ?? ['Write', 'Edit']).some(
    (tool) => EDITING_TOOLS.test(tool) && !disallowedTools.includes(tool),
  );
  const { model, note } = modelOf(fields.model ?? '', ours);
  const role: Role = {
    name: nameFrom(fields.name ?? '', stemOf(path)),
    description: fields.description,
    access: fields.access ?? (edits ? 'write' : 'read'),
    tier: fields.tier || null,
    domains: fields.domains ?? [],
    engine: fields.engine ?? 'claude',
    model,
    ...(fields.effort && { effort: fields.effort }),
    prompt,
    skills: (fields.skills ?? []).map((skill) => nameFrom(skill)),
    tools,
    disallowedTools,
    powers,
    source,
    generated,
    path,
  };
  return { path, role, statesAccess: fields.access !== undefined, note };
}

/** Refuses a misspelt key. If `acess: read` were ignored, a reviewer would get write access. */
function refuseMisspelling(fields: Record<string, unknown>): void {
  for (const meant of ['access', 'model'].filter((key) => !(key in fields))) {
    const typed = Object.keys(fields).find((key) => isNearMiss(key, meant));
    if (typed) throw new Refusal('unknown-field', `${shown(typed)} is not a key; expected ${meant}.`);
  }
}

function powersOf({ hooks, mcpservers, permissionmode }: Fields): Role['powers'] {
  const powers = {
    ...(hooks && Object.keys(hooks).length > 0 && { hooks }),
    ...(mcpservers && Object.keys(mcpservers).length > 0 && { mcpServers: mcpservers }),
    ...(permissionmode && { permissionMode: permissionmode }),
  };
  // Copy through JSON, so that circular YAML fails here and not when the settings are written.
  return JSON.parse(JSON.stringify(powers));
}

/** Resolves a role's model. A display name, such as "Claude Sonnet 4.5", has spaces or a capital; an id does not. */
function modelOf(given: string, ours: boolean): { model: string | null; note: string | null } {
  if (/^(inherit|default|)$/i.test(given)) return { model: null, note: null };
  const isDisplayName = /^[A-Z][^[/:]*$|^[a-z][^ ]* /.test(given);
  const alias = /\b(opusplan|opus|sonnet|haiku)(?![a-z])/i.exec(given)?.[1]?.toLowerCase();
  if (isDisplayName && alias) return { model: alias, note: null };
  if (isDisplayName && !ours)
    return { model: null, note: `Claude Code has no model ${shown(given)}, so the role uses your default.` };
  const [issue] = ModelName.safeParse(given).error?.issues ?? [];
  if (issue) throw new Refusal('invalid-model', `model is ${shown(given)}; ${issue.message}.`);
  return { model: given, note: null };
}
