import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../system/shell-word.ts';
import { askGit, type Checkout } from './git.ts';

// git runs a filter or a merge driver in the top folder of the worktree, and our git is not confined. There, a command
// such as `./tools/clean` or `python -m nbstripout` would run an agent's code. So they run in the operator's checkout.

const DRIVERS = '^(filter\\..*\\.(clean|smudge|process)|merge\\..*\\.driver)$';

/** These need the worktree as their folder, and run no code from it. */
const INSTALLED = /^"?(\/[^\s"]*\/)?git[- ](lfs|crypt)"? [\w %-]+$/;

/** These look for what they run in the current folder. */
const LAUNCHERS = /^(-m|npx|npm|pnpm|yarn|bunx?|uv|poetry|bundle|make|just|cargo|go)$/;

/** The settings are read again after this long, since the operator may add a filter at any time. */
const FRESH_MS = 5000;

/** Returns the `settings` for a project's checkouts. */
export function driversIn(project: () => Checkout): NonNullable<Checkout['settings']> {
  let known = { at: -Infinity, settings: [] as string[] };
  return async (path) => {
    if (path === project().path) return [];
    if (performance.now() - known.at > FRESH_MS) known = { settings: await read(project()), at: performance.now() };
    return known.settings;
  };
}

async function read(project: Checkout): Promise<string[]> {
  const { stdout } = await askGit(project, ['config', '-z', '--get-regexp', DRIVERS]);
  const entries = [...stdout.toString().matchAll(/([^\0\n]+)\n([^\0]*)\0/g)];
  const commands = new Map(entries.map(([, key = '', command = '']) => [key, command]));
  return [...commands].flatMap(([key, command]) => {
    if (command === '' || INSTALLED.test(command)) return [];
    // A program that is given a file's name may open it, and must not get the operator's version.
    if (command.includes('%f') && !runsProjectCode(project, command)) return [];
    const folder = shellWord(key.endsWith('.process') ? project.path : project.path.replaceAll('%', '%%'));
    // A merge driver's three files are named from the worktree.
    const own = key.startsWith('merge.') ? command.replace(/(['"]?)%([OAB])\1/g, '"$NEXUS_MERGING/%$2"') : command;
    return `${key}=export NEXUS_MERGING="$PWD"; cd ${folder} || exit; ${own}`;
  });
}

function runsProjectCode({ path }: Checkout, command: string): boolean {
  const words = command.match(/[^\s"';&|<>()]+/g) ?? [];
  return words.some((word) => LAUNCHERS.test(word) || (!word.startsWith('/') && existsSync(join(path, word))));
}
