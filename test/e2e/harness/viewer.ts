import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { readAddress } from '../../../src/system/address.ts';
import { packagePath } from '../../../src/system/package.ts';
import { findProject } from '../../../src/system/project.ts';
import { TestTerminal } from './terminal.ts';

export const LANDED = 'The story is over: the goal has landed';

/**
 * Someone with an empty home and an empty temp folder, in an environment built from nothing, who runs the demo. The
 * only `claude` on their PATH is the one in our node_modules.
 */
export function createViewer({ claude = true } = {}) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'nexus-test-')));
  const [bin, home, tmp] = ['bin', 'home', 'tmp'].map((name) => join(top, name));
  for (const folder of [bin, home, tmp]) mkdirSync(folder);
  if (claude) symlinkSync(packagePath('node_modules/.bin/claude'), join(bin, 'claude'));
  symlinkSync(process.execPath, join(bin, 'node'));
  for (const name of ['git', 'sh', 'bash', 'ps'])
    symlinkSync(execaSync('sh', ['-c', `command -v ${name}`]).stdout, join(bin, name));
  const PATH = claude ? `${bin}:/usr/bin:/bin` : bin;
  const env = { PATH, HOME: home, TMPDIR: tmp, LANG: 'C.UTF-8', TERM: 'xterm-256color' };
  let terminal: TestTerminal | undefined;
  onTestFinished(async () => {
    await terminal?.close();
    rmSync(top, { recursive: true, force: true });
  });

  const sample = () => join(tmp, readdirSync(tmp)[0]);
  return {
    top,
    home,
    /** The sample project, while the demo runs. */
    shop: () => join(sample(), 'shop'),
    watch(command: string[], extra: Record<string, string> = {}) {
      terminal = new TestTerminal(command, { cwd: home, env: { ...env, ...extra } });
      return terminal;
    },
    /** The folder of the supervisor's socket, which is the one thing outside the temp folder. */
    socketFolder() {
      const project = findProject(join(sample(), 'shop'), { HOME: join(sample(), 'home') });
      return dirname(readAddress(project).socket);
    },
    /** The processes whose command line names the demo's folder: the supervisor and each Claude Code. */
    processes: () =>
      execaSync('ps', ['-A', '-ww', '-o', 'args='], { lines: true }).stdout.filter((line) => line.includes(tmp)),
    expectNoTrace() {
      expect(this.processes()).toEqual([]);
      expect(readdirSync(tmp)).toEqual([]);
      expect(readdirSync(home)).toEqual([]);
    },
  };
}
