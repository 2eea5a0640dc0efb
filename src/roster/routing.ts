import type { Skill } from '../protocol/role.ts';
import { Access, type Role } from '../protocol/role.ts';
import { byteLength, headline } from '../protocol/text.ts';

/** With the headings these come to 6 KB, which a boss's 24 KB leaves after its role, tools and memory. */
const ROLES_BYTES = 5100;
const OVERFLOW_BYTES = 400;
const SKILLS_BYTES = 300;

/** Descriptions shrink until the roles fit. Below the last length they would say nothing, so roles overflow instead. */
const DESCRIPTION_LENGTHS = [300, 200, 150, 120, 105, 90, 80, 70, 60, 50];
const DOMAINS_LENGTH = 80;

const NEAREST_FIRST: Role['source'][] = ['built-in', 'project', 'specialist', 'claude-project', 'claude-user'];

/** What a boss chooses from: each role with its domains, and the skills. Its size is bounded, whatever exists. */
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
    'Each has its access, its domains, and when to use it. `capabilities` describes every role and skill.',
    lines.join('\n'),
    ...(overflow.length > 0 ? [`More roles: ${named(overflow, OVERFLOW_BYTES)}.`] : []),
    ...(skills.length > 0 ? [`Skills: ${named(nearestFirst(skills), SKILLS_BYTES)}.`] : []),
  ].join('\n\n');
}

/** For a planner beneath a boss, which has a worker's 16 KB. */
export function briefRouting(roles: Role[], skills: Skill[]): string {
  const withAccess = (access: Access): string =>
    `- ${access}: ${named(
      nearestFirst(roles).filter((role) => role.access === access),
      OVERFLOW_BYTES,
    )}.`;
  return [
    '# Roles that you can dispatch',
    'These are their names, by access. Before you choose, call `capabilities`, which says what each is for.',
    Access.options.map(withAccess).join('\n'),
    `Skills: ${named(nearestFirst(skills), SKILLS_BYTES)}.`,
  ].join('\n\n');
}

/** Within a source, a role with domains was written to be routed to, so an imported collection cannot crowd it out. */
function nearestFirst<Item extends Role | Skill>(items: Item[]): Item[] {
  const rank = (item: Item): number =>
    NEAREST_FIRST.indexOf(item.source) * 2 + Number('domains' in item && item.domains.length === 0);
  return items.toSorted((a, b) => rank(a) - rank(b));
}

function listed({ name, access, domains, description }: Role, length: number): string {
  const subjects = domains.length > 0 ? ` [${headline(domains.join(', '), DOMAINS_LENGTH)}]` : '';
  // The domains give the subject, so where room is short the sentence that says when to use the role matters more.
  const when = subjects && description.length > length ? /\.\s+Use (?:it )?(.*)/s.exec(description)?.[1] : null;
  const summary = headline(when ?? description, length).replace(/[,;:.]? \S{0,20}…$/, '…');
  return `- ${name} (${access})${subjects} ${summary}`;
}

function named(items: { name: string }[], bytes: number): string {
  const names = fitting(items, ({ name }) => name, bytes);
  const rest = items.length - names.length;
  return `${names.join(', ')}${rest > 0 ? `, and ${rest} more in \`capabilities\`` : ''}`;
}

/** As many from the start as fit, with two bytes to join each. */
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
