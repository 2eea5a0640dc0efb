import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { seedOfflineHome } from '../engines/claude/offline-home.ts';
import { writeWhole } from '../system/files.ts';
import { claimProject, type Environment, NEXUS_IGNORE, type Project } from '../system/project.ts';
import { readUserConfig } from '../ui/user-config.ts';
import { CHECK, SAMPLE_FILES } from './sample-project.ts';

const CARRIED = /^(PATH|TERM|TERM_PROGRAM|COLORTERM|NO_COLOR|TMUX|LANG|LANGUAGE|LC_[A-Z]+|TZ)$/;

/** All that the demo takes from the viewer's environment: where programs are, the terminal and the locale. */
export function carriedOver(own: Environment): Environment {
  return Object.fromEntries(Object.entries(own).filter(([name]) => CARRIED.test(name)));
}

/** Fills the empty folder `top` with the sample project and a home, and gives the environment that keeps to them. */
export async function prepareSample(
  top: string,
  modelUrl: string,
  own: Environment,
): Promise<{ project: Project; env: Environment }> {
  const root = join(top, 'shop');
  const home = join(top, 'home');
  const bin = join(top, 'bin');
  const env = {
    ...carriedOver(own),
    ...seedOfflineHome({ home, modelUrl, trusted: [root], allow: ['Edit', 'Write', `Bash(${CHECK}:*)`] }),
    PATH: `${bin}:${own.PATH}`,
    TMPDIR: top,
    GIT_CONFIG_NOSYSTEM: '1',
    // The demo spends nothing either way.
    NEXUS_SELF_TEST: 'off',
  };
  // The `node` on PATH may be a version manager's shim, which works only in the viewer's own home.
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, 'node'));
  // Their keys and bell apply. Their command would not find its environment here, and a profile would reach a real model.
  const { notifyCommand: _, engines: _profiles, ...config } = readUserConfig(own);
  writeWhole(join(home, '.config/nexus-tui/config.json'), JSON.stringify(config));
  writeWhole(join(home, '.gitconfig'), '[user]\nname = Demo\nemail = demo@example.com\n');

  const files = { ...SAMPLE_FILES, '.nexus/.gitignore': NEXUS_IGNORE };
  for (const [name, text] of Object.entries(files)) writeWhole(join(root, name), text);
  const git = execa({ cwd: root, env, extendEnv: false, stdin: 'ignore' });
  await git`git init --initial-branch main`;
  await git`git add --all`;
  await git`git commit --message ${'Print a receipt for an order'}`;
  return { project: claimProject(root, env), env };
}
