import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ENGINES } from '../engines/all.ts';
import type { Answer } from '../protocol/answers.ts';
import { messageOf } from '../protocol/refusal.ts';
import { BOSS_ROLE, WORKER_ROLE } from '../protocol/role.ts';
import { count, headline, plain } from '../protocol/text.ts';
import { checkContracts } from '../roster/contracts.ts';
import { loadRoster } from '../roster/roster.ts';
import { checkRouting } from '../roster/routing.ts';
import { readConfig, readRoleOverrides } from '../store/config-file.ts';
import { type Environment, findProject, type Project, projectRoot } from '../system/project.ts';
import { checkClaude, checkEngines, checkSandbox, checkSelfTest } from './engines.ts';
import { attempt, combine, type Finding, failed, firstFew, ok, REINSTALL, warning } from './finding.ts';
import { checkPlaces } from './places.ts';
import { checkGit, checkNode, checkPty } from './programs.ts';
import { checkBus, checkOracle, checkState } from './state.ts';

export type Health = { status: 'healthy' | 'degraded' | 'unhealthy'; checks: ({ name: string } & Finding)[] };

const FIX_PATH = 'Check that the path in the error exists, and that you have access to it.';

/**
 * Runs every health check, and changes nothing. Works even if no supervisor can start.
 * `readUserConfig` is passed in because this module may not import the dashboard's code.
 */
export async function doctor(
  folder: string,
  env: Environment,
  readUserConfig?: (env: Environment) => unknown,
): Promise<Answer<Health>> {
  const root = projectRoot(folder, env);
  // Look the project up inside each check, so that a failed lookup fails only that check.
  const project = (): Project | null => findProject(root, env);
  const isProject = ['.git', '.nexus'].some((name) => existsSync(join(root, name)));
  const table: [name: string, run: () => Finding | Promise<Finding>, remedy: string][] = [
    ['node', () => checkNode(process.versions.node), REINSTALL],
    ['git', () => checkGit(root, env, isProject), 'Run `git status` in the project, and fix what it reports.'],
    ['pty', checkPty, `${REINSTALL} In a container, check that /dev/pts is mounted.`],
    ['claude', () => checkClaude(root, env), 'Run `claude --version`, and fix what it reports.'],
    ['agent', () => checkSelfTest(root, env), 'Check that the temporary folder can be written.'],
    ['engines', () => checkEngines(root, env), FIX_PATH],
    ['sandbox', () => checkSandbox(root, folder, env), FIX_PATH],
    ['places', () => checkPlaces(ENGINES.claude.oldest, env), 'Correct "places" in your own config.'],
    ['config', () => checkConfig(root, isProject, () => readUserConfig?.(env)), FIX_PATH],
    ['roles', () => checkRoles(root, env), FIX_PATH],
    ['state', () => checkState(project(), env), FIX_PATH],
    ['bus', () => checkBus(project()), FIX_PATH],
    ['oracle', () => checkOracle(project()), `Fix what the state check reports. If it is ok: ${REINSTALL}`],
  ];
  const checks: Health['checks'] = [];
  // Run the checks one at a time, so that a slow one cannot make another time out.
  for (const [name, run, remedy] of table) checks.push({ name, ...(await attempt(run, remedy)) });
  const has = (status: Finding['status']): boolean => checks.some((check) => check.status === status);
  const status = has('failed') ? 'unhealthy' : has('warning') ? 'degraded' : 'healthy';
  return { data: { status, checks }, text: plain([...checks.map(row), status].join('\n')) };
}

function row({ name, status, detail, remedy }: Health['checks'][number]): string {
  const head = `${status.padEnd(9)}${name.padEnd(8)}`;
  const lines = [...detail.split('\n'), ...(remedy?.split('\n').map((line) => `-> ${line}`) ?? [])];
  return head + lines.join(`\n${' '.repeat(head.length)}`);
}

function checkConfig(root: string, isProject: boolean, readUserConfig: () => unknown): Finding {
  const faults = [() => readConfig(root), readUserConfig].flatMap(faultsOf);
  if (faults.length > 0) return combine(faults);
  const { check } = readConfig(root);
  if (check) return ok(`the check is \`${headline(check)}\``);
  if (!isProject) return ok('outside a project, only your own config is read');
  return warning(
    "No check is configured, so agents' work is accepted without being tested.",
    'Run `nexus-tui init --check COMMAND` with the command that tests the project.',
  );
}

function checkRoles(root: string, env: Environment): Finding {
  const roster = loadRoster(root, env, readRoleOverrides(root));
  const problems = [...checkContracts(roster), ...checkRouting(root, roster.roles)].map(
    ({ role, contract, problem }) => (contract === 'loads' ? problem : `${role} (${contract}): ${problem}`),
  );
  const present = [...roster.roles.map(({ name }) => name), ...(roster.disabled ?? [])];
  const lost = [BOSS_ROLE, WORKER_ROLE]
    .filter((name) => !present.includes(name))
    .map((name) => `The role ${name} does not load, and new tasks use it by default.`);
  if (problems.length + lost.length === 0)
    return ok(
      `${count(roster.roles.length, 'role')} and ${count(roster.skills.length, 'skill')}; every contract holds`,
    );
  return (lost.length > 0 ? failed : warning)(
    firstFew([...lost, ...problems], '\n'),
    'Correct or remove the files named above. `nexus-tui roles check` lists every problem.',
  );
}

function faultsOf(read: () => unknown): Finding[] {
  try {
    read();
    return [];
  } catch (error) {
    return [failed(messageOf(error), 'Correct the config file. Remove a key to use its default.')];
  }
}
