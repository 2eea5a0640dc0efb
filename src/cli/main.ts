import { isatty } from 'node:tty';
import { messageOf, Refusal } from '../protocol/refusal.ts';
import { plain } from '../protocol/text.ts';
import { hasCode } from '../system/files.ts';
import { parseArguments } from './arguments.ts';
import { execute } from './execute.ts';

// `nexus-tui log | head` closes the pipe early. On a terminal, whoever holds it sees to a hang-up.
if (!isatty(1)) process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : 1));

try {
  if (process.argv[2] === '__complete') await (await import('./completion.ts')).answerShell(process.argv.slice(4));
  const code = await execute(await parseArguments(process.argv));
  // A dashboard that a signal ended has set its own.
  process.exitCode ??= code;
} catch (error) {
  const unexpected = error instanceof Error && !(error instanceof Refusal) && !('code' in error);
  process.stderr.write(`nexus-tui: ${plain((unexpected && error.stack) || messageOf(error))}\n`);
  process.exitCode = 1;
}
