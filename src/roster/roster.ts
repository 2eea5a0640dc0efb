import { commandList } from '../protocol/commands.ts';
import { Access, type RoleOverrides } from '../protocol/role.ts';
import type { Environment } from '../system/project.ts';
import type { Roster } from './contracts.ts';
import { loadRoles } from './roles.ts';
import { loadSkills } from './skills.ts';

/** `withheld` lists roles whose file is broken. `remarks` describe files that were skipped or renamed. */
export type LoadedRoster = Roster & { withheld: string[]; remarks: string[] };

export function loadRoster(projectRoot: string, env: Environment, overrides: RoleOverrides = {}): LoadedRoster {
  const { roles, disabled, withheld, faults, broken, skipped, notes } = loadRoles(projectRoot, env, overrides);
  const { skills, faults: skillFaults, broken: brokenSkills } = loadSkills(projectRoot, env);
  const syscalls = commandList()
    .filter(({ callers }) => callers === 'agent' || callers === 'anyone')
    .map(({ name, access = Access.options }) => ({ name, access: [...access] }));
  return {
    roles,
    skills,
    faults: [...faults, ...skillFaults],
    broken: [...broken, ...brokenSkills],
    disabled,
    withheld,
    remarks: [...skipped.map((file) => `Skipped ${file}`), ...notes],
    syscalls,
  };
}
