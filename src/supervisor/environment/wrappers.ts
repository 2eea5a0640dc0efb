import { existsSync, lstatSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { mayBeSandboxed } from '../../engines/claude/sandbox.ts';
import { hooksFolder } from '../../git/git-folder.ts';
import { recordFile } from '../../git/private-files.ts';
import type { Variables } from '../../store/environment-files.ts';
import { writeWhole } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import type { Project } from '../../system/project.ts';
import { shellWord } from '../../system/shell-word.ts';
import { toolsFolder } from './tools.ts';

// Worktrees share the operator's repository and machine. These wrappers and hooks protect the
// operator's refs, config and processes from an agent's mistakes, but not from an attack.

const GIT_HOOKS = [
  ...['applypatch-msg', 'pre-applypatch', 'post-applypatch', 'pre-commit', 'pre-merge-commit', 'prepare-commit-msg'],
  ...['commit-msg', 'post-commit', 'pre-rebase', 'post-checkout', 'post-merge', 'pre-push', 'post-rewrite'],
  ...['reference-transaction', 'post-index-change', 'sendemail-validate'],
];

/**
 * Automatic gc is off, because our hook would mistake its packing of refs for deleting them. So is the order file, since
 * git fails if a worktree lacks it.
 */
const WORKTREE_SETTINGS = '[gc]\nauto = 0\n[maintenance]\nauto = false\n[diff]\norderFile = /dev/null\n';

const KILLERS = ['kill', 'pkill', 'killall', 'fuser', 'lsof'];

/** Adds variables that keep agents away from the operator's refs, stash, config and processes. */
export async function withWrappers(project: Project, path: string, variables: Variables): Promise<Variables> {
  const mark = recordFile({ path, env: variables }, 'nexus-shared');
  if (!mark) return variables;
  // The git wrapper uses this file to tell our worktrees from repositories that tests create.
  if (!existsSync(mark)) writeWhole(mark, '');
  const NEXUS_STAND_INS = packagePath('hooks/stand-ins');
  const withGit = { ...variables, NEXUS_STAND_INS, PATH: `${NEXUS_STAND_INS}:${variables.PATH}` };
  const guard = await refGuard(project, path, dirname(mark), variables);
  // In a sandbox, skip the global-config and process wrappers: the sandbox protects both, and its code must not write
  // scripts that run outside it. On macOS skip our hooks too, since git fails there if the sandbox hides a config file.
  if (mayBeSandboxed(project.root, variables))
    return process.platform === 'darwin' ? withGit : { ...withGit, ...guard };
  const tools = toolsFolder(project, path);
  return { ...withGit, ...guard, ...ownGlobalSettings(tools, variables), ...ownProcesses(tools, path, withGit) };
}

/** Makes git use our hooks in every worktree of this repository, and in no other repository. */
async function refGuard({ state }: Project, path: string, record: string, variables: Variables): Promise<Variables> {
  const [hooks, settings] = [join(state, 'git-hooks'), join(state, 'git-hooks', 'config')];
  for (const name of GIT_HOOKS) link(packagePath('hooks/git-hook.sh'), join(hooks, name));
  writeWhole(settings, `[core]\nhooksPath = ${configValue(hooks)}\n${WORKTREE_SETTINGS}`);
  const records = dirname(record).replace(/[\\*?[\]]/g, '\\$&');
  const include = `${shellWord(`includeIf.gitdir:${records}/*.path`)}=${shellWord(settings)}`;
  return {
    // Use the variable behind `git -c`. GIT_CONFIG_KEY_0 could be filtered out as a secret.
    GIT_CONFIG_PARAMETERS: [include, variables.GIT_CONFIG_PARAMETERS].filter(Boolean).join(' '),
    NEXUS_GIT_GUARD: include,
    NEXUS_GIT_RECORD: record,
    NEXUS_GIT_HOOKS: await hooksFolder({ path, env: variables }),
  };
}

/** Points `git config --global` at a per-worktree file, which includes the operator's config. */
function ownGlobalSettings(
  tools: string,
  { GIT_CONFIG_GLOBAL, HOME = '', XDG_CONFIG_HOME = '' }: Variables,
): Variables {
  const file = join(tools, 'nexus-gitconfig');
  const theirs = GIT_CONFIG_GLOBAL
    ? [GIT_CONFIG_GLOBAL]
    : [`${XDG_CONFIG_HOME || '~/.config'}/git/config`, '~/.gitconfig'];
  if (!existsSync(file))
    writeWhole(file, `[include]\n${theirs.map((each) => `path = ${configValue(each)}\n`).join('')}`);
  return { GIT_CONFIG_GLOBAL: file, NEXUS_GIT_HOME: GIT_CONFIG_GLOBAL ? '' : `${HOME}:${XDG_CONFIG_HOME}` };
}

function ownProcesses(tools: string, path: string, { PATH = '', CLAUDE_ENV_FILE }: Variables): Variables {
  const [folder, script] = [join(tools, 'process-stand-ins'), join(tools, 'shell.sh')];
  // Wrap only programs that are installed, or a script that tests for a missing program would find our wrapper.
  const installed = KILLERS.filter(
    (name) => name === 'kill' || PATH.split(':').some((each) => existsSync(join(each, name))),
  );
  for (const name of installed) link(packagePath('hooks/own-processes.sh'), join(folder, name));
  // Claude Code sources this script before each command. It wraps `kill`, except for job ids.
  const theirs = CLAUDE_ENV_FILE ? `[ ! -f ${shellWord(CLAUDE_ENV_FILE)} ] || . ${shellWord(CLAUDE_ENV_FILE)}\n` : '';
  const kill = `function kill { case "$*" in *%*) builtin kill "$@" ;; *) ${shellWord(join(folder, 'kill'))} "$@" ;; esac; }\n`;
  writeWhole(script, theirs + kill);
  return { PATH: `${folder}:${PATH}`, NEXUS_WORKTREE: path, CLAUDE_ENV_FILE: script };
}

/** Creates a symlink, or repairs it if an installer replaced it or an upgrade moved its target. */
function link(target: string, path: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() && readlinkSync(path) === target) return;
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  symlinkSync(target, path);
}

function configValue(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}
