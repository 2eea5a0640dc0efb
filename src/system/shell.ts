import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { execa } from 'execa';
import { count, plain } from '../protocol/text.ts';
import { awakeTimeout } from './awake.ts';
import { maskedDescriptors } from './descriptors.ts';
import { withOwnServers } from './marks.ts';
import { endProcesses, MARK } from './processes.ts';
import type { Environment } from './project.ts';

export type ShellOptions = {
  cwd: string;
  args?: string[];
  onOutput?: (text: string) => void;
  env: Environment;
  /** A unique value for NEXUS_OWNER. When the command ends, every process that has it is killed. */
  mark: string;
  /** True if only this command uses `cwd`. When it ends, processes there with no known owner are killed too. */
  ownsFolder?: boolean;
  /** Time spent in system sleep does not count. */
  timeoutSeconds: number;
  signal: AbortSignal;
};

export type ShellResult = { passed: boolean; output: string; timedOut?: boolean };

/** Of long output, only the start and end are kept. The start shows what ran, and the end shows what failed. */
const START_LENGTH = 2000;
const END_LENGTH = 10_000;

/** Characters to buffer from each end of the raw output, which may be mostly escape sequences. */
const RAW_LENGTH = 200_000;

/** How long to wait for the output pipe to close, in case an escaped process still holds it. */
const DRAIN_MS = 1000;

/** Runs a shell command, then ends every process that it started. Rejects if it is aborted or cannot start. */
export async function runShell(command: string, options: ShellOptions): Promise<ShellResult> {
  options.signal.throwIfAborted();
  const { env, release } = withOwnServers({ ...options.env, [MARK]: options.mark });
  return runToEnd(command, { ...options, env }).finally(release);
}

async function runToEnd(command: string, options: ShellOptions): Promise<ShellResult> {
  const { cwd, args = [], onOutput, env, mark, ownsFolder, timeoutSeconds, signal } = options;
  // One pipe for stdout and stderr keeps their order.
  const shell = execa('/bin/sh', ['-c', 'exec /bin/sh -c "$0" sh "$@" 2>&1', command, ...args], {
    cwd,
    env,
    extendEnv: false,
    stdio: ['ignore', 'pipe', 'ignore', ...maskedDescriptors()],
    detached: true,
    buffer: false,
    reject: false,
  });
  if (shell.pid === undefined) throw await shell;
  const owner = { process: null, mark, session: shell.pid, folder: ownsFolder ? cwd : undefined };
  const output = new BothEnds();
  shell.stdout.setEncoding('utf8').on('data', (text: string) => {
    output.add(text);
    onOutput?.(text);
  });

  const finished = new AbortController();
  const timeout = awakeTimeout(timeoutSeconds * 1000, finished.signal);
  try {
    const ending = await Promise.race([
      once(shell, 'exit', { signal: finished.signal }).then(() => 'exited'),
      once(signal, 'abort', { signal: finished.signal }).then(() => 'aborted'),
      once(timeout, 'abort', { signal: finished.signal }).then(() => 'timed out'),
    ]);
    await endProcesses(owner);
    signal.throwIfAborted();
    await Promise.race([shell, delay(DRAIN_MS, null, { signal: finished.signal })]);
    if (ending === 'timed out')
      return {
        passed: false,
        timedOut: true,
        output: `${output.text()}Timed out after ${count(timeoutSeconds, 'second')}.`,
      };
    const lastLine = shell.signalCode ? `Killed by ${shell.signalCode}.` : `Exit code ${shell.exitCode}.`;
    return { passed: shell.exitCode === 0, output: output.text() + lastLine };
  } finally {
    finished.abort();
    shell.stdout.destroy();
  }
}

class BothEnds {
  #start = '';
  #end = '';

  add(text: string): void {
    if (this.#start.length < RAW_LENGTH) this.#start += text;
    else this.#end = (this.#end + text).slice(-RAW_LENGTH);
  }

  text(): string {
    const whole = plain((this.#start + this.#end).replace(/\r+\n?/g, '\n')).trimEnd();
    if (whole.length <= START_LENGTH + END_LENGTH) return whole && `${whole}\n`;
    // Do not split a surrogate pair at either cut.
    const start = whole.slice(0, START_LENGTH).replace(/[\ud800-\udbff]$/, '');
    const end = whole.slice(-END_LENGTH).replace(/^[\udc00-\udfff]/, '');
    return `${start}\n[… the middle of the output is left out …]\n${end}\n`;
  }
}
