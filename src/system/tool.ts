import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { messageOf } from '../protocol/refusal.ts';
import { maskedDescriptors } from './descriptors.ts';
import { hasCode } from './files.ts';
import type { Environment } from './project.ts';

export type ToolCall = {
  file: string;
  args: string[];
  cwd: string;
  env: Environment;
  input: string | Buffer;
  maxBytes: number;
};

/** `code` is null if the tool did not start or was killed. `cut` is true if its output exceeded `maxBytes`. */
export type ToolResult = {
  code: number | null;
  stdout: Buffer;
  stderr: string;
  cut: boolean;
  /** True if the program or its working directory does not exist. */
  missing?: boolean;
};

/** Runs a short program as a direct child. execa is not used, since its overhead would double the time of a git call. */
export async function runHere(
  { file, args, cwd, env, input, maxBytes }: ToolCall,
  started?: (child: ChildProcess) => void,
): Promise<ToolResult> {
  const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
  let size = 0;
  try {
    const child = spawn(file, args, { cwd, env, stdio: ['pipe', 'pipe', 'pipe', ...maskedDescriptors()] });
    started?.(child);
    child.stdout?.on('data', (bytes: Buffer) => {
      stdout.push(bytes);
      size += bytes.length;
      if (size > maxBytes) child.stdout?.destroy();
    });
    child.stderr?.on('data', (bytes: Buffer) => stderr.push(bytes));
    // Ignore write errors: the child may exit without reading, and its exit code says why.
    child.stdin?.on('error', () => undefined).end(input);
    const [code, signal] = await once(child, 'close');
    return {
      code,
      stdout: Buffer.concat(stdout, Math.min(size, maxBytes)),
      stderr: Buffer.concat(stderr).toString() || (signal ? `The process was killed by ${signal}.` : ''),
      cut: size > maxBytes,
    };
  } catch (error) {
    return {
      ...notRun(`The program could not be started in ${cwd}: ${messageOf(error)}`),
      missing: hasCode(error, 'ENOENT'),
    };
  }
}

export function notRun(reason: string): ToolResult {
  return { code: null, stdout: Buffer.alloc(0), stderr: reason, cut: false };
}
