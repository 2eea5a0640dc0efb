import { existsSync, lstatSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { mayBeSandboxed } from '../../engines/claude/sandbox.ts';
import { hooksFolder } from '../../git/git-folder.ts';
import { recordFile } from '../../git/private-files.ts';
import type { Variables } from '../../store/environment-files.ts';
import { writeWhole } from '../../system/files.ts';
import { packagePath } from '../../system/package.ts';
import type { Project } from '../../system/project.ts';
import { toolsFolder } from './tools-folder.ts';

// Worktrees share a repository with the operator, and processes a machine. These keep what is theirs from a slip, and
// are no barrier to a program that sets out to get round them.

/** All that git runs on the side that gives the command. */
const GIT_HOOKS = [
  ...['applypatch-msg', 'pre-applypatch', 'post-applypatch', 'pre-commit', 'pre-merge-commit', 'prepare-commit-msg'],
  ...['commit-msg', 'post-commit', 'pre-rebase', 'post-checkout', 'post-merge', 'pre-push', 'post-rewrite'],
  ...['reference-transaction', 'post-index-change', 'sendemail-validate'],
];

const KILLERS = ['kill', 'pkill', 'killall', 'fuser', 'lsof'];

/** Adds to the variables of the worktree at `path` what guards the operator's refs, stash, git settings and programs. */
export async function withStandIns(project: Project, path: string, variables: Variables): Promise<Variables> {
  const mark = recordFile({ path, env: variables }, 'nexus-shared');
  if (!mark) return variables;
  // By this the stand-in for git knows our worktrees from a repository that a test has made.
  if (!existsSync(mark)) writeWhole(mark, '');
  const NEXUS_STAND_INS = packagePath('hooks/stand-ins');
  const withGit = { ...variables, NEXUS_STAND_INS, PATH: `${NEXUS_STAND_INS}:${variables.PATH}` };
  const guard = await refGuard(project, path, dirname(mark), variables);
  // A sandbox keeps the operator's home and processes itself, and what it confines must not write files that run outside it.
  // On macOS git fails if a file of settings is hidden from it.
  if (mayBeSandboxed(project.root, variables))
    return process.platform === 'darwin' ? withGit : { ...withGit, ...guard };
  const tools = toolsFolder(project, path);
  return { ...withGit, ...guard, ...ownGlobalSettings(tools, variables), ...ownProcesses(tools, path, withGit) };
}

/** Gives git our hooks in any worktree of this repository, and in no other repository. */
async function refGuard({ state }: Project, path: string, record: string, variables: Variables): Promise<Variables> {
  const [hooks, settings] = [join(state, 'git-hooks'), join(state, 'git-hooks', 'config')];
  for (const name of GIT_HOOKS) link(packagePath('hooks/git-hook.sh'), join(hooks, name));
  // Housekeeping packs every ref, which the hook cannot tell from deleting them.
  writeWhole(settings, `[core]\nhooksPath = ${configValue(hooks)}\n[gc]\nauto = 0\n[maintenance]\nauto = false\n`);
  const records = dirname(record).replace(/[\\*?[\]]/g, '\\$&');
  const include = `${shellWord(`includeIf.gitdir:${records}/*.path`)}=${shellWord(settings)}`;
  return {
    // What `git -c` sets. With GIT_CONFIG_COUNT, git fails wherever variables with KEY in their name are withheld.
    GIT_CONFIG_PARAMETERS: [include, variables.GIT_CONFIG_PARAMETERS].filter(Boolean).join(' '),
    NEXUS_GIT_GUARD: include,
    NEXUS_GIT_RECORD: record,
    NEXUS_GIT_HOOKS: await hooksFolder({ path, env: variables }),
  };
}

/** `git config --global` writes a file of the worktree's own, which begins by including the operator's. */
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
  // A script may choose among them by which is installed.
  const installed = KILLERS.filter(
    (name) => name === 'kill' || PATH.split(':').some((each) => existsSync(join(each, name))),
  );
  for (const name of installed) link(packagePath('hooks/own-processes.sh'), join(folder, name));
  // `kill` is built into shells, and Claude Code runs this before each command. Only the shell knows its jobs.
  const theirs = CLAUDE_ENV_FILE ? `[ ! -f ${shellWord(CLAUDE_ENV_FILE)} ] || . ${shellWord(CLAUDE_ENV_FILE)}\n` : '';
  const kill = `function kill { case "$*" in *%*) builtin kill "$@" ;; *) ${shellWord(join(folder, 'kill'))} "$@" ;; esac; }\n`;
  writeWhole(script, theirs + kill);
  return { PATH: `${folder}:${PATH}`, NEXUS_WORKTREE: path, CLAUDE_ENV_FILE: script };
}

/** An installer may have put a file in its place, or an upgrade have moved the target. */
function link(target: string, path: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() && readlinkSync(path) === target) return;
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  symlinkSync(target, path);
}

function shellWord(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

function configValue(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}
