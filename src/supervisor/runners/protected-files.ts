import type { Checkout } from '../../git/git.ts';
import { fileAt } from '../../git/history.ts';
import { PROMPT_ROLE } from '../../protocol/role.ts';
import type { Task } from '../../protocol/task.ts';
import { powerKeysIn } from '../../roster/role-file.ts';
import { CONFIG_PATHS, PROMPT_PATHS } from '../guard.ts';

/** What the guard denies to file tools, a shell can still write. This says why such a commit may not be merged. */
export async function trespassOf(
  worktree: Checkout,
  task: Task,
  commit: string,
  files: string[],
): Promise<string | null> {
  // A link in the place of a folder above would bring in files from anywhere.
  const touches = (file: string, path: string): boolean => file.startsWith(path) || path.startsWith(file);
  const beneath = (paths: string[]): string[] =>
    files.filter((file) => paths.some((path) => touches(`${file.toLowerCase()}/`, `${path}/`)));
  const restore = `Put them back as \`git show ${task.base}:FILE\` has them, and say in your result what you would change.`;
  const config = beneath(CONFIG_PATHS);
  if (config.length > 0) return `Only the operator changes ${config.join(', ')}. ${restore}`;
  const prompts = beneath(PROMPT_PATHS);
  if (prompts.length > 0 && task.role !== PROMPT_ROLE)
    return `Only ${PROMPT_ROLE} edits prompts, and you changed ${prompts.join(', ')}. ${restore}`;
  for (const file of prompts.filter((name) => name.toLowerCase().endsWith('.md'))) {
    const [before, after] = await Promise.all([task.base ?? commit, commit].map((at) => powersAt(worktree, at, file)));
    if (after !== before && after !== '')
      return `${file} sets hooks, MCP servers or permissions, which only the operator may. Take that out.`;
  }
  return null;
}

/** From the keys themselves, since a file that is no role to us, such as a skill, may still be obeyed by the engine. */
async function powersAt(worktree: Checkout, commit: string, file: string): Promise<string> {
  return powerKeysIn(new TextDecoder().decode((await fileAt(worktree, commit, file)) ?? undefined));
}
