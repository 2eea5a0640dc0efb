import { expect, test } from 'vitest';
import { EMPTY_STATE } from '../../src/protocol/state.ts';
import { denyWrite } from '../../src/supervisor/guard.ts';
import { packagePath } from '../../src/system/package.ts';

const project = { root: '/absent/shop', teamId: 'aa', state: '/absent/teams/aa' };
const worktree = { path: '/absent/teams/aa/worktrees/a1', shared: false };
const shared = { path: project.root, shared: true };

function deny(access, workspace, path, taskState = 'running') {
  const state = { ...EMPTY_STATE, tasks: [{ id: 't1', state: taskState }] };
  return denyWrite(project, state, { access, workspace, task: 't1', duty: null }, path);
}

test('only a writer edits its worktree', () => {
  expect(deny('write', worktree, `${worktree.path}/a.ts`)).toBeNull();
  expect(deny('write', worktree, `${worktree.path}/lib/.git/config`)).toMatch(/\bgit\b/i);
  expect(deny('plan', worktree, `${worktree.path}/a.ts`)).toMatch(/dispatch/i);
  expect(deny('read', worktree, `${worktree.path}/a.ts`)).toMatch(/describe/i);
});

test('in a shared folder a writer edits only while its task runs, and never the config', () => {
  expect(deny('write', shared, '/absent/shop/a.ts')).toBeNull();
  expect(deny('write', shared, '/absent/shop/a.ts', 'queued')).toMatch(/task.*running/);
  expect(deny('write', shared, '/absent/shop/.NEXUS/Config.json')).toContain('operator');
});

test("another team's state and the built-in roles are out of reach, and the rest is left to the user's permissions", () => {
  expect(deny('write', worktree, '/absent/teams/bb/journal.jsonl')).toContain('state');
  expect(deny('write', worktree, `${worktree.path}0/a.ts`)).toContain('another agent');
  expect(deny('write', worktree, packagePath('agents/cto.md'))).toContain('supervisor');
  expect(deny('write', worktree, '/absent/shop-notes/a.md')).toBeNull();
});
