import { dirname, join } from 'node:path';
import { dutyKind, mayWrite } from '../kernel/index.ts';
import type { Agent } from '../protocol/agent.ts';
import { PROMPT_ROLE } from '../protocol/role.ts';
import type { State } from '../protocol/state.ts';
import { isWithin, resolveLinks } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import type { Project } from '../system/project.ts';
import { scratchPath } from './runners/workspace.ts';

/** Beneath a project or worktree: what the supervisor trusts, and what ties the folder to its repository. */
export const CONFIG_PATHS = ['.nexus/config.json', '.nexus/team', '.nexus/agent-memory', '.git'];
export const PROMPT_PATHS = ['.nexus/agents', '.nexus/skills', '.claude/agents', '.claude/skills'];

/**
 * Why an agent's file tool may not write `path`, whose links are resolved. Null leaves it to the user's permissions.
 * `trusted` are files outside the project that speak for the operator. `extraFolders` are a member's.
 */
export function denyWrite(
  project: Project,
  state: State,
  agent: Agent,
  path: string,
  trusted: string[] = [],
  extraFolders: string[] = [],
): string | null {
  if (dutyKind(agent)?.unattended) return 'A scheduled agent edits no files. `propose` the change.';
  // On macOS another letter case is the same file.
  const isIn = (folder: string): boolean => isWithin(path.toLowerCase(), resolveLinks(folder).toLowerCase());
  const own = agent.workspace?.path ?? project.root;
  const isAmong = (paths: string[], folders: string[]): boolean =>
    folders.some((folder) => paths.some((path) => isIn(join(folder, path))));
  // A submodule's `.git` names programs that our own git would run.
  const isInnerGit = isIn(own) && /\/\.git(\/|$)/i.test(path);
  if (isInnerGit || isAmong(CONFIG_PATHS, [project.root, own, ...extraFolders]) || trusted.some(isIn))
    return "Only the operator changes the team's config, its memory or git's own files. Tell them what you would change.";
  if (isAmong(PROMPT_PATHS, agent.role === PROMPT_ROLE ? [project.root] : [project.root, own])) {
    return `Only ${PROMPT_ROLE} edits roles and skills, and only in a worktree, for the operator to land. Say what you would change.`;
  }
  if (agent.workspace?.shared === false && isWithin(path, scratchPath(project, agent))) return null;
  if (isIn(dirname(project.state)) && (agent.workspace?.shared !== false || !isIn(own))) {
    return `That is the team's state, or another agent's worktree. Write in your own folder, ${own}.`;
  }
  // A member's folder may hold many projects, this one among them.
  const isHeld = (folder: string): boolean => isIn(folder) && (isWithin(folder, project.root) || !isIn(project.root));
  if (agent.workspace?.site ? [own, ...extraFolders].some(isHeld) : isIn(own)) {
    if (mayWrite(state, agent)) return null;
    if (agent.access === 'write')
      return 'Agents share this folder, so you may write only while a task of yours is running.';
    return `Your role edits no files. ${agent.access === 'plan' ? 'Dispatch a worker for this change' : 'Describe the change in your result'}.`;
  }
  if (isIn(project.root)) return `That is the operator's checkout. Make the change in your own worktree, ${own}.`;
  return isIn(packagePath()) ? "Those are the supervisor's own files, which hold the built-in roles and hooks." : null;
}
