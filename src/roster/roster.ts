import { commandList } from '../protocol/commands.ts';
import { Access, type RoleOverrides } from '../protocol/role.ts';
import type { Environment } from '../system/project.ts';
import type { Roster } from './contracts.ts';
import { loadRoles } from './roles.ts';
import { loadSkills } from './skills.ts';

/** All that the contracts judge: a project's roles and skills, and the syscalls that each access may call. */
export function loadRoster(projectRoot: string, env: Environment, overrides: RoleOverrides = {}): Roster {
  const { roles, disabled, faults } = loadRoles(projectRoot, env, overrides);
  const { skills, faults: skillFaults } = loadSkills(projectRoot, env);
  const syscalls = commandList()
    .filter(({ callers }) => callers !== 'operator')
    .map(({ name, access = Access.options }) => ({ name, access: [...access] }));
  return { roles, skills, faults: [...faults, ...skillFaults], disabled, syscalls };
}
