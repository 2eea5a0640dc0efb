import { runConfined, type Site } from '../../engines/claude/confine.ts';
import { leavesOut, usersSandbox } from '../../engines/sandbox.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { visible } from '../../protocol/text.ts';
import { isWithin } from '../../system/files.ts';
import { worktreesFolder } from '../../system/project.ts';
import { runShell, type ShellOptions } from '../../system/shell.ts';
import { dispatchedFrom, environmentFor, requireOwnCheckout } from '../environment/environment.ts';
import { toolsFolder } from '../environment/tools-folder.ts';
import { lackOfRoom } from '../room.ts';
import type { Runtime } from '../runtime.ts';
import { hideEnvironment } from '../secrets.ts';
import type { Team } from '../team.ts';
import type { Purpose, Run } from './runs.ts';
import { keepHooks } from './shared-hooks.ts';

/** `down` waits for the teardown of a check's checkout. */
const TEARDOWN_SECONDS = 120;

export type Order = Purpose & {
  kind: Run['kind'];
  /** As the kernel knows it, with its secrets hidden. The caller has made sure that it is approved. */
  command: string;
  /** The top of the checkout. */
  path: string;
  /** The shell's `"$@"`. */
  args?: string[];
  env?: Record<string, string>;
  /** Shown in its pane, above the command. */
  remark?: string;
};

/** The one way that a project's setup, check or teardown is run: with its worktree's ports, in a pane, under a time limit, and in the user's sandbox if they have one. */
export async function runCommand(runtime: Runtime, order: Order): Promise<{ passed: boolean; output: string }> {
  const { team, runs, panes } = runtime;
  const { kind, command, path, args, signal, remark } = order;
  const { checkTimeoutSeconds, setupTimeoutSeconds } = team.settings.config;
  keepHooks(runtime);
  const run = runs.begin(kind, order, 'running', command);
  const pane = panes.start(run.name, null);
  const show = (text: string): void => pane.show(text.replaceAll('\n', '\r\n'));
  show(`${remark ? `${remark}\n` : ''}$ ${visible(command)}\n`);
  try {
    const access = isWithin(path, worktreesFolder(team.project.state)) ? 'worktree' : 'shared';
    if (kind === 'check' && access === 'worktree') requireOwnCheckout(team, command, path);
    const env = await environmentFor(team, order, path);
    const options = {
      cwd: path,
      args,
      env: { ...env, ...order.env },
      mark: `${team.project.teamId}:${kind}-${run.id}`,
      ownsFolder: runs.checkouts.has(path),
      timeoutSeconds: { check: checkTimeoutSeconds, setup: setupTimeoutSeconds, teardown: TEARDOWN_SECONDS }[kind],
      signal,
      onOutput: show,
    };
    const { passed, output } = await runAsAllowed(team, revealed(team, command), options, access).finally(() =>
      keepHooks(runtime),
    );
    show(`\n${output.slice(output.lastIndexOf('\n') + 1)}`);
    // That is no verdict on the work, nor on the commit that it began from.
    const lack = kind === 'check' && !passed && lackOfRoom(team.project, output);
    if (lack) throw new Refusal('disk-full', `Its check ran out of space. ${lack}`);
    runs.end(run, passed ? 'passed' : 'failed');
    return { passed, output: hideEnvironment(output, dispatchedFrom(team, order)) };
  } catch (error) {
    runs.end(run, 'stopped');
    throw error;
  }
}

/** `gatekeeper.ci` is polled, so it runs in the operator's checkout with no pane or ports. A sandbox lets it only read there. */
export async function askCi(
  team: Team,
  command: string,
  signal: AbortSignal,
): Promise<{ passed: boolean; output: string }> {
  const { root: cwd, teamId } = team.project;
  const { env, settings } = team;
  const options = { cwd, env, mark: `${teamId}:check-ci`, timeoutSeconds: settings.config.checkTimeoutSeconds, signal };
  const { passed, output } = await runAsAllowed(team, command, options, 'read');
  return { passed, output: hideEnvironment(output, env) };
}

/** Any agent may have written what it runs, so the settings count wherever one started: a member's folder, or a package. */
function runAsAllowed(
  team: Team,
  line: string,
  options: ShellOptions,
  access: Site['access'],
): ReturnType<typeof runShell> {
  const { root } = team.project;
  const { cwd: path } = options;
  const packages = new Set(['', ...team.state.agents.map(({ workspace }) => workspace?.folder ?? '')]);
  const places =
    access === 'shared' && path !== root
      ? [path, root].map((each) => ({ root: each, path }))
      : [...packages].map((folder) => ({ root, folder, path }));
  // A sandbox that the supervisor's own account asks for holds under any other as well.
  const sandbox = usersSandbox(places, options.env) ?? usersSandbox(places, team.env);
  if (!sandbox || leavesOut(sandbox, line)) return runShell(line, options);
  return runConfined(line, options, sandbox.config, { root, access, tools: toolsFolder(team.project, path) });
}

function revealed({ settings, secrets }: Team, command: string): string {
  const { check, taskCheck, setup, teardown } = settings.config;
  return [check, taskCheck, setup, teardown].find((line) => line && secrets.hide(line) === command) ?? command;
}
