import { existsSync, statSync } from 'node:fs';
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

/** These take a folder to run code from. After any other word, `config` or `clean` is no path. */
const TAKES_FOLDER = /(^|\/)(cd|-C|node|python[\d.]*)$/;

/** The settings are read again after this long, since the operator may add a filter at any time. */
const FRESH_MS = 5000;

/** git's own merge of lines, whose conflicts go to an agent as any others do. */
const TEXT_MERGE = 'git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B || exit 1';

type Driver = [key: string, command: string];

/** Returns the `settings` for a project's checkouts. */
export function driversIn(project: () => Checkout): NonNullable<Checkout['settings']> {
  let known = { at: -Infinity, drivers: [] as Driver[] };
  return async (path, verb) => {
    const own = project();
    if (path === own.path && verb !== 'merge-tree') return [];
    if (performance.now() - known.at > FRESH_MS) known = { drivers: await read(own), at: performance.now() };
    return known.drivers.flatMap((driver) => {
      const command = replacementOf(own, driver, path);
      return command ? `${driver[0]}=${command}` : [];
    });
  };
}

async function read(project: Checkout): Promise<Driver[]> {
  const { stdout } = await askGit(project, ['config', '-z', '--get-regexp', DRIVERS]);
  const entries = [...stdout.toString().matchAll(/([^\0\n]+)\n([^\0]*)\0/g)];
  const commands = new Map(entries.map(([, key = '', command = '']) => [key, command]));
  return [...commands].filter(([, command]) => command !== '' && !INSTALLED.test(command));
}

/** What to run for a driver when git is in the folder `path`. Null if it may run as it is. */
function replacementOf(project: Checkout, [key, command]: Driver, path: string): string | null {
  const isHome = path === project.path;
  // A merge driver that is told the file's name, or that runs a package manager, may write that file where it runs.
  const mayWrite = wordsOf(command).some((word) => LAUNCHERS.test(word)) || (isHome && command.includes('%P'));
  if (key.startsWith('merge.') && mayWrite) return TEXT_MERGE;
  // A program that is given a file's name may read or write that file, and must not get the operator's.
  const isProcess = key.endsWith('.process');
  if (isHome || ((isProcess || /%[fP]/.test(command)) && !runsProjectCode(project, command))) return null;
  const folder = shellWord(isProcess ? project.path : project.path.replaceAll('%', '%%'));
  return `export NEXUS_DRIVEN="$PWD"; cd ${folder} || exit; ${onWorktreeFiles(key, command)}`;
}

/** Rewrites a command that has left the worktree, `$NEXUS_DRIVEN`, so that it still works on the files there. */
function onWorktreeFiles(key: string, command: string): string {
  // git quotes `%P` and `%f` itself.
  if (key.startsWith('merge.'))
    return command.replace(/(['"]?)%([OAB])\1/g, '"$NEXUS_DRIVEN/%$2"').replaceAll('%P', '"$NEXUS_DRIVEN"/%P');
  if (!key.endsWith('.clean') || !command.includes('%f')) return command;
  // A filter may choose its rules by the file's name, so it gets the usual one. If it then leaves its input unread, it
  // has looked at the operator's file instead, and runs again with the full path.
  return `t=$(mktemp -d) || exit; trap 'rm -rf "$t"' EXIT; cat > "$t/in" || exit
cat "$t/in" | { (${command}
) > "$t/out"; code=$?; cat > "$t/unread"; exit $code; }; code=$?
cmp -s "$t/in" "$t/unread" || { cat "$t/out" && exit $code; exit; }
(${command.replaceAll('%f', '"$NEXUS_DRIVEN"/%f')}
) < "$t/in"`;
}

function runsProjectCode({ path }: Checkout, command: string): boolean {
  const words = wordsOf(command);
  return words.some((word, index) => {
    if (LAUNCHERS.test(word) || word.startsWith('./')) return true;
    if (word.startsWith('/') || !existsSync(join(path, word))) return false;
    return word.includes('/') || TAKES_FOLDER.test(words[index - 1] ?? '') || statSync(join(path, word)).isFile();
  });
}

function wordsOf(command: string): string[] {
  return command.match(/[^\s"';&|<>()]+/g) ?? [];
}
