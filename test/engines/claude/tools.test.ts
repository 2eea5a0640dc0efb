import { mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { describePermission, writtenPath } from '../../../src/engines/claude/tools.ts';

const worktree = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-tools-')));
afterAll(() => rmSync(worktree, { recursive: true }));

const describe = (tool, input, cwd = worktree) => describePermission({ tool, input, cwd }, worktree);
const write = (path) => describe('Write', { file_path: path, content: 'new\n' });

test("a grant for edits covers the worktree, but not the engine's settings, git's files or a link that leads out", () => {
  symlinkSync(join(worktree, '..'), join(worktree, 'out'));
  expect(write('src/a.ts').rule).toEqual({ tool: 'Edit', subject: 'any file in <worktree>' });
  for (const path of ['.claude/settings.json', 'sub/.Claude/x', '.mcp.json', '.git'])
    expect(write(path).rule.subject).toBe(`<worktree>/${path}`);
  expect(write('out/x').rule.subject).toBe(join(worktree, '../x'));
});

test('a grant for a command holds in another worktree, but not in another folder or outside the sandbox', () => {
  const command = `rm -r ${worktree}/build ${worktree}0/build`;
  expect(describe('Bash', { command }).rule).toEqual({
    tool: 'Bash',
    subject: `rm -r <worktree>/build ${worktree}0/build`,
  });
  expect(describe('Bash', { command }, join(worktree, 'sub')).rule.tool).toBe('Bash (in <worktree>/sub)');
  expect(describe('Bash', { command, dangerouslyDisableSandbox: true }).text).toContain('outside the sandbox');
});

test('overwriting shows what is lost, also of a file too large to compare', () => {
  writeFileSync(join(worktree, 'small'), 'old\n');
  writeFileSync(join(worktree, 'large'), 'x'.repeat(2_000_000));
  expect(write('small').detail).toContain('-old\n+new\n');
  expect(write('large').detail).toMatch(/2000000 bytes.*\nnew\n$/);
});

test('a file tool that names no file cannot be vetted', () => {
  expect(() => writtenPath({ tool: 'Write', input: { path: 'x' }, cwd: worktree })).toThrow();
});
