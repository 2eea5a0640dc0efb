import { join } from 'node:path';
import type { Choice } from '../../engines/choice.ts';
import { filtered } from '../../engines/claude/offline-home.ts';
import type { Launch } from '../../engines/engine.ts';
import { openTaskOf, permissionsOf, syscallsOf } from '../../kernel/index.ts';
import type { Agent } from '../../protocol/agent.ts';
import type { Permissions } from '../../protocol/autonomy.ts';
import { toolsFolder } from '../environment/tools.ts';
import { LOCAL_VARIABLES, type RemoteAgent } from '../remote/agent.ts';
import type { Runtime } from '../runtime.ts';
import type { Team } from '../team.ts';
import { workingFolder } from '../worktrees/ready.ts';
import { slotEnvironment } from '../worktrees/slots.ts';
import { roleOptionsOf } from './role-options.ts';
import { scratchPath } from './workspace.ts';

const IN_SANDBOX =
  'Your commands run in a sandbox, where git can read the repository but not change it. Ignore the empty dotfiles that the sandbox adds to `git status`.';
const ELSEWHERE =
  'You run on another machine than the supervisor, with only the recent history. It fetches your files and commits them, so make no commits.';
const NO_COMMITS = 'The supervisor commits for you. Undo an edit with `git show HEAD:PATH > PATH`.';

type Setting = Pick<Launch, 'program' | 'top' | 'extraFolders' | 'env'> & {
  choice: Choice;
  there: RemoteAgent | undefined;
};

/** All that an engine needs to start an agent. Null if the operator must approve something first. */
export function describeLaunch(
  { team, url }: Runtime,
  agent: Agent,
  { choice, there, ...setting }: Setting,
): { launch: Launch; permissions: Permissions | null } | null {
  const { top, env } = setting;
  const permissions = choice.engine.kind === 'claude' ? permissionsOf(team.state, agent) : null;
  const options = roleOptionsOf(team, agent, choice, top, permissions?.autonomy);
  if (!options) return null;
  const task = openTaskOf(team.state, agent);
  const cwd = workingFolder(top, agent.workspace?.folder);
  const launch: Launch = {
    ...setting,
    name: agent.name,
    access: agent.access,
    cwd,
    projectRoot: agent.workspace?.site ? top : team.project.root,
    folder: agentFolder(team, agent),
    prices: choice.profile.prices,
    env: { ...env, NEXUS_AGENT: agent.name, PWD: cwd },
    url,
    syscalls: syscallsOf(agent, team.state).map((command) => command.name),
    ...options,
    granted: permissions?.rules,
    session: agent.session?.id ?? null,
    forkOf: agent.adopted,
    task: task && !task.briefed ? task.id : null,
  };
  const isSandboxed = permissions?.autonomy === 'sandbox';
  if (there) {
    // The variables of the operator's settings may be secrets. A pod is itself the sandbox.
    const granted = [...(launch.granted ?? []), ...(isSandboxed ? ['Bash'] : [])];
    const identity = `${options.identity} ${ELSEWHERE}`;
    return {
      launch: { ...launch, url: there.remote.hello.url, remote: there.launch, variables: undefined, granted, identity },
      permissions,
    };
  }
  if (!isSandboxed) return { launch, permissions };
  const sandbox = {
    writable: [toolsFolder(team.project, top), scratchPath(team.project, agent)],
    hosts: permissions.hosts,
  };
  const identity = `${options.identity} ${IN_SANDBOX}${agent.access === 'write' ? ` ${NO_COMMITS}` : ''}`;
  return { launch: { ...launch, sandbox, identity }, permissions };
}

export function agentFolder({ project }: Team, { key }: Agent): string {
  return join(project.state, 'agents', key);
}

/** An agent in a place gets none of the operator's variables. A few are kept here, to find their settings. */
export function remoteEnvironment(team: Team, top: string, theirs: Record<string, string>): Record<string, string> {
  return { ...filtered(theirs, (name) => LOCAL_VARIABLES.includes(name)), ...slotEnvironment(team, top) };
}
