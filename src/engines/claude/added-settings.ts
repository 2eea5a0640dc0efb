import { existsSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Launch } from '../engine.ts';
import { otherMemoryFolders, projectsFolder } from './auto-memory.ts';
import { scriptsNamedIn } from './loaded-files.ts';
import { disablesHooks, settingsAt, type UserSettings } from './user-settings.ts';

export type Rules = { deny: string[]; ask: string[] };

type Place = Pick<Launch, 'projectRoot' | 'top' | 'cwd' | 'env'>;

const PATH_RULE = /^(Read|Edit)\((.+)\)$/s;

/**
 * The permission rules that an agent gets beside those that its Claude Code finds. All of them tighten: the operator's
 * rules as their checkout has them now, committed or not, and a ban on writing their auto-memory.
 */
export function addedRules(place: Place): Rules {
  const memory = [`${anchor(projectsFolder(place))}/*/memory`, ...otherMemoryFolders(place).map(anchor)];
  return {
    deny: [...carried('deny', place), ...memory.map((folder) => `Edit(${folder}/**)`)],
    ask: carried('ask', place),
  };
}

/** The instruction files that the operator leaves out by their full path, as the worktree has them. */
export function addedExcludes({ projectRoot, top, cwd, env }: Place): string[] {
  return settingsAt(cwd, env)
    .flatMap(({ claudeMdExcludes }) => claudeMdExcludes)
    .flatMap((pattern) => {
      // Such as `**/project/docs/CLAUDE.md`, which names a folder that the worktree's path does not have.
      const named = [projectRoot, `**/${basename(projectRoot)}`].find((root) => pattern.startsWith(`${root}/`));
      return named ? [top + pattern.slice(named.length)] : [];
    });
}

/** The hooks that the operator's project settings have and the worktree's lack, as after an uncommitted edit. */
export function addedHooks({ projectRoot, top, cwd, env }: Place): Record<string, unknown[]> {
  const file = join(relative(top, cwd), '.claude/settings.json');
  const layers = settingsAt(join(projectRoot, relative(top, cwd)), env);
  const theirs = Object.entries(layers.find((layer) => layer.file === join(projectRoot, file))?.hooks ?? {});
  if (theirs.length === 0 || disablesHooks(layers)) return {};
  // The operator may have moved to a branch with other scripts, and a hook whose script is missing can block every call.
  if (!scriptsNamedIn(projectRoot, file).every((script) => existsSync(join(top, script)))) return {};
  const own = settingsAt(cwd, env).find((layer) => layer.file === join(top, file))?.hooks ?? {};
  const lacks = (event: string, group: unknown): boolean =>
    ![own[event]].flat().some((other) => isDeepStrictEqual(other, group));
  return Object.fromEntries(
    theirs.map(([event, groups]) => [event, [groups].flat().filter((one) => lacks(event, one))]),
  );
}

function carried(kind: keyof Rules, place: Place): string[] {
  const { projectRoot, top, cwd, env } = place;
  if (top === projectRoot) return [];
  const found = settingsAt(cwd, env).flatMap(({ permissions }) => permissions[kind]);
  const start = join(projectRoot, relative(top, cwd));
  const rules = settingsAt(start, env).flatMap((layer) =>
    layer.permissions[kind].flatMap((rule) => {
      const [, tool, pattern] = PATH_RULE.exec(rule) ?? [];
      if (!tool || !pattern) return found.includes(rule) ? [] : [rule];
      // A later `!` rule takes paths out of the earlier ones, so such a list is left to the file that has it.
      const isCarved = layer.permissions[kind].some((other) => other.startsWith(`${tool}(!`));
      if (isCarved && !/^~?\//.test(pattern)) return [];
      return inBothCheckouts(absolute(pattern, layer, start, place), place).map((path) => `${tool}(${path})`);
    }),
  );
  return [...new Set(rules)];
}

/** Claude Code's patterns start at `//` for the root, `~/`, `/` for the settings' own folder, or else where it started. */
function absolute(pattern: string, { folder }: UserSettings, start: string, { env }: Place): string {
  if (pattern.startsWith('//')) return pattern;
  if (pattern.startsWith('~/')) return anchor(env.HOME ?? '/') + pattern.slice(1);
  if (pattern.startsWith('/')) return anchor(folder) + pattern;
  const path = pattern.replace(/^\.\//, '');
  // As in `.gitignore`, a bare name matches at any depth.
  return `${anchor(start)}/${/\/./.test(path) ? '' : '**/'}${path}`;
}

/** A rule about the operator's checkout holds for the agent's copy of those files, and still for the operator's own. */
function inBothCheckouts(path: string, { projectRoot, top }: Place): string[] {
  const root = anchor(projectRoot);
  return path.startsWith(`${root}/`) ? [path, anchor(top) + path.slice(root.length)] : [path];
}

function anchor(folder: string): string {
  return `/${folder.replace(/\/+$/, '').replace(/[\\*?[\]]/g, '\\$&')}`;
}
