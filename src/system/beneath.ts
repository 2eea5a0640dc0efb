import { lineage, worksIn } from './processes.ts';
import { type Project, worktreesFolder } from './project.ts';
import { isTmux } from './terminal-servers.ts';

/**
 * Whether a process runs beneath an agent or a check, and so may not act as the operator. Any one sign is enough, since
 * a shell can shed each of them: its environment, its parents, its folder.
 */
export async function isBeneathAgent(project: Project, pid: number, supervisorPid: number | null): Promise<boolean> {
  const [[own, ...ancestors], isInWorktree] = await Promise.all([
    lineage(pid),
    worksIn(pid, worktreesFolder(project.state)),
  ]);
  if (!own || own.mark !== null || isInWorktree) return true;
  // Who started a tmux server says nothing of the operator's own session in it.
  const server = ancestors.findIndex(({ command }) => isTmux(command));
  const isGuest = server >= 0 && [own, ...ancestors.slice(0, server)].some(({ guest }) => guest);
  // Another team's mark further up is an agent that tests a team of its own, in an environment that it built.
  return (isGuest ? ancestors.slice(0, server) : ancestors).some(
    ({ pid, mark }) => pid === supervisorPid || mark?.startsWith(`${project.teamId}:`),
  );
}
