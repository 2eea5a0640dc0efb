import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ensureWorktree, switchBranch } from '../../src/git/worktrees.ts';

export const ODD_NAMES = ['-rf', ':(top)x', '*', 'a b/"c".txt', 'line\nbreak', '협업.md'];

/** Numbered lines, some replaced: far enough apart, two changes merge cleanly. */
export function lines(changes = {}) {
  return Array.from({ length: 12 }, (_, index) => `${changes[index + 1] ?? index + 1}\n`).join('');
}

/** A folder with a space in its path, deleted after the test. */
export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'nexus test ')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A real repository that sees none of this machine's git settings. With `files`, it has one commit. */
export function repository(files = { 'a.txt': lines(), 'b.txt': lines(), '.gitignore': '*.log\n' }) {
  const home = temporaryFolder();
  const project = checkout(join(home, 'my project'), { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: '1' });
  mkdirSync(project.path);
  project.git('init', '-q', '-b', 'main');
  project.git('config', 'user.name', 'Operator');
  project.git('config', 'user.email', 'operator@example.com');
  if (files) project.commit(files, 'First');
  return project;
}

/** A worktree beside the project, on `branch` if one is given. */
export async function worktreeOf(project, branch, commit = project.head()) {
  const worktree = checkout(join(project.env.HOME, 'state', branch ?? 'a1'), project.env);
  await ensureWorktree(project, worktree.path, commit);
  if (branch) await switchBranch(worktree, branch, commit);
  return worktree;
}

export function checkout(path, env) {
  const git = (...args) => execFileSync('git', args, { cwd: path, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  /** A content of null deletes the file. */
  const write = (files) => {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      if (content === null) rmSync(join(path, name), { recursive: true });
      else writeFileSync(join(path, name), content);
    }
  };
  return {
    path,
    env,
    git,
    write,
    read: (name) => (existsSync(join(path, name)) ? readFileSync(join(path, name), 'utf8') : null),
    head: () => git('rev-parse', 'HEAD'),
    branch: () => git('branch', '--show-current'),
    status: () => git('status', '--porcelain', '-uall'),
    files: (ref) => git('ls-tree', '-r', '-z', '--name-only', ref).split('\0').filter(Boolean),
    show: (ref, name) => `${git('show', `${ref}:${name}`)}\n`,
    hook: (name, script) => {
      mkdirSync(join(path, '.git/hooks'), { recursive: true });
      writeFileSync(join(path, '.git/hooks', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    },
    commit: (files, message = 'Change') => {
      write(files);
      git('add', '-A');
      git('commit', '-q', '-m', message);
      return git('rev-parse', 'HEAD');
    },
    /** Makes a repository inside this one. */
    nested: (name) => {
      git('init', '-q', name);
      const inner = checkout(join(path, name), env);
      inner.git('config', 'user.name', 'Agent');
      inner.git('config', 'user.email', 'agent@example.com');
      return inner;
    },
  };
}
