import type { Access, Role } from '../protocol/role.ts';
import { headline } from '../protocol/text.ts';
import { readText } from '../system/files.ts';
import { packagePath } from '../system/package.ts';

/** Enough to choose a role by. Some descriptions run to pages of examples, which every boss would pay for. */
const DESCRIPTION_LENGTH = 300;

const STANDING: Record<Access, string> = {
  write: 'You are a writer: you edit your own worktree, and may dispatch readers.',
  plan: 'You are a planner: you edit nothing, and may dispatch any role.',
  read: 'You are a reader: you edit nothing, and may dispatch other readers.',
};

/** What is appended to Claude Code's own system prompt for one agent. */
export function assemblePrompt(role: Role, agent: { name: string; parent: string | null }, roles: Role[]): string {
  const reportsTo = agent.parent === null ? 'the operator' : `the agent \`${agent.parent}\``;
  return [
    readText(packagePath('agents/shared/protocol.md')).trim(),
    '# You',
    `You are the agent \`${agent.name}\`, in the role \`${role.name}\`, and report to ${reportsTo}. ${STANDING[role.access]}`,
    '# Your role',
    role.prompt,
    ...(role.access === 'plan' ? ['# Roles that you can dispatch', roles.map(listed).join('\n')] : []),
  ].join('\n\n');
}

function listed({ name, access, description }: Role): string {
  return `- \`${name}\` (${access}): ${headline(description, DESCRIPTION_LENGTH)}`;
}
