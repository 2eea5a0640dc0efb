import type { Address } from '../protocol/wire.ts';
import { TOOL_MARK } from './marks.ts';
import { endProcesses } from './processes.ts';
import { type Project, worktreesFolder } from './project.ts';
import { removeServerFolders } from './terminal-servers.ts';

/** A git that is ended as it writes files leaves some written, and needs only moments. A hook may never finish. */
const TOOL_PATIENCE_MS = 3000;

/**
 * Marks git and the other tools that the supervisor runs. Not among the team's own marks: a hook may start a daemon of
 * the operator's, such as gpg-agent, which must live.
 */
export function toolMark({ teamId }: Project): string {
  return TOOL_MARK + teamId;
}

/** Ends what a supervisor that was killed left running. A daemon has left its session, which is how it is spared. */
export async function endLeftovers(project: Project, last: Address | null): Promise<void> {
  await Promise.all([
    endProcesses({ process: null, mark: `${project.teamId}:`, folder: worktreesFolder(project.state) }),
    last && endProcesses({ process: null, mark: toolMark(project), within: last.pid }, TOOL_PATIENCE_MS),
  ]);
  removeServerFolders(project.teamId);
}
