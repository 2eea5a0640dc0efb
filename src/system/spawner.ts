import { type ChildProcess, spawn } from 'node:child_process';
import { messageOf } from '../protocol/refusal.ts';
import { maskedDescriptors } from './descriptors.ts';
import { packagePath } from './package.ts';
import { endProcesses, identify } from './processes.ts';
import { notRun, runHere, type ToolCall, type ToolResult } from './tool.ts';

/**
 * Node starts a child by forking, which stops the thread for longer the more memory it has: 10 ms in a supervisor, for
 * each of the many git calls in a turn. This is a small process that does the forking instead.
 */
export class Spawner {
  readonly #waiting = new Map<number, (result: ToolResult) => void>();
  #child: Promise<ChildProcess | null> | null = null;
  #calls = 0;

  async run(call: ToolCall): Promise<ToolResult> {
    this.#child ??= this.#start().catch((error) => {
      // An upgrade may have taken away this Node or this package. The spawner only saves time.
      console.error(`The spawner cannot start, so git is started without it: ${messageOf(error)}`);
      return null;
    });
    const child = await this.#child;
    if (!child) return runHere(call);
    const id = ++this.#calls;
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      child.send({ id, call });
    });
  }

  /** Ends it with what it runs. What a hook has left in the background is the operator's, and is no longer beneath it. */
  async end(): Promise<void> {
    const pid = (await this.#child)?.pid;
    if (pid) await endProcesses({ process: identify(pid), mark: '' });
  }

  /** Settles once it listens. Until then it is sent nothing, so no call can be run twice. */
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
        for (const answer of this.#waiting.values()) answer(notRun(`The process that ran it was lost: ${reason}`));
        this.#waiting.clear();
      };
      child
        .once('message', () => {
          isServing = true;
          child.on('message', ({ id, result }: { id: number; result: ToolResult }) => {
            this.#waiting.get(id)?.(result);
            this.#waiting.delete(id);
          });
          resolve(child);
        })
        .on('error', ({ message }) => lose(message))
        .on('exit', (code, signal) => lose(signal ?? `exit code ${code}`));
    });
  }
}

let spawner: Spawner | null = null;

/** From now on this thread forks no tool itself. The spawner starts with the first, and ends when this process does. */
export function useSpawner(): void {
  spawner = new Spawner();
}

/** After an orderly stop, the next supervisor does not look for a git that still runs. */
export async function endSpawner(): Promise<void> {
  await spawner?.end();
}

/** One that can be interrupted is started here, where its process is known. */
export function runTool(call: ToolCall, signal?: AbortSignal): Promise<ToolResult> {
  signal?.throwIfAborted();
  if (!signal) return spawner ? spawner.run(call) : runHere(call);
  let ended = Promise.resolve();
  let interrupt = (): void => undefined;
  return runHere(call, (child) => {
    interrupt = () => {
      // Until it has been waited for, its pid is nobody else's. On macOS each `identify` runs a program.
      const isRunning = child.exitCode === null && child.signalCode === null;
      const process = isRunning && child.pid !== undefined ? identify(child.pid) : null;
      // A daemon that a hook started lives on, and may hold the pipes open.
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
