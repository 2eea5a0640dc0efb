import { distance } from 'fastest-levenshtein';
import type { Access } from '../protocol/role.ts';
import { STANDING } from './prompt.ts';

export type Known = {
  /** Null for a role that exists but is not on the roster, such as a disabled one. */
  roles: Map<string, Access | null>;
  skills: Set<string>;
  syscalls: Map<string, Access[]>;
};

/** Not `-agent`, which would take in `user-agent`. A slip in such a name is caught by its nearness to the real one. */
const ROLE_SHAPED =
  /-(engineer|expert|architect|reviewer|planner|sentinel|specialist|consultant|auditor|scout|sre|qa)$/;

/** What is wrong with the syscalls that a text names in full, as `mcp__nexus__x`. Null access allows any. */
export function toolProblems(text: string, access: Access | null, known: Known): string[] {
  return captured(text, /mcp__nexus__([a-z][\w-]*)/g).flatMap((name) => syscallProblems(name, access, known));
}

/** What is wrong with the roles, skills and syscalls that a text names in backticks. */
export function mentionProblems(text: string, access: Access | null, known: Known): string[] {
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
    ...roles.filter((name) => !known.roles.has(name)).map((name) => `It names the role ${name}, which does not exist.`),
    ...skillProblems(called('skill'), known),
    ...syscalls.flatMap((name) => syscallProblems(name, access, known)),
    ...dispatchProblems(prose, access, known),
  ];
}

export function skillProblems(names: string[], known: Known): string[] {
  return names
    .filter((name) => !known.skills.has(name))
    .map((name) => `It names the skill ${name}, which does not exist.`);
}

function syscallProblems(name: string, access: Access | null, known: Known): string[] {
  const allowed = known.syscalls.get(name);
  if (!allowed) return [`It names the syscall ${name}, which does not exist.`];
  if (access === null || allowed.includes(access)) return [];
  return [`It names the syscall ${name}, which a ${STANDING[access]} in this role may not call.`];
}

/** Anyone may name a writer, to recommend it. Only a planner may be told to dispatch one. */
function dispatchProblems(prose: string, access: Access | null, known: Known): string[] {
  if (access === null || access === 'plan') return [];
  return captured(prose, /(?<!(?:not|never|to)\s`?)\bdispatch`?\s+(?:(?:an?|the|role)\s+)*`([\w-]+)`/gi)
    .filter((name) => (known.roles.get(name) ?? 'read') !== 'read')
    .map((name) => `It says to dispatch ${name}, but a ${STANDING[access]} dispatches only readers.`);
}

function isRoleShaped(word: string, known: Known): boolean {
  if (!word.includes('-')) return false;
  return ROLE_SHAPED.test(word) || [...known.roles.keys()].some((name) => distance(word, name) === 1);
}

function captured(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].flatMap((match) => match[1] ?? []);
}
