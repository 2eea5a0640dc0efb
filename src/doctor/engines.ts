import { realpathSync } from 'node:fs';
import { relative, resolve } from 'node:path';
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
import { type Confinement, runConfined, SandboxFailure } from '../engines/claude/confine.ts';
import { CLAUDE } from '../engines/claude/engine.ts';
import { UnreadableSettings } from '../engines/claude/sandbox-settings.ts';
import { isExcludedFromSandbox, usersSandbox } from '../engines/sandbox.ts';
import { commandsIn } from '../protocol/config.ts';
import { Refusal } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { loadRoster } from '../roster/roster.ts';
import { readConfig } from '../store/config-file.ts';
import { isWithin } from '../system/files.ts';
import type { Environment } from '../system/project.ts';
import { expandHome } from '../system/project.ts';
import { attempt, combine, type Finding, failed, ok, warning } from './finding.ts';

/** The time limit for `--version`. It matches the limit that applies when an agent starts. */
const VERSION_TIMEOUT_MS = 30_000;

export async function checkClaude(root: string, env: Environment): Promise<Finding> {
  return ok(await describe(choose('claude', readProfiles(env), env), env, root));
}

export async function checkSelfTest(root: string, env: Environment): Promise<Finding> {
  if (env.NEXUS_SELF_TEST === 'off') return ok('skipped, since NEXUS_SELF_TEST is off');
  const choice = choose('claude', readProfiles(env), env);
  const program = await programOf(choice, env, root).catch((error) => {
    if (error instanceof Refusal) return null;
    throw error;
  });
  if (!program)
    return warning('not run, since Claude Code cannot start', 'Fix the problem in the `claude` row of this report.');
  const { verdict, faults, detail } = await CLAUDE.selfTest(program, root, environmentOf(choice, env), 'doctor');
  if (verdict === 'works') return ok('hooks, syscalls, mail and cost work, against a scripted model');
  if (verdict === 'untested')
    return warning(
      `not run. ${detail}`,
      'If `claude` is a wrapper script that sets the API URL, set engines.claude.program in your user config to the real program.',
    );
  return (verdict === 'limited' ? warning : failed)(
    [...faults, detail].filter(Boolean).join('\n'),
    'Update nexus-tui, go back to your previous Claude Code version, or undo a recent change to its settings or policy.',
  );
}

/** Checks the agent CLIs other than `claude`. A missing CLI is a problem only if a role or profile uses it. */
export async function checkEngines(root: string, env: Environment): Promise<Finding> {
  const profiles = readProfiles(env);
  const config = unlessRefused(() => readConfig(root));
  const roles = (config && unlessRefused(() => loadRoster(root, env, config.roles).roles)) ?? [];
  const names = new Set([...Object.keys(ENGINES), ...Object.keys(profiles), ...roles.map(({ engine }) => engine)]);
  names.delete('claude');
  const findings: Finding[] = [];
  for (const name of names) {
    const users = roles.filter(({ engine }) => engine === name);
    const finding = await attempt(async () => {
      const choice = choose(name, profiles, env);
      for (const role of users) requireEnforced(choice, role.name, needsOf(role, config?.permissionMode));
      return ok(await describe(choice, env, root));
    }, 'Run the agent CLI with `--version`, and fix what it reports.');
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

/** A generous limit: the sandbox starts in under a second on an idle machine. */
const SANDBOX_TIMEOUT_SECONDS = 30;

/** Checks that Claude Code's sandbox, if enabled, can start for the project and for each member that has a check. */
export async function checkSandbox(root: string, folder: string, env: Environment): Promise<Finding> {
  try {
    return await checkSandboxes(root, folder, env);
  } catch (error) {
    if (!(error instanceof UnreadableSettings)) throw error;
    return failed(error.reason, "Fix Claude Code's settings file. Until then no check or setup can run.");
  }
}

async function checkSandboxes(root: string, folder: string, env: Environment): Promise<Finding> {
  const config = unlessRefused(() => readConfig(root));
  const here = realpathSync(folder);
  const places = ['', ...(isWithin(here, root) ? [relative(root, here)] : [])];
  const own = usersSandbox(
    places.map((each) => ({ root, folder: each, path: root })),
    env,
  );
  const unconfined = commandsIn({ ...config, dev: undefined, members: {} })
    .filter(([, command]) => own && isExcludedFromSandbox(own, command))
    .map(([name]) => name);
  const findings = [own ? await tryStart(own, root, env) : await tryDefault(root, env)];
  if (unconfined.length > 0) findings.push(ok(`excludedCommands leaves out: ${unconfined.join(', ')}`));
  for (const [name, member] of Object.entries(config?.members ?? {})) {
    const path = member.check && member.folder && resolve(root, expandHome(member.folder, env));
    const theirs = path && usersSandbox([{ root: path, path }], env);
    if (!theirs || theirs.file === own?.file) continue;
    const finding = await tryStart(theirs, root, env);
    findings.push({ ...finding, detail: `for ${name}: ${finding.detail}` });
  }
  return combine(findings);
}

async function tryDefault(root: string, env: Environment): Promise<Finding> {
  if (env.NEXUS_CONFINE === 'off') return ok('off by NEXUS_CONFINE, so checks and setups run as you, unconfined');
  const config = { filesystem: { allowWrite: [], denyWrite: [], denyRead: [] } };
  const finding = await tryStart({ file: 'default', config }, root, env);
  // The operator is asked whether to go on without it.
  return finding.status === 'ok' ? finding : { ...finding, status: 'warning' };
}

async function tryStart(
  { file, config }: { file: string; config: Confinement },
  cwd: string,
  env: Environment,
): Promise<Finding> {
  const options = {
    cwd,
    env,
    mark: `doctor-${process.pid}:sandbox`,
    timeoutSeconds: SANDBOX_TIMEOUT_SECONDS,
    signal: new AbortController().signal,
  };
  try {
    const { passed, output } = await runConfined('true', options, config, { root: cwd, access: 'read' });
    if (!passed) throw new SandboxFailure(output);
    return ok(`on, by ${file}; a confined command ran`);
  } catch (error) {
    if (!(error instanceof SandboxFailure)) throw error;
    return failed(`On, by ${file}, but no check or setup can start in it: ${error.reason}`, error.remedy);
  }
}

/** Ignores an invalid config or role file, which the `config` and `roles` checks report. */
function unlessRefused<Value>(read: () => Value): Value | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}
