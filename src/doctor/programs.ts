import { existsSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { askGit, type Checkout, git, requireGit, tryGit } from '../git/git.ts';
import { listPaths, readable } from '../git/paths.ts';
import { headline, shortCommit } from '../protocol/text.ts';
import type { Environment } from '../system/project.ts';
import { type Finding, failed, ok, warning } from './finding.ts';

export async function checkNode(version: string): Promise<Finding> {
  const oldest = manifest.engines.node.replace('>=', '');
  if (version.localeCompare(oldest, 'en', { numeric: true }) < 0)
    return failed(`Node ${version} is too old.`, `Install Node ${oldest} or later: https://nodejs.org`);
  // The supervisor's file lock is native code, so check that it loads in this Node.
  await import('fs-native-extensions');
  return ok(`${version} at ${process.execPath}`);
}

export async function checkGit(root: string, env: Environment, isProject = true): Promise<Finding> {
  await requireGit(env);
  const version = (await git({ path: '/', env }, ['version'])).replace('git version ', '');
  if (!isProject) return ok(`${version}; ${root} is not a project, so run \`doctor\` in one too`);
  const shared = 'so all agents work in that folder, and only one at a time may edit.';
  if (!existsSync(join(root, '.git')))
    return warning(`${root} is not a git repository, ${shared}`, 'Run `git init`, and make a first commit.');
  const { yes, stdout } = await askGit({ path: root, env }, ['rev-parse', '--quiet', '--verify', 'HEAD^{commit}']);
  if (!yes) return warning(`${root} has no commit, ${shared}`, 'Make a first commit.');
  const broken = await brokenFilter({ path: root, env });
  if (broken) return failed(broken, 'Install or unlock the git filter, so that `git worktree add` works.');
  if ((await tryGit({ path: root, env }, ['var', 'GIT_AUTHOR_IDENT'])).code !== 0)
    return warning(
      'git does not know who you are, so no goal can land.',
      'Set `user.name` and `user.email` with `git config --global`.',
    );
  return ok(`${version}; ${root} is at ${shortCommit(stdout.toString())}`);
}

/** Tries each required git filter, such as LFS, on one file, and describes the first failure. */
async function brokenFilter(project: Checkout): Promise<string | null> {
  const { stdout } = await askGit(project, ['config', '--type=bool', '--get-regexp', '^filter\\..*\\.required$']);
  const env = { GIT_LITERAL_PATHSPECS: '0', GIT_LFS_SKIP_SMUDGE: '1' };
  for (const name of new Set(stdout.toString().match(/(?<=^filter\.)[\w-]+(?=\.required true$)/gm))) {
    const [file] = await listPaths(project, ['ls-files', '-z', '--', `:(attr:filter=${name})`], { env });
    const tried =
      file && (await tryGit(project, ['cat-file', '--filters', `:${readable(file)}`], { env, maxBytes: 1 }));
    if (tried && tried.code !== 0 && !tried.cut)
      return `git's filter ${name} fails, so no worker can start: ${headline(tried.stderr, 300)}`;
  }
  return null;
}

export async function checkPty(): Promise<Finding> {
  // Import here, so that a native module that fails to load fails only this check.
  const { Pty } = await import('../terminal/pty.ts');
  const program = { file: '/bin/sh', args: ['-c', 'test -t 0 && test -t 1 && echo terminal'], cwd: '/', env: {} };
  let output = '';
  const { code } = await new Pty(program, { width: 80, height: 24 }, (bytes) => {
    output += bytes.toString();
  }).exited;
  if (output.trim() !== 'terminal')
    throw new Error(`A shell on a pseudo-terminal exited with ${code}, and printed "${headline(output, 200)}".`);
  return ok('a shell ran on a pseudo-terminal');
}
