import type { Address } from '../protocol/wire.ts';
import { isTmux, removeServerFolders, TOOL_MARK } from './marks.ts';
import { endProcesses, lineage, worksIn } from './processes.ts';
import { type Project, worktreesFolder } from './project.ts';

/**
 * Whether an agent or a check started this process. If so, it may not act as the operator. One sign is enough, in the
 * process's environment, ancestors or working directory, since a process can disguise any one of them.
 */
export async function isBeneathAgent(project: Project, pid: number, supervisorPid: number | null): Promise<boolean> {
  const [[own, ...ancestors], isInWorktree] = await Promise.all([
    lineage(pid),
    worksIn(pid, worktreesFolder(project.state)),
  ]);
  if (!own || own.mark !== null || isInWorktree) return true;
  // The operator may open a session in a tmux server that an agent started. For such a process, check
  // only the ancestors below the server, or the operator would be mistaken for that agent.
  const server = ancestors.findIndex(({ command }) => isTmux(command));
  const isGuest = server >= 0 && [own, ...ancestors.slice(0, server)].some(({ guest }) => guest);
  // Only this team's agents count. Another team's agent may be running this team as a test.
  return (isGuest ? ancestors.slice(0, server) : ancestors).some(
    ({ pid, mark }) => pid === supervisorPid || mark?.startsWith(`${project.teamId}:`),
  );
}

/**
 * How long to wait for git processes that a dead supervisor left running. Killing git early leaves files half updated,
 * but the wait needs a limit because a hook can hang.
 */
const TOOL_PATIENCE_MS = 3000;

/**
 * The NEXUS_OWNER value for git and other tools that the supervisor runs. It differs from the agents' values, since a
 * git hook may start a daemon, such as gpg-agent, that must not be killed with the agents.
 */
export function toolMark({ teamId }: Project): string {
  return TOOL_MARK + teamId;
}

/** Ends the processes that a killed supervisor left running. Daemons, which have their own session, are spared. */
export async function endLeftovers(project: Project, last: Address | null): Promise<void> {
  await Promise.all([
    endProcesses({ process: null, mark: `${project.teamId}:`, folder: worktreesFolder(project.state) }),
    last && endProcesses({ process: null, mark: toolMark(project), within: last.pid }, TOOL_PATIENCE_MS),
  ]);
  removeServerFolders(project.teamId);
}
