import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MemoryBackup } from '../../src/store/memory-backup.ts';
import { BackupKeeper } from '../../src/supervisor/backup.ts';
import { ifPresent, writeWhole } from '../../src/system/files.ts';
import { emptyFolder } from './folder.ts';

const ERRORS = 'agent-memory/learned/errors.md';
const RULES = 'agent-memory/rules.md';

const FILES: Record<string, string> = {
  'agent-memory/learned/.gitignore': '*\n',
  [ERRORS]: '- Run make db first.\n',
  'agent-memory/learned/roles/go-expert/MEMORY.md': '- Vet it.\n',
  'agent-memory/learned/playbooks/how-to/release.md': 'Tag it.\n',
  'agent-memory/signal-bus/.gitignore': '*\n',
  'agent-memory/signal-bus/drained.md': 's1\n',
  'agent-memory/shadow-mind/.gitignore': '*\n',
  [RULES]: '- Be brief.\r\n',
  'agent-memory/principles.md': '- Small changes.\n',
  'agent-memory/playbooks/how-to/deploy.md': 'Push it.\n',
  'agents/zig-expert.md': 'Review Zig.\n',
  'agent-memory/routing/zig-expert.yaml': 'languages: {}\n',
};

function savedProject() {
  const top = emptyFolder();
  const project = { root: join(top, 'project'), state: join(top, 'state') };
  const env = { PATH: process.env.PATH, HOME: top, GIT_CONFIG_NOSYSTEM: '1' };
  const path = (file: string): string => join(project.root, '.nexus', file);
  const read = (file: string): string | null => ifPresent(() => readFileSync(path(file), 'utf8'));
  const git = (line: string): string =>
    execaSync('git', line.split(' '), { cwd: project.root, env, extendEnv: false }).stdout;
  /** A new one each time, as a supervisor that starts has. */
  const backup = (): MemoryBackup => new MemoryBackup(project, env);
  writeWhole(join(top, '.gitconfig'), '[user]\nname = Operator\nemail = operator@example.com\n');
  for (const [file, text] of Object.entries(FILES)) writeWhole(path(file), text);
  git('init -q -b main');
  git('commit -q --allow-empty -m First');
  const status = git('status --porcelain -uall');
  backup().save();
  const all = (): object => Object.fromEntries(Object.keys(FILES).map((file) => [file, read(file)]));
  return { top, project, env, path, read, git, backup, status, all };
}

describe.for([false, true])('with the rules committed: %s', (isCommitted) => {
  test.for(['clean -fdx', 'clean -ffdx', 'clean -fx', 'clean -fdX', 'clean -fX', 'clean -fd'])(
    'everything is there after git %s',
    (command) => {
      const { git, backup, all } = savedProject();
      if (isCommitted) for (const line of [`add .nexus/${RULES}`, 'commit -qm Rules']) git(line);
      const before = git('status --porcelain -uall');
      git(command);
      backup().save();
      backup().restore();
      expect([all(), git('status --porcelain -uall')]).toEqual([FILES, before]);
    },
  );
});

test('the marks do not show in git status', () => {
  const { git, status } = savedProject();
  expect(git('status --porcelain -uall')).toBe(status);
});

test('what `git stash -u` took is left to the stash, which then pops cleanly', () => {
  const { git, backup, all, read } = savedProject();
  git('stash -u');
  backup().restore();
  expect([read(RULES), read(ERRORS)]).toEqual([null, FILES[ERRORS]]);
  backup().save();
  git('stash pop');
  expect([all(), git('stash list')]).toEqual([FILES, '']);
});

test('learned memory is back after `git stash --all`', () => {
  const { git, backup, read } = savedProject();
  git('stash --all');
  backup().restore();
  expect(read(ERRORS)).toBe(FILES[ERRORS]);
});

test.for([ERRORS, RULES, 'agent-memory/learned', 'agent-memory/shadow-mind'])('%s stays deleted', (file) => {
  const { path, git, backup } = savedProject();
  rmSync(path(file), { recursive: true });
  expect(backup().restore()).toEqual([]);
  backup().save();
  git('clean -fdx');
  expect(backup().restore()).toContain('agents/zig-expert.md');
  expect(existsSync(path(file))).toBe(false);
});

test("the operator's configuration is not restored, and no file is overwritten", () => {
  const { path, read, git, backup } = savedProject();
  const own = ['config.json', 'agent-memory/routing/gates.yaml', 'agent-memory/playbooks/pattern.md'];
  for (const file of own) writeWhole(path(file), 'mine');
  backup().save();
  git('clean -fdx');
  writeWhole(path(RULES), '- New.\n');
  backup().restore();
  expect([RULES, ...own].map(read)).toEqual(['- New.\n', null, null, null]);
});

test("another branch's rules are not brought onto this one", () => {
  const { read, git, backup } = savedProject();
  for (const line of ['switch -qc other', `add .nexus/${RULES}`, 'commit -qm Rules', 'switch -q main', 'clean -fdx'])
    git(line);
  backup().restore();
  expect([RULES, ERRORS].map(read)).toEqual([null, FILES[ERRORS]]);
});

test('a moved project is restored in its new place, and nothing is written in the old one', () => {
  const { top, project, git, backup, all } = savedProject();
  const [old, oldRoot] = [backup(), project.root];
  project.root = join(top, 'moved');
  renameSync(oldRoot, project.root);
  old.restore();
  old.save();
  git('clean -fdx');
  backup().restore();
  expect([all(), existsSync(oldRoot)]).toEqual([FILES, false]);
});

test.for(['agent-memory', 'agent-memory/learned'])('nothing is restored through a link at %s', (link) => {
  const { path, git, backup } = savedProject();
  const elsewhere = emptyFolder();
  git('clean -fdx');
  mkdirSync(join(path(link), '..'), { recursive: true });
  symlinkSync(elsewhere, path(link));
  backup().restore();
  expect(readdirSync(elsewhere)).toEqual([]);
});

test('a project outside git gets no copy and no marks', () => {
  const project = { root: emptyFolder(), state: emptyFolder() };
  writeWhole(join(project.root, '.nexus', RULES), '- Be brief.\n');
  new MemoryBackup(project, {}).save();
  expect([readdirSync(project.state), readdirSync(join(project.root, '.nexus/agent-memory'))]).toEqual([
    [],
    ['rules.md'],
  ]);
});

test('a running supervisor follows edits by hand with no command, also after a restore', async () => {
  const { project, env, path, read, git } = savedProject();
  const keeper = new BackupKeeper(project, env);
  const notes: string[] = [];
  onTestFinished(keeper.start((text) => notes.push(text)));
  for (const text of ['- One.\n', '- Two.\n']) {
    writeWhole(path(ERRORS), text);
    await expect.poll(() => readFileSync(join(project.state, 'memory-backup', ERRORS), 'utf8')).toBe(text);
    git('clean -fdx');
    keeper.restore();
    expect(read(ERRORS)).toBe(text);
  }
  expect(notes).toEqual(Array(2).fill(expect.stringContaining('restored')));
});
