import type { Answer } from '../protocol/answers.ts';
import { plain } from '../protocol/text.ts';
import { type Environment, findProject, type Project, projectRoot } from '../system/project.ts';
import { checkBus } from './bus.ts';
import { checkClaude, checkEngines, checkSelfTest } from './engines.ts';
import { attempt, type Finding, REINSTALL } from './finding.ts';
import { checkOracle } from './oracle.ts';
import { checkGit, checkNode, checkPty } from './programs.ts';
import { checkSandbox } from './sandbox.ts';
import { checkConfig, checkRoles } from './settings.ts';
import { checkState } from './state.ts';

export type Health = { status: 'healthy' | 'degraded' | 'unhealthy'; checks: ({ name: string } & Finding)[] };

const MEND_PATH = 'Mend that path, or give yourself access to it.';

/**
 * Tries all that a team needs, and changes nothing. It does without a supervisor, since it is needed most when none
 * can start. The dashboard's config is the dashboard's to read, so the caller lends its reader.
 */
export async function doctor(
  folder: string,
  env: Environment,
  readUserConfig?: (env: Environment) => unknown,
): Promise<Answer<Health>> {
  const root = projectRoot(folder, env);
  // Looked up inside each check, so that a team that cannot be looked up is a finding.
  const project = (): Project | null => findProject(root, env);
  const table: [name: string, look: () => Finding | Promise<Finding>, remedy: string][] = [
    ['node', () => checkNode(process.versions.node), REINSTALL],
    ['git', () => checkGit(root, env), 'Run `git status` in the project, and mend what it reports.'],
    ['pty', checkPty, `${REINSTALL} In a container, check that /dev/pts is mounted.`],
    ['claude', () => checkClaude(root, env), 'Run `claude --version`, and mend what it reports.'],
    ['agent', () => checkSelfTest(root, env), 'Check that the temporary folder can be written.'],
    ['engines', () => checkEngines(root, env), MEND_PATH],
    ['sandbox', () => checkSandbox(root, folder, env), MEND_PATH],
    ['config', () => checkConfig(root, () => readUserConfig?.(env)), MEND_PATH],
    ['roles', () => checkRoles(root, env), MEND_PATH],
    ['state', () => checkState(project(), env), MEND_PATH],
    ['bus', () => checkBus(project()), MEND_PATH],
    ['oracle', () => checkOracle(project()), `Mend what the state check reports. If it is ok: ${REINSTALL}`],
  ];
  const checks: Health['checks'] = [];
  // In turn, so that a slow check does not use up the patience of another.
  for (const [name, look, remedy] of table) checks.push({ name, ...(await attempt(look, remedy)) });
  const has = (status: Finding['status']): boolean => checks.some((check) => check.status === status);
  const status = has('failed') ? 'unhealthy' : has('warning') ? 'degraded' : 'healthy';
  return { data: { status, checks }, text: plain([...checks.map(row), status].join('\n')) };
}

function row({ name, status, detail, remedy }: Health['checks'][number]): string {
  const head = `${status.padEnd(9)}${name.padEnd(8)}`;
  const lines = [...detail.split('\n'), ...(remedy?.split('\n').map((line) => `-> ${line}`) ?? [])];
  return head + lines.join(`\n${' '.repeat(head.length)}`);
}
