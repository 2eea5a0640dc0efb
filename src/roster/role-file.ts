import { basename } from 'node:path';
import { stringify } from 'yaml';
import { Refusal } from '../protocol/refusal.ts';
import { ModelName, type Role } from '../protocol/role.ts';
import { FileCache } from './file-cache.ts';
import { faultIn, isImported } from './folders.ts';
import { hasFrontMatter, isNearMiss, parseLoosely } from './loose-front-matter.ts';
import { nameFrom, slug } from './names.ts';
import { type Fields, parseFields, shown } from './role-fields.ts';

/** Bash is not among them: reviewers list it to run tests. */
const EDITING_TOOLS = /^(Write|Edit|MultiEdit|NotebookEdit)(\(|$)/;

/** The last is a skill's: it grants tools with no prompt. */
const POWER_KEYS = ['hooks', 'mcpservers', 'permissionmode', 'allowed-tools'];

export type UsableFile = { path: string; role: Role; statesAccess: boolean; note: string | null };

export type RoleFile =
  | UsableFile
  /** With the names of the roles that it may have been meant to define. */
  | { path: string; fault: string; names: string[] }
  | { path: string; skipped: string };

const cache = new FileCache<RoleFile>();

export function readRoleFiles(group: string, paths: string[], source: Role['source']): RoleFile[] {
  return cache.read(
    `${source} ${group}`,
    paths,
    (text, path) => parseRoleFile(text, path, source),
    (fault, path) => ({ path, fault, names: [stemOf(path)] }),
  );
}

/** Reads one role in Claude Code's agent format. */
export function parseRoleFile(text: string, path: string, source: Role['source']): RoleFile {
  if (basename(path) === 'SKILL.md') return { path, skipped: 'It is a skill, not a role.' };
  if (!hasFrontMatter(text)) return { path, skipped: 'It has no front matter.' };
  try {
    return parseRole(text, path, source);
  } catch (error) {
    const declared = /^[ \t]*name[ \t]*:(.*)/im.exec(text)?.[1] ?? '';
    return { path, fault: faultIn(path, error), names: [stemOf(path), slug(declared)] };
  }
}

/** What a role's or skill's front matter sets of hooks, servers and permissions, as text to compare. Empty for none. */
export function powerKeysIn(whole: string): string {
  const text = whole.replace(/\r\n?/g, '\n');
  if (!hasFrontMatter(text)) return '';
  try {
    const powers = Object.entries(parseLoosely(text).fields).filter(([key]) => POWER_KEYS.includes(key));
    return powers.length > 0 ? stringify(powers) : '';
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Another reader may make sense of it.
    return POWER_KEYS.some((key) => text.toLowerCase().includes(key)) ? text : '';
  }
}

export function stemOf(path: string): string {
  return nameFrom(basename(path).replace(/(\.agent)?\.md$/i, ''));
}

/** Whether a file was written for this product, and so is held to its keys, or for Claude Code alone. */
export function isOurs(source: Role['source'], path: string): boolean {
  return source === 'built-in' || (source === 'project' && !isImported(path));
}

function parseRole(text: string, path: string, source: Role['source']): RoleFile {
  const { fields: given, body } = parseLoosely(text);
  const ours = isOurs(source, path);
  if (ours) refuseMisspelling(given);
  else if (!('name' in given || 'description' in given)) return { path, skipped: 'It has no name or description.' };
  const fields = parseFields(given);
  const generated = fields.generated ?? false;
  const powers = powersOf(fields);
  if (generated && Object.keys(powers).length > 0)
    throw new Refusal(
      'field-not-allowed',
      `A role that a model wrote cannot set ${Object.keys(powers).join(' or ')}. Remove that.`,
    );
  const missing = ['name', 'access'].find((key) => !given[key]);
  if (missing && (generated || source === 'built-in'))
    throw new Refusal('field-missing', `${missing} is missing; a built-in or generated role must give it.`);
  const prompt = body.trim();
  if (!prompt) throw new Refusal('empty-prompt', 'It has no prompt. Write one below the front matter.');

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

/** Ignored like any unknown key, `acess: read` would make a writer of a reviewer. */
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
  // YAML can refer to itself, which fails here and not later, when the settings are written.
  return JSON.parse(JSON.stringify(powers));
}

/** A display name, such as "Claude Sonnet 4.5", is told from an id by its spaces or its capital. */
function modelOf(given: string, ours: boolean): { model: string | null; note: string | null } {
  if (/^(inherit|default|)$/i.test(given)) return { model: null, note: null };
  const isDisplayName = /^[A-Z][^[/:]*$|^[a-z][^ ]* /.test(given);
  const alias = /\b(opusplan|opus|sonnet|haiku)(?![a-z])/i.exec(given)?.[1]?.toLowerCase();
  if (isDisplayName && alias) return { model: alias, note: null };
  if (isDisplayName && !ours)
    return { model: null, note: `Its model ${shown(given)} is not one of Claude Code's, so it uses your default.` };
  const [issue] = ModelName.safeParse(given).error?.issues ?? [];
  if (issue) throw new Refusal('invalid-model', `model is ${shown(given)}; ${issue.message}.`);
  return { model: given, note: null };
}
