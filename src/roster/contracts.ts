import { basename } from 'node:path';
import type { Skill } from '../protocol/role.ts';
import { type Access, EngineName, ModelName, type Role } from '../protocol/role.ts';
import { byteLength, count, headline } from '../protocol/text.ts';
import { type Known, mentionProblems, skillProblems, toolProblems } from './mentions.ts';
import { assemblePrompt } from './prompt.ts';
import { isOurs } from './role-file.ts';
import { builtInNames } from './roles.ts';

export type Roster = {
  roles: Role[];
  skills: Skill[];
  faults: string[];
  syscalls: { name: string; access: Access[] }[];
  disabled?: string[];
};

export type Breach = { role: string; contract: string; problem: string };

type Contract = (role: Role, roster: Roster, known: Known) => string[];

/** A thinner prompt does worse than none. */
const MIN_LINES = 25;

/** 4.4 KB: what a worker's 16 KB leaves after the protocol, the tool definitions and memory. */
const MAX_PROMPT_BYTES = 4505;

const TIERS = ['builders', 'guardians', 'strategists', 'intelligence', 'meta', 'governance', 'cto', 'verification'];
const CLOSING = ['MEMORY HANDOFF', 'EVOLUTION SIGNAL', 'CROSS-AGENT FLAG', 'DISPATCH RECOMMENDATION'];

/** A prompt may tell its agent to hunt for a TODO, so the word counts only as a label or alone on its line. */
const PLACEHOLDERS = [
  /\{\{[^}]{0,300}\}\}/,
  /\b(?:TODO|TBD|FIXME):|^[-#*\d. ]{0,10}(?:TODO|TBD|FIXME)\.?$/m,
  /[<[](?:your|insert|describe|placeholder|fill in)\b[^>\]\n]{0,100}[>\]](?!\()|lorem ipsum/i,
];

/** For built-in and generated roles. */
const CONTRACTS: Record<string, Contract> = {
  fields: ({ tier }) =>
    unless(TIERS.includes(tier ?? ''), `tier is ${tier ?? 'missing'}; expected one of ${TIERS.join(', ')}.`),
  name: ({ name, path }) =>
    unless(path === null || basename(path) === `${name}.md`, `Its file must be named ${name}.md.`),
  engine: ({ engine }) =>
    unless(EngineName.safeParse(engine).success, `${engine} cannot be the name of an engine or a profile.`),
  model: ({ model }) => unless(ModelName.nullable().safeParse(model).success, `${model} is not a model's name.`),
  description: ({ description }) =>
    unless(saysWhenToUse(description), 'Its description does not say when to use it. Add "Use it when …".'),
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
      `Its prompt has ${byteLength(prompt)} bytes; the limit is ${MAX_PROMPT_BYTES}.`,
    ),
  closing,
};

/** A person's own role may be as short or long as they like. These catch only what cannot have been meant. */
const OWN_CONTRACTS: Record<string, Contract> = { mentions: references, placeholder, closing };

/** Everything that is wrong with the roster. A file written for Claude Code alone need only load. */
export function checkContracts(roster: Roster): Breach[] {
  const known = knownIn(roster);
  return [
    ...roster.faults.map((problem) => ({ role: fileIn(problem), contract: 'loads', problem })),
    ...roster.roles.flatMap((role) => breachesOf(role, roster, known)),
    ...roster.skills
      .filter(({ source }) => source === 'built-in')
      .flatMap(({ name, text }) =>
        mentionProblems(text, null, known).map((problem) => ({ role: `skill ${name}`, contract: 'mentions', problem })),
      ),
  ];
}

/** What a role would break if it joined the roster. */
export function checkNewcomer(role: Role, roster: Roster): Breach[] {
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
    // Only a specialist writes itself up, and no role with a file is one.
    syscalls: new Map([...syscalls.map(({ name, access }) => [name, access] as const), ['write-up', []]]),
  };
}

function substance({ prompt }: Role): string[] {
  const lines = new Set(prompt.split('\n').flatMap((line) => line.trim() || [])).size;
  return unless(
    lines >= MIN_LINES,
    `Its prompt is thin: ${count(lines, 'line')}, blank and repeated ones aside; expected at least ${MIN_LINES}.`,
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
  if (role.domains.length === 0) return ['It has no domains, so no planner would route work to it.'];
  const route = ({ access, domains }: Role): string => [access, ...domains.toSorted()].join().toLowerCase();
  const rivals = roles.filter(({ source }) => role.source !== 'built-in' || source === 'built-in');
  const twin = rivals.find((other) => other.name !== role.name && route(other) === route(role));
  return twin ? [`It has the access and domains of ${twin.name}, so a planner cannot tell them apart.`] : [];
}

function closing(role: Role): string[] {
  const prompt = assemblePrompt(role, { name: 'agent', parent: null }, [], { bound: [], all: [] });
  return CLOSING.flatMap((heading) => {
    const times = prompt.match(new RegExp(`^#+ ${heading}\\b`, 'gm'))?.length ?? 0;
    return unless(times === 1, `Its assembled prompt has ${heading} ${times} times; only the protocol may give it.`);
  });
}

function fileIn(fault: string): string {
  return /([^/]+(?:\/SKILL)?)\.md\b/i.exec(fault)?.[1] ?? 'roster';
}

function unless(holds: boolean, problem: string): string[] {
  return holds ? [] : [problem];
}
