import { type ChildProcess, spawn } from 'node:child_process';
import { messageOf } from '../protocol/refusal.ts';
import { maskedDescriptors } from './descriptors.ts';
import { packagePath } from './package.ts';
import { endProcesses, identify } from './processes.ts';
import type { Watch } from './restart.ts';
import { notRun, runHere, type ToolCall, type ToolResult } from './tool.ts';

/**
 * A small helper process that starts git for the supervisor, which calls git often. A fork takes
 * longer in a process with more memory, and would block the supervisor for about 10 ms. The helper also starts
 * the supervisor again if that dies with work open.
 */
export class Spawner {
  readonly #waiting = new Map<number, (result: ToolResult) => void>();
  #child: Promise<ChildProcess | null> | null = null;
  #calls = 0;
  #watch: Watch | undefined;

  /** Starts the helper if it is not running, and has it watch over this process. */
  watch(watch: Watch): void {
    if (!this.#watch) void this.#child?.then((child) => child?.send({ watch }));
    this.#watch = watch;
    void this.#ready();
  }

  #ready(): Promise<ChildProcess | null> {
    this.#child ??= this.#start().catch((error) => {
      // Run without the helper process. An upgrade may have deleted Node or this package.
      console.error(`The spawner cannot start, so git is started without it: ${messageOf(error)}`);
      return null;
    });
    return this.#child;
  }

  async run(call: ToolCall): Promise<ToolResult> {
    const child = await this.#ready();
    if (!child) return runHere(call);
    const id = ++this.#calls;
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      child.send({ id, call });
    });
  }

  /** Ends the spawner and its children. Daemons that git hooks left behind keep running. */
  async end(): Promise<void> {
    const pid = (await this.#child)?.pid;
    if (pid) await endProcesses({ process: identify(pid), mark: '' });
  }

  /** Resolves once the helper is ready. No call is sent before then, so if the start fails, no call runs twice. */
  #start(): Promise<ChildProcess> {
    return new Promise((resolve, reject) => {
      const args = ['--max-semi-space-size=1', packagePath('dist/spawner.js'), String(process.pid)];
      const child = spawn(process.execPath, args, {
        cwd: '/',
        env: {},
        stdio: ['ignore', 'ignore', 'inherit', 'ipc', ...maskedDescriptors().slice(1)],
        serialization: 'advanced',
      });
      let isServing = false;
      const lose = (reason: string): void => {
        reject(new Error(reason));
        if (!isServing) return;
        isServing = false;
        this.#child = null;
        for (const answer of this.#waiting.values())
          answer(notRun(`The helper process that runs git has died: ${reason}`));
        this.#waiting.clear();
      };
      child
        .once('message', () => {
          isServing = true;
          child.on('message', ({ id, result }: { id: number; result: ToolResult }) => {
            this.#waiting.get(id)?.(result);
            this.#waiting.delete(id);
          });
          if (this.#watch) child.send({ watch: this.#watch });
          resolve(child);
        })
        .on('error', ({ message }) => lose(message))
        .on('exit', (code, signal) => lose(signal ?? `exit code ${code}`));
    });
  }
}

let spawner: Spawner | null = null;

/** Makes `runTool` use the spawner, which starts at the first call and exits with this process. */
export function useSpawner(): void {
  spawner ??= new Spawner();
}

export function watchOver(watch: Watch): void {
  spawner?.watch(watch);
}

/** Ends the helper and its git processes. Call it on a clean shutdown: the next supervisor will not look for them. */
export async function endSpawner(): Promise<void> {
  await spawner?.end();
}

/** Runs one of the system's standard utilities, whatever the user's PATH holds. */
export function runUtility(name: string, args: string[]): Promise<ToolResult> {
  const line = ['-c', 'command -p "$0" "$@"', name, ...args];
  return runTool({ file: '/bin/sh', args: line, cwd: '/', env: {}, input: '', maxBytes: Infinity });
}

/** Runs a program through the helper process, or directly if `signal` may need to kill it. */
export function runTool(call: ToolCall, signal?: AbortSignal): Promise<ToolResult> {
  signal?.throwIfAborted();
  if (!signal) return spawner ? spawner.run(call) : runHere(call);
  let ended = Promise.resolve();
  let interrupt = (): void => undefined;
  return runHere(call, (child) => {
    interrupt = () => {
      // `identify` is slow on macOS, so call it only on abort. The pid cannot be reused until Node sees the child exit.
      const isRunning = child.exitCode === null && child.signalCode === null;
      const process = isRunning && child.pid !== undefined ? identify(child.pid) : null;
      // Close the pipes ourselves, since a daemon that a git hook started may keep them open.
      ended = endProcesses({ process, mark: '' }).finally(() =>
        [child.stdout, child.stderr].map((pipe) => pipe?.destroy()),
      );
    };
    signal.addEventListener('abort', interrupt);
  }).finally(() => {
    signal.removeEventListener('abort', interrupt);
    return ended;
  });
}
