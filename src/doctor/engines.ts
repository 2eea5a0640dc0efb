import { execa } from 'execa';
import { ENGINES } from '../engines/all.ts';
import {
  type Choice,
  choose,
  environmentOf,
  needsOf,
  programOf,
  readProfiles,
  requireEnforced,
} from '../engines/choice.ts';
import { CLAUDE } from '../engines/claude/engine.ts';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { loadRoster } from '../roster/roster.ts';
import { readConfig } from '../store/config-file.ts';
import type { Environment } from '../system/project.ts';
import { attempt, combine, type Finding, failed, ok, warning } from './finding.ts';

/** As long as a program is given to tell its version at a dispatch. */
const VERSION_TIMEOUT_MS = 30_000;

export async function checkClaude(root: string, env: Environment): Promise<Finding> {
  return ok(await describe(choose('claude', readProfiles(env), env), env, root));
}

/** Runs one task against a scripted model. */
export async function checkSelfTest(root: string, env: Environment): Promise<Finding> {
  if (env.NEXUS_SELF_TEST === 'off') return ok('skipped, since NEXUS_SELF_TEST is off');
  const choice = choose('claude', readProfiles(env), env);
  const program = await programOf(choice, env, root).catch((error) => {
    if (error instanceof Refusal) return null;
    throw error;
  });
  if (!program) return warning('not run, since Claude Code cannot start', 'Mend what the claude check reports.');
  const { verdict, faults, detail } = await CLAUDE.selfTest(program, root, environmentOf(choice, env), 'doctor');
  if (verdict === 'works') return ok('hooks, syscalls, mail and cost work, against a scripted model');
  if (verdict === 'untested')
    return warning(
      `not run. ${detail}`,
      'If `claude` is a script that sets the API, name the program itself in a profile.',
    );
  return (verdict === 'limited' ? warning : failed)(
    [...faults, detail].filter(Boolean).join('\n'),
    'Update nexus-tui, go back to the Claude Code that you had, or undo a recent change of its settings or policy.',
  );
}

/** The other engines and the profiles. One that is missing is a fault only if a role or a profile names it. */
export async function checkEngines(root: string, env: Environment): Promise<Finding> {
  const profiles = readProfiles(env);
  const { roles, permissionMode } = rolesIn(root, env);
  const names = new Set([...Object.keys(ENGINES), ...Object.keys(profiles), ...roles.map(({ engine }) => engine)]);
  names.delete('claude');
  const findings: Finding[] = [];
  for (const name of names) {
    const users = roles.filter(({ engine }) => engine === name);
    const finding = await attempt(async () => {
      const choice = choose(name, profiles, env);
      for (const role of users) requireEnforced(choice, role.name, needsOf(role, permissionMode));
      return ok(await describe(choice, env, root));
    }, 'Run its program with `--version`, and mend what it reports.');
    const detail = `${name}: ${finding.detail}`;
    if (finding.status === 'ok' || users.length > 0) findings.push({ ...finding, detail });
    else if (name in profiles) findings.push({ ...finding, status: 'warning', detail });
    else findings.push(ok(`${detail} No role needs it.`));
  }
  const all = combine(findings);
  return all.status === 'ok' ? ok(findings.map(({ detail }) => detail).join('\n')) : all;
}

async function describe(choice: Choice, env: Environment, root: string): Promise<string> {
  const path = await programOf(choice, env, root);
  const options = {
    env: environmentOf(choice, env),
    extendEnv: false,
    stdin: 'ignore',
    timeout: VERSION_TIMEOUT_MS,
  } as const;
  const { stdout } = await execa(path, ['--version'], options);
  const { model, env: variables } = choice.profile;
  const sets = Object.keys(variables ?? {}).join(', ');
  return [`${headline(stdout)} at ${path}`, model && `model ${model}`, sets && `sets ${sets}`]
    .filter(Boolean)
    .join('; ');
}

function rolesIn(
  root: string,
  env: Environment,
): { roles: ReturnType<typeof loadRoster>['roles']; permissionMode?: string } {
  try {
    const { roles, permissionMode } = readConfig(root);
    return { roles: loadRoster(root, env, roles).roles, permissionMode };
  } catch (error) {
    // The config's own check reports it.
    if (error instanceof Refusal) return { roles: [] };
    throw error;
  }
}
