import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

/**
 * Runs a program, and passes each line of its output to `read`. This process then exits with the program's code. With
 * `withErrors`, stderr is merged into the output in order.
 */
export async function forEachLine(argv: string[], withErrors: boolean, read: (line: string) => void): Promise<void> {
  const script = `exec "$@"${withErrors ? ' 2>&1' : ''}`;
  const child = spawn('/bin/sh', ['-c', script, 'sh', ...argv], { stdio: ['inherit', 'pipe', 'inherit'] });
  createInterface({ input: child.stdout }).on('line', read);
  const [code] = await once(child, 'close');
  process.exitCode = code ?? 1;
}
