import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withOwnCargoTarget } from '../../../src/supervisor/environment/tools.ts';
import { checkout, temporaryFolder } from '../../git/repository.ts';
import { teamWith } from '../worktrees/team.ts';

const WORKTREE = 'state/worktrees/a1';
const config = (line: string) => `[build]\n${line}\n`;

test.each([
  [[], {}, {}],
  [[], { CARGO_TARGET_DIR: 'out' }, { '.cargo/config.toml': config('target-dir = "/shared"') }],
  [[], {}, { [`${WORKTREE}/.cargo/config.toml`]: config('target-dir = "out"') }],
  [[], {}, { '.cargo/config.toml': config('# target-dir = "/shared"') }],
  [['CARGO_TARGET_DIR'], { CARGO_TARGET_DIR: '/shared' }, {}],
  [['CARGO_TARGET_DIR'], { CARGO_BUILD_TARGET_DIR: '../target' }, {}],
  [['CARGO_TARGET_DIR'], {}, { '.cargo/config.toml': config('target-dir = "target"') }],
  [['CARGO_TARGET_DIR'], {}, { [`${WORKTREE}/.cargo/config`]: "build.target-dir = '../target'" }],
  [['CARGO_BUILD_BUILD_DIR'], {}, { '.cargo/config.toml': config('build-dir = "/shared"') }],
])('a worktree gets its own %j, with %j and %j', (names, variables, files) => {
  const { path: HOME, write } = checkout(temporaryFolder(), {});
  write(files);
  const project = { root: join(HOME, 'shop'), state: join(HOME, 'state'), teamId: 'a' };
  expect(withOwnCargoTarget(project, join(HOME, WORKTREE), { HOME, ...variables })).toEqual({
    HOME,
    ...variables,
    ...Object.fromEntries(names.map((name) => [name, join(HOME, 'state/tools/a1/target')])),
  });
});

test("a check does not build in the operator's target folder", async () => {
  const { check, team } = await teamWith({});
  team.env.CARGO_TARGET_DIR = '/shared';
  expect((await check('echo "$CARGO_TARGET_DIR"')).output).toContain('/tools/check-1/target\n');
});
