import type { Skill } from '../protocol/role.ts';
import { type Access, PROMPT_ROLE, type Role } from '../protocol/role.ts';
import { readText } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { briefRouting, routing } from './routing.ts';

export const STANDING: Record<Access, string> = { write: 'writer', plan: 'planner', read: 'reader' };

/** What is appended to Claude Code's own system prompt for one agent. Bound skills come in full. */
export function assemblePrompt(
  role: Role,
  agent: { name: string; parent: string | null },
  roles: Role[],
  skills: { bound: Skill[]; all: Skill[] },
): string {
  const reportsTo = agent.parent === null ? 'the operator' : `the agent \`${agent.parent}\``;
  return [
    readText(packagePath('agents/shared/protocol.md')).trim(),
    '# Your role',
    `You are the agent \`${agent.name}\`, a ${STANDING[role.access]} in the role \`${role.name}\`, and report to ${reportsTo}.`,
    role.prompt,
    ...(role.name === PROMPT_ROLE ? [`The built-in roles and skills are in ${packagePath('agents')}.`] : []),
    ...skills.bound.flatMap(inFull),
    ...(role.access === 'plan' ? [(agent.parent === null ? routing : briefRouting)(roles, skills.all)] : []),
  ].join('\n\n');
}

function inFull({ name, folder, source, text }: Skill): string[] {
  const files = source === 'built-in' ? '' : ` Its files are in ${folder}.`;
  return [`# The skill \`${name}\``, `Follow it in this task.${files}`, text];
}
