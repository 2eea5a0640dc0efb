import { dirname, join } from 'node:path';
import type { Checkout } from '../git/git.ts';
import { textAt } from '../git/history.ts';
import { autonomyOf, dutyKind, mayWrite } from '../kernel/index.ts';
import type { Agent } from '../protocol/agent.ts';
import { PROMPT_ROLE } from '../protocol/role.ts';
import type { State } from '../protocol/state.ts';
import type { Task } from '../protocol/task.ts';
import { powerKeysIn } from '../roster/role-file.ts';
import { isWithin, resolveLinks } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import type { Project } from '../system/project.ts';
import { scratchPath } from './runners/workspace.ts';

/** Paths in a project or worktree that agents may not write: the supervisor's trusted files, and `.git`. */
const CONFIG_PATHS = ['.nexus/config.json', '.nexus/team', '.nexus/agent-memory', '.git'];
const PROMPT_PATHS = ['.nexus/agents', '.nexus/skills', '.claude/agents', '.claude/skills'];

/**
 * Returns the reason why an agent may not edit `path`, or null to let the operator's permissions
 * decide. `path` must have its symlinks resolved. `trusted` lists protected files outside the
 * project. `extraFolders` lists the other folders that the config lets this agent write in.
 */
export function denyWrite(
  project: Project,
  state: State,
  agent: Agent,
  path: string,
  trusted: string[] = [],
  extraFolders: string[] = [],
): string | null {
  if (dutyKind(agent)?.unattended)
    return 'A scheduled agent may not edit files. Suggest the change with the `propose` tool.';
  // Compare in lower case, because macOS file names are case-insensitive.
  const isIn = (folder: string): boolean => isWithin(path.toLowerCase(), resolveLinks(folder).toLowerCase());
  const own = agent.workspace?.path ?? project.root;
  const isAmong = (paths: string[], folders: string[]): boolean =>
    folders.some((folder) => paths.some((path) => isIn(join(folder, path))));
  // Protect a submodule's `.git` too: its config can name programs that the supervisor's git would run.
  const isInnerGit = isIn(own) && /\/\.git(\/|$)/i.test(path);
  if (isInnerGit || isAmong(CONFIG_PATHS, [project.root, own, ...extraFolders]) || trusted.some(isIn))
    return "Only the operator may edit the team's config, its memory or git's files. Describe the change to the operator.";
  if (isAmong(PROMPT_PATHS, agent.role === PROMPT_ROLE ? [project.root] : [project.root, own])) {
    return `Only ${PROMPT_ROLE} may edit roles and skills, and only in its own worktree. Describe the change that you want instead.`;
  }
  if (agent.workspace?.shared === false && isWithin(path, scratchPath(project, agent))) return null;
  if (isIn(dirname(project.state)) && (agent.workspace?.shared !== false || !isIn(own))) {
    return `This path is in the team's state, or another agent's worktree. Write in your own folder, ${own}.`;
  }
  // An agent's configured folder may be a parent of the project. The project stays off limits.
  const isHeld = (folder: string): boolean => isIn(folder) && (isWithin(folder, project.root) || !isIn(project.root));
  if (agent.workspace?.site ? [own, ...extraFolders].some(isHeld) : isIn(own)) {
    if (mayWrite(state, agent)) return null;
    if (agent.access === 'write')
      return 'Agents share this folder, so you may write only while a task of yours is running.';
    return `Your role edits no files. ${agent.access === 'plan' ? 'Dispatch a worker for this change' : 'Describe the change in your result'}.`;
  }
  if (isIn(project.root))
    return `This path is in the operator's checkout. Make the change in your own worktree, ${own}.`;
  // Claude Code's sandbox confines only commands. Its own temporary folder is named after the user's id.
  if (autonomyOf(state, agent) === 'sandbox' && !/\/claude-\d+\//.test(path))
    return `This goal runs in a sandbox, so you may write only in your own folder, ${own}.`;
  return isIn(packagePath()) ? "You may not edit the supervisor's own files, such as its roles and hooks." : null;
}

/** Returns the reason to reject a commit that changes protected files. An agent's shell can bypass the edit guard. */
export async function forbiddenChange(
  worktree: Checkout,
  task: Task,
  commit: string,
  files: string[],
): Promise<string | null> {
  // Also match a protected path's parent folders: a symlink there could redirect the path.
  const touches = (file: string, path: string): boolean => file.startsWith(path) || path.startsWith(file);
  const beneath = (paths: string[]): string[] =>
    files.filter((file) => paths.some((path) => touches(`${file.toLowerCase()}/`, `${path}/`)));
  const restore = `Restore each protected file from \`git show ${task.base}:FILE\`, and describe the change in your result instead.`;
  const config = beneath(CONFIG_PATHS);
  if (config.length > 0) return `Only the operator changes ${config.join(', ')}. ${restore}`;
  const prompts = beneath(PROMPT_PATHS);
  if (prompts.length > 0 && task.role !== PROMPT_ROLE)
    return `Only ${PROMPT_ROLE} edits prompts, and you changed ${prompts.join(', ')}. ${restore}`;
  for (const file of prompts.filter((name) => name.toLowerCase().endsWith('.md'))) {
    // Look for hook, MCP and permission keys in the raw front matter, since skills can set them as well as roles.
    const powersAt = async (at: string): Promise<string> => powerKeysIn(await textAt(worktree, at, file));
    const [before, after] = await Promise.all([task.base ?? commit, commit].map(powersAt));
    if (after !== before && after !== '')
      return `${file} sets hooks, MCP servers or permissions, which only the operator may do. Remove those settings.`;
  }
  return null;
}
