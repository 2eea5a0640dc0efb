import { isWithin } from './files.ts';
import { lineage } from './processes.ts';
import { type Project, worktreesFolder } from './project.ts';

/**
 * Whether a process runs beneath an agent or a check, and so may not act as the operator. Any one sign is enough, since
 * a shell can shed each of them: its environment, its parents, its folder.
 */
export function isBeneathAgent(project: Project, pid: number, supervisorPid: number | null): boolean {
  const [own, ...ancestors] = lineage(pid);
  if (!own || own.mark !== null) return true;
  if (own.cwd !== null && isWithin(own.cwd, worktreesFolder(project.state))) return true;
  // Another team's mark further up is an agent that tests a team of its own, in an environment that it built.
  return ancestors.some(({ pid, mark }) => pid === supervisorPid || mark?.startsWith(`${project.teamId}:`));
}
