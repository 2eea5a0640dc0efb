import type { Address } from '../protocol/wire.ts';
import { isTmux, removeServerFolders, TOOL_MARK } from './marks.ts';
import { endProcesses, lineage, worksIn } from './processes.ts';
import { type Project, worktreesFolder } from './project.ts';

/**
 * Whether an agent or a check started this process, which then may not act as the operator. Its environment, its
 * ancestors or its working directory each suffice, since a shell can escape any one of them.
 */
export async function isBeneathAgent(project: Project, pid: number, supervisorPid: number | null): Promise<boolean> {
  const [[own, ...ancestors], isInWorktree] = await Promise.all([
    lineage(pid),
    worksIn(pid, worktreesFolder(project.state)),
  ]);
  if (!own || own.mark !== null || isInWorktree) return true;
  // In the operator's own tmux session, ignore whoever started the tmux server.
  const server = ancestors.findIndex(({ command }) => isTmux(command));
  const isGuest = server >= 0 && [own, ...ancestors.slice(0, server)].some(({ guest }) => guest);
  // Ignore ancestors that another team marked: that is an agent testing a separate team of its own.
  return (isGuest ? ancestors.slice(0, server) : ancestors).some(
    ({ pid, mark }) => pid === supervisorPid || mark?.startsWith(`${project.teamId}:`),
  );
}

/** Time for a leftover git to finish, since killing it leaves files half updated. Its hooks may never finish. */
const TOOL_PATIENCE_MS = 3000;

/**
 * The process mark for git and other tools that the supervisor runs. It differs from the team's marks, since a git hook
 * may start a daemon, such as gpg-agent, that must survive.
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
