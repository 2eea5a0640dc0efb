import { stringify } from 'yaml';
import type { Access, Role } from '../protocol/role.ts';
import { headline, plain } from '../protocol/text.ts';
import { readText } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { checkNewRole, type Roster, saysWhenToUse } from './contracts.ts';
import { ownFolder } from './folders.ts';
import { requireRoleName, slug } from './names.ts';
import { parseRoleFile } from './role-file.ts';
import { builtInNames } from './roles.ts';

/** The length limit for a one-off specialist's description. More detail belongs in its task. */
const DESCRIPTION_LENGTH = 600;

/** The role list in a planner's prompt has room for about this many domains per role. */
const MAX_DOMAINS = 6;

const TIER: Record<Access, string> = { write: 'builders', plan: 'strategists', read: 'guardians' };

/** Builds a one-off role, with no file, from the description given when its task was created. */
export function specialistRole(fields: { name: string; description: string; access: Access }): Role {
  requireRoleName(fields.name);
  const description = headline(fields.description, DESCRIPTION_LENGTH);
  return {
    name: fields.name,
    description,
    access: fields.access,
    tier: TIER[fields.access],
    domains: [],
    engine: 'claude',
    model: null,
    prompt: `Your speciality: ${description}\n\n${readText(packagePath('agents/shared/specialist.md')).trim()}`,
    skills: [],
    tools: null,
    disallowedTools: [],
    powers: {},
    source: 'specialist',
    generated: true,
    path: null,
  };
}

/** Builds a file that would make a one-off specialist a permanent role, or says why no such file can be built. */
export function writeUp(
  { name, description, access }: Role,
  written: { prompt: string; domains: string[] } | null,
  roster: Roster,
): { text: string } | { refusal: string } {
  const refused = (cause: string): { refusal: string } => ({ refusal: `${name} is not offered as a role. ${cause}` });
  if (!written) return refused('It did not call write-up.');
  const others = roster.roles.filter(({ source }) => source !== 'specialist').map((role) => role.name);
  if ([...others, ...builtInNames(), ...(roster.disabled ?? [])].includes(name))
    return refused('A role of that name exists.');

  const made = generatedFile({ name, description, access, ...written }, roster);
  return 'breaches' in made ? refused(made.breaches) : { text: made.text };
}

/** Builds a role file, or returns its errors. The model's text cannot add front matter keys. */
export function generatedFile(
  { name, description, access, ...written }: Pick<Role, 'name' | 'description' | 'access' | 'prompt' | 'domains'>,
  roster: Roster,
): { text: string; prompt: string } | { breaches: string } {
  const domains = [...new Set(written.domains.map(slug).filter(Boolean))].slice(0, MAX_DOMAINS);
  // Add a "Use it for" sentence if one is missing. A specialist cannot edit its description.
  const when = `${description.replace(/[.!?…]?$/, (stop) => stop || '.')} Use it for ${domains.join(', ')}.`;
  const fields = {
    name,
    description: saysWhenToUse(description) ? description : when,
    access,
    tier: TIER[access],
    domains,
    generated: true,
  };
  const prompt = plain(written.prompt)
    .trim()
    .replace(/^---\n[\w-]+:.*?\n---\n/s, '')
    .trim();
  const text = `---\n${stringify(fields, { lineWidth: 0 })}---\n\n${prompt}\n`;

  const file = parseRoleFile(text, `${ownFolder('')}/${name}.md`, 'project');
  if (!('role' in file)) return { breaches: 'fault' in file ? file.fault : file.skipped };
  const breaches = checkNewRole(file.role, roster);
  return breaches.length > 0 ? { breaches: breaches.map(({ problem }) => problem).join(' ') } : { text, prompt };
}
