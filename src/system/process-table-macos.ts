import { execa, execaSync } from 'execa';
import { MARK, type ProcessRow, type ProcessTable } from './process-table.ts';

const PS = '/bin/ps';
const ROWS = ['-o', 'pid=,ppid=,pgid=,stat=,lstart='];
const COMMANDS = ['-ww', '-o', 'pid=,command='];

/** `ps` prints a start time in the local language and zone, and it must read the same from one run to the next. */
const OPTIONS = { env: { LC_ALL: 'C', TZ: 'UTC' }, extendEnv: false, reject: false } as const;

export const macosTable: ProcessTable = {
  row: (pid) => parseRows(psOf(pid, ROWS))[0] ?? null,
  mark: (pid) => parseMarks(psOf(pid, COMMANDS), psOf(pid, ['-E', ...COMMANDS])).get(pid) ?? null,
  cwd(pid) {
    const { stdout } = execaSync('/usr/sbin/lsof', ['-a', '-p', String(pid), '-d', 'cwd', '-Fn'], {
      ...OPTIONS,
      env: { LC_ALL: 'en_US.UTF-8' },
    });
    return /^n(.+)$/m.exec(stdout ?? '')?.[1] ?? null;
  },
  async all() {
    const [rows, bare, withEnvironment] = await Promise.all([
      ps(['-A', ...ROWS]),
      ps(['-x', ...COMMANDS]),
      ps(['-x', '-E', ...COMMANDS]),
    ]);
    const marks = parseMarks(bare, withEnvironment);
    return parseRows(rows).map((row) => ({ ...row, mark: marks.get(row.pid) ?? null }));
  },
};

export function parseRows(output: string): ProcessRow[] {
  return [...output.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(.*\S)/gm)].map(([, pid, parent, group, started]) => ({
    pid: Number(pid),
    parent: Number(parent),
    session: Number(group),
    started: started ?? '',
  }));
}

/** `ps -E` runs the environment on after the arguments. Those are cut off first, so that a mention is not a mark. */
export function parseMarks(bare: string, withEnvironment: string): Map<number, string> {
  const commands = byPid(bare);
  const marks = new Map<number, string>();
  for (const [pid, line] of byPid(withEnvironment)) {
    const command = commands.get(pid);
    if (command === undefined || !line.startsWith(command)) continue;
    const mark = new RegExp(` ${MARK}=(\\S+)`).exec(line.slice(command.length))?.[1];
    if (mark) marks.set(pid, mark);
  }
  return marks;
}

function byPid(output: string): Map<number, string> {
  return new Map([...output.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, rest]) => [Number(pid), rest ?? '']));
}

async function ps(args: string[]): Promise<string> {
  return (await execa(PS, args, { ...OPTIONS, reject: true })).stdout;
}

function psOf(pid: number, args: string[]): string {
  return execaSync(PS, [...args, '-p', String(pid)], OPTIONS).stdout;
}
