import {
  type Confinement,
  confinedLine,
  runConfined,
  SandboxFailure,
  type Site,
} from '../../engines/claude/confine.ts';
import { defaultSandbox } from '../../engines/default-sandbox.ts';
import { registriesOf } from '../../engines/packages.ts';
import { isExcludedFromSandbox, usersSandbox } from '../../engines/sandbox.ts';
import { derived, findTask, mayRunUnconfined, openTaskOf } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import type { Environment } from '../../system/project.ts';
import { runShell, type ShellOptions, type ShellResult } from '../../system/shell.ts';
import { dispatchedFrom, environmentFor } from '../environment/environment.ts';
import { toolsFolder } from '../environment/tools.ts';
import type { Team } from '../team.ts';

/**
 * What to do if a command fails in the default sandbox. Both values mean that only the operator's code ran. With `ask`,
 * the operator is asked if the failure looks like the sandbox's doing. With `compare`, the command runs again
 * unconfined, and they are asked if it then passes.
 */
export type OnFailure = 'ask' | 'compare';

type Manner = {
  kind?: string;
  access: Site['access'];
  task?: Task;
  onFailure?: OnFailure;
  untilAnswered?: () => Promise<void>;
};

/** `isFreed` is set if the operator allowed unconfined runs because of this one. */
export type Allowed = ShellResult & { isFreed?: true };

/** How programs report a folder that the sandbox keeps read-only, or a login that it hides. */
const DENIED =
  /read-only file system|operation not permitted|permission denied|\bE(ROFS|PERM|ACCES|401|403|NEEDAUTH)\b|\.sock\b|\b40[13] (unauthorized|forbidden|client error)|authentication (failed|required)|could not read username|host key verification|ENOENT\b.*\bmkdir/i;
/** The line of a test that passed, whose name may well speak of a denial. */
const PASSED = /^\s*(?:[✓✔√]|ok |PASS\b|--- PASS|=== RUN|# Subtest:).*|^.*(?: PASSED\b.*|\.\.\. ok)$/gm;
const PROBE_SECONDS = 30;

/** Runs a command in the operator's own sandbox, or else in the default one. A command that only `read`s needs neither. */
export async function runAsAllowed(team: Team, line: string, options: ShellOptions, manner: Manner): Promise<Allowed> {
  const { access, task, onFailure, untilAnswered } = manner;
  const site = { root: team.project.root, access, tools: toolsFolder(team.project, options.cwd) };
  const theirs = theirSandbox(team, options, access);
  if (theirs && !isExcludedFromSandbox(theirs, line)) return runConfined(line, options, theirs.config, site);
  if (theirs || access === 'read' || isOff(team, options.env, task)) return runShell(line, options);
  const allows = async (reason: string, output: string): Promise<boolean> => {
    if (isSandboxed(team, task)) return false;
    team.decide('askUnconfined', { reason, output });
    await untilAnswered?.();
    return mayRunUnconfined(team.state) === true;
  };
  const confined = (): Promise<ShellResult> =>
    runConfined(line, options, defaultSandbox(options.cwd, options.env), site);
  let result: ShellResult;
  try {
    result = await confined();
  } catch (error) {
    if (!(error instanceof SandboxFailure && (await allows(`The sandbox cannot start: ${error.reason}`, error.remedy))))
      throw error;
    return runShell(line, options);
  }
  if (result.passed || !onFailure || mayRunUnconfined(team.state) === false) return result;
  const name = `\`${headline(team.secrets.hide(line), 200)}\``;
  if (onFailure === 'ask') {
    const reason = `${name} fails in the sandbox, which seems to have denied it something.`;
    const isFreed = DENIED.test(result.output.replace(PASSED, '')) && (await allows(reason, result.output));
    return isFreed ? { ...(await runShell(line, options)), isFreed } : result;
  }
  // A check comes here at its second failure. A setup is not retried, and one failure may be chance.
  if (manner.kind === 'setup') result = await confined();
  if (result.passed) return result;
  options.onOutput?.('\nIt failed in the sandbox. It has only your own code, so it now runs outside.\n');
  const free = await runShell(line, options);
  const isFreed = free.passed && (await allows(`${name} passes only outside the sandbox.`, result.output));
  return isFreed ? { ...free, isFreed } : result;
}

/** The sandbox in which a goal's checks would run at `path`. Null if they run unconfined. */
export function sandboxOf(team: Team, task: Task, path: string): Confinement | null {
  const env = dispatchedFrom(team, { task });
  const theirs = theirSandbox(team, { cwd: path, env }, 'worktree');
  return theirs?.config ?? (isOff(team, env, task) ? null : defaultSandbox(path, env));
}

/** The command with which an agent's shell may run the project's check or setup unasked. Null if there is none. */
export async function asAgentsCommand(
  team: Team,
  agent: Agent,
  { command, cwd }: { command: string; cwd: string },
): Promise<string | null> {
  const { path = team.project.root, shared } = agent.workspace ?? {};
  if (agent.process?.place) return command;
  const task = openTaskOf(team.state, agent);
  const place = { cwd: path, env: await environmentFor(team, { agent: agent.name, task }, path) };
  const access = shared ? 'shared' : 'worktree';
  // Claude Code puts the command in the operator's own sandbox by itself.
  if (theirSandbox(team, place, access) || isOff(team, place.env, task)) return command;
  if (!(await defaultWorks(team))) return null;
  const site = { root: team.project.root, access, tools: toolsFolder(team.project, path) } as const;
  return confinedLine(command, cwd, place, defaultSandbox(path, place.env), site);
}

/** Throws if Claude Code's sandbox cannot start, so that no model is called for a goal that needs it. */
export async function requireSandbox(team: Team): Promise<void> {
  if (
    mayRunUnconfined(team.state) &&
    !theirSandbox(team, { cwd: team.project.root, env: team.environments.current }, 'worktree')
  )
    throw new Refusal(
      'sandbox-failed',
      "You answered that this project's checks run unconfined, so a goal in the sandbox could not pass them. Choose ask or auto, or make the checks work in the sandbox: `tryout --confine` tries them there.",
    );
  await probe(team, { allowedDomains: [], deniedDomains: [] });
}

export function offerRegistries(team: Team, env: Environment): void {
  team.decide('offerRegistries', { hosts: registriesOf(team.project.root, env, Boolean(team.settings.config.setup)) });
}

const defaultWorks = derived((team: Team) =>
  probe(team).then(
    () => true,
    () => false,
  ),
);

async function probe(team: Team, network?: { allowedDomains: []; deniedDomains: [] }): Promise<void> {
  const { root, teamId } = team.project;
  const { signal } = new AbortController();
  const env = team.environments.current;
  const options = {
    cwd: root,
    env,
    mark: `${teamId}:sandbox-${crypto.randomUUID()}`,
    timeoutSeconds: PROBE_SECONDS,
    signal,
  };
  const sandbox = { filesystem: { allowWrite: [], denyWrite: [], denyRead: [] }, network };
  const { passed, output } = await runConfined('true', options, sandbox, { root, access: 'read' });
  if (!passed) throw new SandboxFailure(output);
}

function isOff(team: Team, env: Environment, task: Task | undefined): boolean {
  return !isSandboxed(team, task) && (mayRunUnconfined(team.state) === true || env.NEXUS_CONFINE === 'off');
}

/** Nothing lets the code of a goal with `sandbox` autonomy run unconfined. */
function isSandboxed({ state }: Team, task: Task | undefined): boolean {
  return findTask(state, task?.goal ?? null)?.course?.autonomy === 'sandbox';
}

/** The sandbox of any agent's Claude Code settings, since that agent may have written the code. */
function theirSandbox(
  team: Team,
  { cwd: path, env }: Pick<ShellOptions, 'cwd' | 'env'>,
  access: Site['access'],
): ReturnType<typeof usersSandbox> {
  const { root } = team.project;
  const packages = new Set(['', ...team.state.agents.map(({ workspace }) => workspace?.folder ?? '')]);
  const places =
    access === 'shared' && path !== root
      ? [path, root].map((each) => ({ root: each, path }))
      : [...packages].map((folder) => ({ root, folder, path }));
  // If the goal's Claude account configures no sandbox, use the one from the supervisor's account.
  return usersSandbox(places, env) ?? usersSandbox(places, team.env);
}
