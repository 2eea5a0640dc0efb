import type { Skill } from '../protocol/role.ts';
import { Access, PROMPT_ROLE, type Role } from '../protocol/role.ts';
import { byteLength, headline } from '../protocol/text.ts';
import { readText } from '../system/files.ts';
import { packagePath } from '../system/package.ts';

export const STANDING: Record<Access, string> = { write: 'writer', plan: 'planner', read: 'reader' };

export function assemblePrompt(
  role: Role,
  agent: { parent: string | null },
  roles: Role[],
  skills: { bound: Skill[]; all: Skill[] },
): string {
  return [
    readText(packagePath('agents/shared/protocol.md')).trim(),
    '# Your role',
    `You are a ${STANDING[role.access]} in the role \`${role.name}\`.`,
    role.prompt,
    ...(role.name === PROMPT_ROLE ? [`The built-in roles and skills are in ${packagePath('agents')}.`] : []),
    ...skills.bound.flatMap(inFull),
    ...(role.access === 'plan' ? [(agent.parent === null ? routing : briefRouting)(roles, skills.all)] : []),
  ].join('\n\n');
}

/** This is kept apart from the role's prompt, so that the agents in one role share a cached prompt. */
export function identityOf({ name, parent }: { name: string; parent: string | null }, isReviewer: boolean): string {
  const above = isReviewer ? 'the supervisor' : parent === null ? 'the operator' : `the agent \`${parent}\``;
  return `[NEXUS] You are the agent \`${name}\`, and report to ${above}.`;
}

function inFull({ name, folder, source, text }: Skill): string[] {
  const files = source === 'built-in' ? '' : ` Its files are in ${folder}.`;
  return [`# The skill \`${name}\``, `Follow it in this task.${files}`, text];
}

/**
 * Size limits for the role and skill lists, 6 KB in all with headings. That is what remains of a
 * top-level planner's 24 KB prompt after its role, tools and memory.
 */
const ROLES_BYTES = 5100;
const OVERFLOW_BYTES = 400;
const SKILLS_BYTES = 300;

/** Description lengths to try in turn until the role list fits its limit. Roles that never fit get only a name. */
const DESCRIPTION_LENGTHS = [300, 200, 150, 120, 105, 90, 80, 70, 60, 50];
const DOMAINS_LENGTH = 80;

const NEAREST_FIRST: Role['source'][] = ['built-in', 'project', 'specialist', 'claude-project', 'claude-user'];

export function routing(roles: Role[], skills: Skill[]): string {
  const ranked = nearestFirst(roles);
  let lines: string[] = [];
  for (const length of DESCRIPTION_LENGTHS) {
    lines = fitting(ranked, (role) => listed(role, length), ROLES_BYTES);
    if (lines.length === ranked.length) break;
  }
  const overflow = ranked.slice(lines.length);
  return [
    '# Roles that you can dispatch',
    'Each role is listed with its access, domains and use. `capabilities` describes every role and skill.',
    lines.join('\n'),
    ...(overflow.length > 0 ? [`More roles: ${named(overflow, OVERFLOW_BYTES)}.`] : []),
    ...(skills.length > 0 ? [`Skills: ${named(nearestFirst(skills), SKILLS_BYTES)}.`] : []),
  ].join('\n\n');
}

/** A shorter list of roles, for a planner that has a parent. Its prompt is limited to 16 KB. */
function briefRouting(roles: Role[], skills: Skill[]): string {
  const ranked = nearestFirst(roles);
  const having = (access: Access): Role[] => ranked.filter((role) => role.access === access);
  return [
    '# Roles that you can dispatch',
    'Roles are grouped by access. Before you choose, call `capabilities` to learn what each role is for.',
    Access.options.map((access) => `- ${access}: ${named(having(access), OVERFLOW_BYTES)}.`).join('\n'),
    `Skills: ${named(nearestFirst(skills), SKILLS_BYTES)}.`,
  ].join('\n\n');
}

/** Sorts by source, then puts roles with domains first, so that a shortened list drops bulk-imported roles first. */
function nearestFirst<Item extends Role | Skill>(items: Item[]): Item[] {
  const rank = (item: Item): number =>
    NEAREST_FIRST.indexOf(item.source) * 2 + Number('domains' in item && item.domains.length === 0);
  return items.toSorted((a, b) => rank(a) - rank(b));
}

function listed({ name, access, domains, description }: Role, length: number): string {
  const subjects = domains.length > 0 ? ` [${headline(domains.join(', '), DOMAINS_LENGTH)}]` : '';
  // When space is short, keep the "Use it when" sentence, since the role's domains already give its subject.
  const when = subjects && description.length > length ? /\.\s+Use (?:it )?(.*)/s.exec(description)?.[1] : null;
  const summary = headline(when ?? description, length).replace(/[,;:.]? \S{0,20}…$/, '…');
  return `- ${name} (${access})${subjects} ${summary}`;
}

function named(items: { name: string }[], bytes: number): string {
  const names = fitting(items, ({ name }) => name, bytes);
  const rest = items.length - names.length;
  return `${names.join(', ')}${rest > 0 ? `, and ${rest} more in \`capabilities\`` : ''}`;
}

/** The leading items that fit in `bytes`, allowing two bytes for each separator. */
function fitting<Item>(items: Item[], show: (item: Item) => string, bytes: number): string[] {
  const texts: string[] = [];
  let left = bytes;
  for (const item of items) {
    const text = show(item);
    left -= byteLength(text) + 2;
    if (left < 0) break;
    texts.push(text);
  }
  return texts;
}
