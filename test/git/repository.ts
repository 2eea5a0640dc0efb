import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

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

const CONFIG = '[user]\nname = Operator\nemail = operator@example.com\n[maintenance]\nauto = false\n';

/** Each repository that has been made, by its files. Starting git is most of what a test costs. */
const made = new Map<string, Record<string, Buffer>>();

/** Every file beneath a folder. */
export function filesIn(folder: string): Record<string, Buffer> {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  const files = names.filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(folder, name))]));
}

/** A real repository that sees none of this machine's git settings. With `files`, it has one commit. */
export function repository(files = { 'a.txt': lines(), 'b.txt': lines(), '.gitignore': '*.log\n' }) {
  const home = temporaryFolder();
  const project = checkout(join(home, 'my project'), {
    PATH: process.env.PATH,
    HOME: home,
    GIT_CONFIG_NOSYSTEM: '1',
    NEXUS_CONFINE: 'off',
  });
  mkdirSync(project.path);
  const key = JSON.stringify(files);
  if (made.has(key)) {
    project.write(made.get(key));
    return project;
  }
  project.git('init', '-q', '-b', 'main', '--template=');
  appendFileSync(join(project.path, '.git/config'), CONFIG);
  if (!files) return project;
  project.commit(files, 'First');
  made.set(key, filesIn(project.path));
  return project;
}

/** A worktree beside the project, on `branch` if one is given. */
export async function worktreeOf(project, branch, commit = 'HEAD') {
  const worktree = checkout(join(project.env.HOME, 'state', branch ?? 'a1'), project.env);
  project.git('worktree', 'add', '-q', ...(branch ? ['-b', branch] : ['--detach']), worktree.path, commit);
  return worktree;
}

/** Puts `branch` at a new commit on `parent`, with no checkout. A content of null deletes the file. */
export function commitOn({ path, env }, branch: string, parent: string, files, message = 'Change') {
  const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}`;
  const changes = Object.entries<string | null>(files).map(([name, text]) =>
    text === null ? `D ${JSON.stringify(name)}` : `M 100644 inline ${JSON.stringify(name)}\n${data(text)}`,
  );
  const header = [`commit refs/heads/${branch}`, 'mark :1', 'committer Agent <agent@example.com> now', data(message)];
  const input = [...header, `from ${parent}`, ...changes, '', 'get-mark :1', ''].join('\n');
  const args = ['fast-import', '--quiet', '--date-format=now'];
  return execFileSync('git', args, { cwd: path, env, input, encoding: 'utf8' }).trim();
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
