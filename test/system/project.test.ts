import { cpSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeWhole } from '../../src/system/files.ts';
import { claimProject, rootFile } from '../../src/system/project.ts';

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
