import { basename } from 'node:path';
import { distance } from 'fastest-levenshtein';
import type { Skill } from '../protocol/role.ts';
import { type Access, EngineName, ModelName, type Role } from '../protocol/role.ts';
import { byteLength, count, headline } from '../protocol/text.ts';
import type { BrokenFile } from './folders.ts';
import { assemblePrompt, STANDING } from './prompt.ts';
import { isOurs } from './role-file.ts';
import { builtInNames } from './roles.ts';

export type Roster = {
  roles: Role[];
  skills: Skill[];
  faults: string[];
  /** The entries of `faults` that concern a single file, each with its path. */
  broken: BrokenFile[];
  syscalls: { name: string; access: Access[] }[];
  disabled?: string[];
};

export type Breach = { role: string; contract: string; problem: string };

type Contract = (role: Role, roster: Roster, known: Known) => string[];

/** The minimum length of a role's prompt. Agents do worse with a shorter prompt than with none. */
const MIN_LINES = 25;

/** A role's prompt may use 4.4 KB. Shared instructions, tools and memory take the rest of an agent's 16 KB. */
const MAX_PROMPT_BYTES = 4505;

const TIERS = ['builders', 'guardians', 'strategists', 'intelligence', 'meta', 'governance', 'cto', 'verification'];
const CLOSING = ['MEMORY HANDOFF', 'EVOLUTION SIGNAL', 'CROSS-AGENT FLAG', 'DISPATCH RECOMMENDATION'];

/** Patterns of unfinished text. TODO counts only as a label or alone on a line, since a prompt may discuss TODOs. */
const PLACEHOLDERS = [
  /\{\{[^}]{0,300}\}\}/,
  /\b(?:TODO|TBD|FIXME):|^[-#*\d. ]{0,10}(?:TODO|TBD|FIXME)\.?$/m,
  /[<[](?:your|insert|describe|placeholder|fill in)\b[^>\]\n]{0,100}[>\]](?!\()|lorem ipsum/i,
];

/** The checks that built-in and generated roles must pass. */
const CONTRACTS: Record<string, Contract> = {
  fields: ({ tier }) =>
    unless(TIERS.includes(tier ?? ''), `tier is ${tier ?? 'missing'}; expected one of ${TIERS.join(', ')}.`),
  name: ({ name, path }) =>
    unless(path === null || basename(path) === `${name}.md`, `The role's file must be named ${name}.md.`),
  engine: ({ engine }) =>
    unless(EngineName.safeParse(engine).success, `${engine} cannot be the name of an engine or a profile.`),
  model: ({ model }) => unless(ModelName.nullable().safeParse(model).success, `${model} is not a model's name.`),
  description: ({ description }) =>
    unless(saysWhenToUse(description), 'The description does not say when to use the role. Add "Use it when …".'),
  substance,
  mentions: (role, roster, known) => [
    ...references(role, roster, known),
    ...mentionProblems(`${role.description}\n\n${role.prompt}`, role.access, known),
  ],
  placeholder,
  routing,
  size: ({ prompt }) =>
    unless(
      byteLength(prompt) <= MAX_PROMPT_BYTES,
      `The prompt has ${byteLength(prompt)} bytes; the limit is ${MAX_PROMPT_BYTES}.`,
    ),
  closing,
};

/** The checks for roles that the user wrote. They catch only obvious mistakes, and set no length limits. */
const OWN_CONTRACTS: Record<string, Contract> = { mentions: references, placeholder, closing };

/** Lists every problem with the roster. A role file written for plain Claude Code only has to load. */
export function checkContracts(roster: Roster): Breach[] {
  const known = knownIn(roster);
  return [
    ...roster.faults.map((problem) => ({
      role: nameOfFile(roster.broken.find(({ fault }) => fault === problem)?.path),
      contract: 'loads',
      problem,
    })),
    ...roster.roles.flatMap((role) => breachesOf(role, roster, known)),
    ...roster.skills
      .filter(({ source }) => source === 'built-in')
      .flatMap(({ name, text }) =>
        mentionProblems(text, null, known).map((problem) => ({ role: `skill ${name}`, contract: 'mentions', problem })),
      ),
  ];
}

export function checkNewRole(role: Role, roster: Roster): Breach[] {
  const joined = { ...roster, roles: [...roster.roles.filter(({ name }) => name !== role.name), role] };
  return breachesOf(role, joined, knownIn(joined));
}

export function saysWhenToUse(description: string): boolean {
  return /\b(use[ds]?|dispatch|consult)\b[^.]{0,80}\b(when|whenever|for|to|before|after|if|on|once|at|as)\b/i.test(
    description,
  );
}

function breachesOf(role: Role, roster: Roster, known: Known): Breach[] {
  if (role.source === 'specialist') return [];
  const own = isOurs(role.source, role.path ?? '') ? OWN_CONTRACTS : {};
  return Object.entries(role.source === 'built-in' || role.generated ? CONTRACTS : own).flatMap(([contract, check]) =>
    [...new Set(check(role, roster, known))].map((problem) => ({ role: role.name, contract, problem })),
  );
}

function knownIn({ roles, skills, syscalls, disabled = [] }: Roster): Known {
  return {
    roles: new Map([
      ...[...builtInNames(), ...disabled].map((name) => [name, null] as const),
      ...roles.map(({ name, access }) => [name, access] as const),
    ]),
    skills: new Set(skills.map(({ name }) => name)),
    // No role file may mention the `write-up` tool. Only one-off specialists may call it.
    syscalls: new Map([...syscalls.map(({ name, access }) => [name, access] as const), ['write-up', []]]),
  };
}

function substance({ prompt }: Role): string[] {
  const lines = new Set(prompt.split('\n').flatMap((line) => line.trim() || [])).size;
  return unless(
    lines >= MIN_LINES,
    `The prompt is too short: ${count(lines, 'line')}, not counting blank or repeated ones; expected at least ${MIN_LINES}.`,
  );
}

function references({ prompt, skills, access }: Role, _: Roster, known: Known): string[] {
  return [...skillProblems(skills, known), ...toolProblems(prompt, access, known)];
}

function placeholder({ description, domains, prompt }: Role): string[] {
  const prose = [description, ...domains, prompt].join('\n').replace(/^```.*?^```|`[^`]*`/gms, 'code');
  const found = PLACEHOLDERS.map((pattern) => pattern.exec(prose)?.[0]).find(Boolean);
  return found ? [`A placeholder is left: ${headline(found, 60)}`] : [];
}

function routing(role: Role, { roles }: Roster): string[] {
  if (role.domains.length === 0) return ['The role has no domains, so no planner would route work to it.'];
  const route = ({ access, domains }: Role): string => [access, ...domains.toSorted()].join().toLowerCase();
  const rivals = roles.filter(({ source }) => role.source !== 'built-in' || source === 'built-in');
  const twin = rivals.find((other) => other.name !== role.name && route(other) === route(role));
  return twin ? [`The role has the same access and domains as ${twin.name}, so a planner cannot tell them apart.`] : [];
}

function closing(role: Role): string[] {
  const prompt = assemblePrompt(role, { parent: null }, [], { bound: [], all: [] });
  return CLOSING.flatMap((heading) => {
    const times = prompt.match(new RegExp(`^#+ ${heading}\\b`, 'gm'))?.length ?? 0;
    return unless(
      times === 1,
      `The full prompt has ${heading} ${times} times. Remove that heading from the role: the shared instructions add it.`,
    );
  });
}

function nameOfFile(path = ''): string {
  return /([^/]+(?:\/SKILL)?)\.md$/i.exec(path)?.[1] ?? 'roster';
}

function unless(holds: boolean, problem: string): string[] {
  return holds ? [] : [problem];
}

export type Known = {
  /** Null for a role that exists but is not on the roster, such as a disabled one. */
  roles: Map<string, Access | null>;
  skills: Set<string>;
  syscalls: Map<string, Access[]>;
};

/**
 * Suffixes that mark a word as the name of a role. `-agent` is left out because of `user-agent`, so
 * typos in names that end in `-agent` are found by edit distance instead.
 */
const ROLE_SHAPED =
  /-(engineer|expert|architect|reviewer|planner|sentinel|specialist|consultant|auditor|scout|sre|qa)$/;

/** Finds `mcp__nexus__*` tools that do not exist or that `access` forbids. If `access` is null, all are allowed. */
function toolProblems(text: string, access: Access | null, known: Known): string[] {
  return captured(text, /mcp__nexus__([a-z][\w-]*)/g).flatMap((name) => syscallProblems(name, access, known));
}

function mentionProblems(text: string, access: Access | null, known: Known): string[] {
  const prose = text.replace(/^```.*?^```/gms, '');
  const words = captured(prose, /`([^`]+)`/g).filter((word) => /^[a-z][a-z0-9-]*$/.test(word));
  const called = (kind: string): string[] => [
    ...captured(prose, new RegExp(`\\b${kind}\\s+\`([\\w-]+)\``, 'gi')),
    ...captured(prose, new RegExp(`\\bthe\\s+\`([\\w-]+)\`\\s+${kind}\\b`, 'gi')),
  ];
  const others = words.filter((word) => !known.skills.has(word) && !known.syscalls.has(word));
  const roles = [...called('role'), ...others.filter((word) => isRoleShaped(word, known))];
  const syscalls = [...called('syscall'), ...words.filter((word) => known.syscalls.has(word))];
  return [
    ...roles.filter((name) => !known.roles.has(name)).map((name) => `The text names an unknown role ${name}.`),
    ...skillProblems(called('skill'), known),
    ...syscalls.flatMap((name) => syscallProblems(name, access, known)),
    ...dispatchProblems(prose, access, known),
  ];
}

function skillProblems(names: string[], known: Known): string[] {
  return names
    .filter((name) => !known.skills.has(name))
    .map((name) => `The text names the skill ${name}, which does not exist.`);
}

function syscallProblems(name: string, access: Access | null, known: Known): string[] {
  const allowed = known.syscalls.get(name);
  if (!allowed) return [`The text names the tool ${name}, which does not exist.`];
  if (access === null || allowed.includes(access)) return [];
  return [`The role names the tool ${name}, which a ${STANDING[access]} in this role may not call.`];
}

/** Finds instructions to start an agent that is not read-only, which only a planner may do. */
function dispatchProblems(prose: string, access: Access | null, known: Known): string[] {
  if (access === null || access === 'plan') return [];
  return captured(prose, /(?<!(?:not|never|to)\s`?)\bdispatch`?\s+(?:(?:an?|the|role)\s+)*`([\w-]+)`/gi)
    .filter((name) => (known.roles.get(name) ?? 'read') !== 'read')
    .map((name) => `The role says to dispatch ${name}, but a ${STANDING[access]} dispatches only readers.`);
}

function isRoleShaped(word: string, known: Known): boolean {
  if (!word.includes('-')) return false;
  return ROLE_SHAPED.test(word) || [...known.roles.keys()].some((name) => distance(word, name) === 1);
}

function captured(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].flatMap((match) => match[1] ?? []);
}
