import { messageOf } from '../protocol/refusal.ts';
import { BOSS_ROLE, WORKER_ROLE } from '../protocol/role.ts';
import { count, headline } from '../protocol/text.ts';
import { checkContracts } from '../roster/contracts.ts';
import { loadRoster } from '../roster/roster.ts';
import { checkRouting } from '../roster/routing-faults.ts';
import { readConfig, readRoleOverrides } from '../store/config-file.ts';
import type { Environment } from '../system/project.ts';
import { combine, type Finding, failed, firstFew, ok, warning } from './finding.ts';

export function checkConfig(root: string, readUserConfig: () => unknown): Finding {
  const faults = [() => readConfig(root), readUserConfig].flatMap(faultsOf);
  if (faults.length > 0) return combine(faults);
  const { check } = readConfig(root);
  if (check) return ok(`the check is \`${headline(check)}\``);
  return warning(
    'No check is configured, so nothing tests work before it counts as done.',
    'Run `nexus-tui init --check COMMAND` with the command that tests the project.',
  );
}

export function checkRoles(root: string, env: Environment): Finding {
  const roster = loadRoster(root, env, readRoleOverrides(root));
  const problems = [...checkContracts(roster), ...checkRouting(root, roster.roles)].map(
    ({ role, contract, problem }) => (contract === 'loads' ? problem : `${role} (${contract}): ${problem}`),
  );
  const present = [...roster.roles.map(({ name }) => name), ...(roster.disabled ?? [])];
  const lost = [BOSS_ROLE, WORKER_ROLE]
    .filter((name) => !present.includes(name))
    .map((name) => `${name} does not load, and work goes to it by default.`);
  if (problems.length + lost.length === 0)
    return ok(
      `${count(roster.roles.length, 'role')} and ${count(roster.skills.length, 'skill')}; every contract holds`,
    );
  return (lost.length > 0 ? failed : warning)(
    firstFew([...lost, ...problems], '\n'),
    'Correct or remove those files. `nexus-tui roles check` lists every problem.',
  );
}

function faultsOf(read: () => unknown): Finding[] {
  try {
    read();
    return [];
  } catch (error) {
    return [failed(messageOf(error), 'Correct that file. A key that is left out takes its default.')];
  }
}
