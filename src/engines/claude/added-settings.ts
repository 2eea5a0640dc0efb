import { existsSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { sharedGitFolder } from '../../system/project.ts';
import { HIDDEN_VARIABLES, hiddenFiles } from '../default-sandbox.ts';
import type { Launch } from '../engine.ts';
import { packageCaches } from '../packages.ts';
import { otherMemoryFolders, projectsFolder } from './auto-memory.ts';
import { scriptsNamedIn } from './loaded-files.ts';
import { disablesHooks, settingsAt, type UserSettings } from './user-settings.ts';

export type Rules = { deny: string[]; ask: string[] };

type Place = Pick<Launch, 'projectRoot' | 'top' | 'cwd' | 'env' | 'remote'>;

const PATH_RULE = /^(Read|Edit)\((.+)\)$/s;

/**
 * Extra permission rules for an agent: the operator's deny and ask rules, even if uncommitted, and
 * a ban on writing to the operator's Claude Code memory. None of them grants anything.
 */
export function addedRules(place: Place): Rules {
  const memory = [`${anchor(projectsFolder(place))}/*/memory`, ...otherMemoryFolders(place).map(anchor)];
  return {
    deny: [...copiedRules('deny', place), ...memory.map((folder) => `Edit(${folder}/**)`)],
    ask: copiedRules('ask', place),
  };
}

/** The sandbox of an agent whose goal has that autonomy. No command may leave it, so none needs a permission. */
export function addedSandbox({ sandbox, projectRoot, top, env }: Launch): object | undefined {
  // Claude Code would let a worktree's commands write the repository, which has the operator's branches too.
  const repository = top === projectRoot ? null : sharedGitFolder(projectRoot);
  return (
    sandbox && {
      enabled: true,
      failIfUnavailable: true,
      autoAllowBashIfSandboxed: true,
      allowUnsandboxedCommands: false,
      filesystem: {
        allowWrite: [top, ...sandbox.writable, ...packageCaches(top, env)],
        denyWrite: repository ? [repository] : [join(projectRoot, '.nexus')],
        denyRead: hiddenFiles(env),
      },
      credentials: HIDDEN_VARIABLES,
      network: { allowedDomains: sandbox.hosts, allowLocalBinding: true },
    }
  );
}

/** The operator's `claudeMdExcludes` patterns for their checkout, rewritten for the worktree. */
export function addedExcludes({ projectRoot, top, cwd, env }: Place): string[] {
  return settingsAt(cwd, env)
    .flatMap(({ claudeMdExcludes }) => claudeMdExcludes)
    .flatMap((pattern) => {
      // Rewrite `**/project/docs/CLAUDE.md` too, since a worktree's folder has another name.
      const named = [projectRoot, `**/${basename(projectRoot)}`].find((root) => pattern.startsWith(`${root}/`));
      return named ? [top + pattern.slice(named.length)] : [];
    });
}

/** The hooks that are in the operator's project settings but not in the worktree's, such as uncommitted hooks. */
export function addedHooks({ projectRoot, top, cwd, env, remote }: Place): Record<string, unknown[]> {
  if (remote) return {};
  const file = join(relative(top, cwd), '.claude/settings.json');
  const layers = settingsAt(join(projectRoot, relative(top, cwd)), env);
  const operators = Object.entries(layers.find((layer) => layer.file === join(projectRoot, file))?.hooks ?? {});
  if (operators.length === 0 || disablesHooks(layers)) return {};
  // Add no hooks if the worktree lacks a script that they run: every tool call could be blocked.
  if (!scriptsNamedIn(projectRoot, file).every((script) => existsSync(join(top, script)))) return {};
  const own = settingsAt(cwd, env).find((layer) => layer.file === join(top, file))?.hooks ?? {};
  const lacks = (event: string, group: unknown): boolean =>
    ![own[event]].flat().some((other) => isDeepStrictEqual(other, group));
  return Object.fromEntries(
    operators.map(([event, groups]) => [event, [groups].flat().filter((one) => lacks(event, one))]),
  );
}

function copiedRules(kind: keyof Rules, place: Place): string[] {
  const { projectRoot, top, cwd, env } = place;
  if (top === projectRoot) return [];
  const found = settingsAt(cwd, env).flatMap(({ permissions }) => permissions[kind]);
  const start = join(projectRoot, relative(top, cwd));
  const rules = settingsAt(start, env).flatMap((layer) =>
    layer.permissions[kind].flatMap((rule) => {
      const [, tool, pattern] = PATH_RULE.exec(rule) ?? [];
      if (!tool || !pattern) return found.includes(rule) ? [] : [rule];
      // Do not copy a relative rule if its file has `!` exceptions, since the copy would lose those exceptions.
      const hasExceptions = layer.permissions[kind].some((other) => other.startsWith(`${tool}(!`));
      if (hasExceptions && !/^~?\//.test(pattern)) return [];
      return inBothCheckouts(absolute(pattern, layer, start, place), place).map((path) => `${tool}(${path})`);
    }),
  );
  return [...new Set(rules)];
}

/** Resolves a permission rule's path. `//path` is absolute, and `/path` is relative to the settings' folder. */
function absolute(pattern: string, { folder }: UserSettings, start: string, { env }: Place): string {
  if (pattern.startsWith('//')) return pattern;
  if (pattern.startsWith('~/')) return anchor(env.HOME ?? '/') + pattern.slice(1);
  if (pattern.startsWith('/')) return anchor(folder) + pattern;
  const path = pattern.replace(/^\.\//, '');
  // As in `.gitignore`, a bare name matches at any depth.
  return `${anchor(start)}/${/\/./.test(path) ? '' : '**/'}${path}`;
}

/** A rule about the operator's checkout applies both there and to the same path in the worktree. */
function inBothCheckouts(path: string, { projectRoot, top }: Place): string[] {
  const root = anchor(projectRoot);
  return path.startsWith(`${root}/`) ? [path, anchor(top) + path.slice(root.length)] : [path];
}

function anchor(folder: string): string {
  return `/${folder.replace(/\/+$/, '').replace(/[\\*?[\]]/g, '\\$&')}`;
}
