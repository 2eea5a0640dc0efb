import { existsSync } from 'node:fs';
import { cp, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type Confinement, runToolConfined } from '../../engines/claude/confine.ts';
import { askGit, type Checkout, git, tryGit } from '../../git/git.ts';
import type { Series } from '../../git/operator-commits.ts';
import { runTool } from '../../system/spawner.ts';
import type { ToolResult } from '../../system/tool.ts';

// A git hook may run the goal's code, and must be able to write `.git`, whose settings can name programs. So git runs
// in the sandbox together with its hooks. What needs the operator's keys, the signature and the push, is then done in
// their own repository, with no hook.

/** Returns `scratch` with its git confined, from the first command that may run a hook. */
export function confineHooks(
  project: Checkout,
  scratch: Checkout,
  sandbox: Confinement,
  signal: AbortSignal,
): Checkout {
  const site = { root: project.path, access: 'worktree', ownsGit: true } as const;
  let opened: Promise<void> | undefined;
  return {
    ...scratch,
    async run(call, { asOperator }) {
      if (!asOperator && !opened) return runTool(call, signal);
      opened ??= setGitFolderAside(scratch.path);
      await opened;
      return runToolConfined({ ...call, args: ['-c', 'commit.gpgSign=false', ...call.args] }, sandbox, site, signal);
    },
  };
}

/** Leaves the hooks a copy of `.git`. Without the link to the operator's LFS store, LFS only reads from there. */
async function setGitFolderAside(path: string): Promise<void> {
  await rename(join(path, '.git'), asideOf(path));
  await cp(asideOf(path), join(path, '.git'), { recursive: true, verbatimSymlinks: true });
  await rm(join(path, '.git/lfs'), { recursive: true, force: true });
}

/** Puts back the `.git` that no hook has had, so that git may run unconfined at `path` again. */
export async function restoreGitFolder(path: string): Promise<void> {
  if (!existsSync(asideOf(path))) return;
  await rm(join(path, '.git'), { recursive: true, force: true });
  await (existsSync(path) ? rename(asideOf(path), join(path, '.git')) : rm(asideOf(path), { recursive: true }));
}

/** It is in the team's state, beside the folder of worktrees. */
function asideOf(path: string): string {
  return join(dirname(dirname(path)), `${basename(path)}.git`);
}

/** Makes a commit with the operator's identity and signing, taking only the files and the message of `made`. */
export async function commitAgain(
  project: Checkout,
  made: string,
  { head, merge }: Series,
  signal: AbortSignal,
): Promise<string> {
  const parents = [head, ...(merge && 'parent' in merge ? [merge.parent] : [])].flatMap((parent) => ['-p', parent]);
  const signs = await git(project, ['config', '--type=bool', '--default=false', 'commit.gpgSign'], {
    asOperator: true,
  });
  const input = await git(project, ['log', '-1', '--format=%B', made, '--']);
  const args = ['commit-tree', ...(signs === 'true' ? ['-S'] : []), ...parents, `${made}^{tree}`];
  return git(project, args, { asOperator: true, input, signal });
}

/** Runs `pre-push` as a push would. `git hook run` can give a hook its input only from git 2.40. */
const PRE_PUSH = `alias.nexus-pre-push=!f() {
  git update-ref HEAD "$1" && shift && cat > "$TMPDIR/refs" || return
  if git hook run -h 2>&1 | grep -q to-stdin; then git hook run --ignore-missing --to-stdin="$TMPDIR/refs" pre-push -- "$@"
  else hook=$(git rev-parse --git-path hooks/pre-push); [ ! -x "$hook" ] || "$hook" "$@" < "$TMPDIR/refs" >&2
  fi
}; f`;

/** `tip` is the branch's head on the remote, and `args` are those of `git push`. */
type Push = { remote: string; branch: string; tip: string; commit: string; args: string[] };

/** Pushes if the confined `pre-push` hook passes. The upload of LFS files needs a login, so it is done outside. */
export async function pushConfined(
  project: Checkout,
  scratch: Checkout,
  { remote, branch, tip, commit, args }: Push,
  signal: AbortSignal,
): Promise<ToolResult> {
  const target = [remote, await git(project, ['remote', 'get-url', '--push', '--', remote])];
  const options = { asOperator: true, input: `${commit} ${commit} refs/heads/${branch} ${tip}\n`, signal };
  const env = { GIT_LFS_SKIP_PUSH: '1' };
  const gate = await tryGit(scratch, ['-c', PRE_PUSH, 'nexus-pre-push', commit, ...target], { ...options, env });
  if (gate.code !== 0) return { ...gate, stderr: `Your pre-push hook failed in the sandbox.\n${gate.stderr}` };
  const upload = (await usesLfs(project, commit)) && (await tryGit(project, ['lfs', 'pre-push', ...target], options));
  if (upload && upload.code !== 0) return upload;
  return tryGit(project, ['push', '--no-verify', '--recurse-submodules=no', ...args], { asOperator: true, signal });
}

async function usesLfs(project: Checkout, commit: string): Promise<boolean> {
  const search = ['--no-literal-pathspecs', 'grep', '-qF', 'filter=lfs', commit, '--', '*.gitattributes'];
  return (await askGit(project, ['config', 'filter.lfs.clean'])).yes && (await askGit(project, search)).yes;
}
