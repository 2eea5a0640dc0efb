import { execa, execaSync } from 'execa';
import { readMark } from './marks.ts';
import { lineageIn, type ProcessDetails, type ProcessRow, type ProcessTable } from './process-table.ts';

const PS = '/bin/ps';
const LAUNCHD = 1;

const columns = (...names: string[]): string[] => ['-ww', ...names.flatMap((name) => ['-o', `${name}=`])];
const ROWS = columns('pid', 'ppid', 'pgid', 'stat', 'tty', 'lstart', 'command');
const ROW = /^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(\S+) +(\w{3} \w{3} +\d+ [\d:]{8} \d{4}) *(.*)$/gm;

/** `ps` prints a start time in the local language and zone, and it must read the same from one run to the next. */
const OPTIONS = { env: { LC_ALL: 'C', TZ: 'UTC' }, extendEnv: false } as const;

/** The hundreds of services that launchd runs for each user. */
const SERVICE = /^\/(System|Library\/Apple|usr\/libexec|usr\/sbin)\//;

export const macosTable: ProcessTable = {
  row(pid) {
    const result = execaSync(PS, [...ROWS, '-p', String(pid)], { ...OPTIONS, reject: false });
    // It exits with 1 where there is no such process. A `ps` that did not run says nothing of that.
    if (result.exitCode === undefined) throw result;
    return parseRows(result.stdout)[0] ?? null;
  },
  all,
  async lineage(pid) {
    const rows = await all();
    return lineageIn((wanted) => rows.find((row) => row.pid === wanted), pid);
  },
  async folders(pids) {
    if (pids.length === 0) return new Map();
    const listed = await lsof(['-a', '-p', pids.join(), '-d', 'cwd', '-Ffn']);
    return new Map([...listed.matchAll(/^p(\d+)\nfcwd\nn(\/.*)$/gm)].map(([, pid, path = '']) => [Number(pid), path]));
  },
};

/** It exits with 1 if anything that it is asked for is missing, and outside a UTF-8 locale it escapes paths. */
export async function lsof(args: string[]): Promise<string> {
  const options = { env: { LC_ALL: 'en_US.UTF-8' }, extendEnv: false, reject: false } as const;
  return (await execa('/usr/sbin/lsof', args, options)).stdout ?? '';
}

async function all(): Promise<ProcessDetails[]> {
  const [everyone, own] = await Promise.all([
    execa(PS, ['-A', ...ROWS], OPTIONS),
    execa(PS, ['-x', '-E', ...columns('pid', 'command')], OPTIONS),
  ]);
  return parseTable(everyone.stdout, own.stdout);
}

/**
 * `ps -E` runs the environment on after the arguments. Those are cut off first, so that a mention is not a mark. The
 * kernel gives it no environment for Apple's own programs, such as /bin/zsh and /bin/sleep.
 */
export function parseTable(everyone: string, withEnvironment: string): ProcessDetails[] {
  const lines = new Map([...withEnvironment.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, rest]) => [Number(pid), rest]));
  const rows = parseRows(everyone);
  // A terminal program or screen has no terminal itself, and may hold the operator's shells.
  const withTerminal = new Set(rows.filter(({ terminal }) => terminal).flatMap(({ pid, parent }) => [pid, parent]));
  return rows.map(({ terminal: _, ...row }) => {
    const line = lines.get(row.pid);
    const environment = line?.startsWith(row.command) ? line.slice(row.command.length).trimEnd() : null;
    const isOrphan = row.parent === LAUNCHD && !withTerminal.has(row.pid) && !SERVICE.test(row.command);
    const marks = readMark((name) => new RegExp(` ${name}=(\\S*)`).exec(environment ?? '')?.[1]);
    return { ...row, ...marks, stray: isOrphan && environment === '' };
  });
}

function parseRows(output: string): (ProcessRow & { terminal: boolean; command: string })[] {
  return [...output.matchAll(ROW)].map(([, pid, parent, group, tty, started = '', command = '']) => ({
    pid: Number(pid),
    parent: Number(parent),
    session: Number(group),
    started,
    terminal: tty !== '??',
    command: command.trimEnd(),
  }));
}
