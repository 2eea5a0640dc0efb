import fs, { cpSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeWhole } from '../../src/system/files.ts';
import { claimProject, rootFile } from '../../src/system/project.ts';
import { refusal } from '../refusal.ts';

/** A Mac's disk, for the one name `shop`: any letter case finds it, and resolving a path keeps the case that was typed. */
function ignoreCase() {
  const onDisk = (path: unknown) => String(path).replace(/\/shop\b/i, '/shop');
  const real = { ...fs };
  const typed = (path: string) => real.realpathSync(onDisk(path)) && path;
  for (const name of ['statSync', 'readFileSync', 'rmSync'])
    fs[name] = (path, ...rest) => real[name](onDisk(path), ...rest);
  Object.assign(fs, { realpathSync: Object.assign(typed, { native: typed }) });
  syncBuiltinESMExports();
  onTestFinished(() => {
    for (const name of ['statSync', 'readFileSync', 'rmSync', 'realpathSync']) fs[name] = real[name];
    syncBuiltinESMExports();
  });
}

function createHome() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-project-')));
  onTestFinished(() => rmSync(home, { recursive: true }));
  mkdirSync(join(home, 'shop/src'), { recursive: true });
  return { home, claim: (folder) => claimProject(join(home, folder), { HOME: home }) };
}

test('a subfolder belongs to the project above it, unless that is the home folder', () => {
  const { home, claim } = createHome();
  expect(claim('.').root).toBe(home);
  expect(claim('shop').root).toBe(join(home, 'shop'));
  expect(claim('shop/src')).toEqual(claim('shop'));
});

test('a moved project keeps its team, and a copy gets its own', () => {
  const { home, claim } = createHome();
  const { teamId, state, root } = claim('shop');
  writeWhole(rootFile(state), root);
  cpSync(root, join(home, 'copy'), { recursive: true });
  expect(claim('copy').teamId).not.toBe(teamId);
  renameSync(root, join(home, 'moved'));
  expect(claim('moved').teamId).toBe(teamId);
});

test('a folder that is reached in another letter case is the same project', () => {
  const { claim } = createHome();
  const project = claim('shop');
  writeWhole(rootFile(project.state), project.root);
  ignoreCase();
  expect(claim('SHOP')).toEqual(project);
  expect(claim('Shop/src')).toEqual(project);
  expect(claim('shop')).toEqual(project);
});

test.for(['file', 'link'])('a copy whose .git is a %s to the same folder does not take the id away', (kind) => {
  const { home, claim } = createHome();
  mkdirSync(join(home, 'git'));
  if (kind === 'file') writeWhole(join(home, 'shop/.git'), `gitdir: ${home}/git\n`);
  else symlinkSync(join(home, 'git'), join(home, 'shop/.git'));
  const project = claim('shop');
  writeWhole(rootFile(project.state), project.root);
  cpSync(project.root, join(home, 'copy'), { recursive: true });
  expect(() => claim('copy')).toThrow(refusal('shared-git-folder'));
  expect(claim('shop')).toEqual(project);
});
