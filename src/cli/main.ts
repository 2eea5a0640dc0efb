import { isatty } from 'node:tty';
import { codeOf, messageOf } from '../protocol/refusal.ts';
import { PACKED } from '../protocol/remote.ts';
import { plain, printableJson } from '../protocol/text.ts';
import { hasCode } from '../system/files.ts';
import { dropInheritedIdentity } from '../system/marks.ts';
import { parseArguments, parseRemote } from './arguments.ts';
import { execute } from './execute.ts';
import { hasTerminal } from './local.ts';

// Exit quietly if a reader such as `head` closes the pipe. `Tty` handles a terminal's errors.
if (!isatty(1)) process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : 1));
// Exit at once when nothing is pending, which skips Node's slow teardown of the heap.
process.once('beforeExit', () => process.exit());
dropInheritedIdentity(process.env);

let { argv } = process;
try {
  if (argv[2] === PACKED) argv = [...argv.slice(0, 2), ...(await import('../system/ssh.ts')).unpack(argv[3] ?? '')];
  if (process.argv[2] === '__complete') await (await import('./completion.ts')).answerShell(process.argv.slice(4));
  const code = await run();
  // A dashboard that was ended by a signal has already set the exit code.
  process.exitCode ??= code;
} catch (error) {
  // Look for --json in the raw arguments, since the error may have come before they were parsed.
  if (argv.find((word) => word === '--json' || word === '--') === '--json')
    process.stdout.write(`${printableJson({ code: codeOf(error), message: messageOf(error) })}\n`);
  // Print a stack trace only for a bug. Expected errors, ours or the system's, have a `code`.
  const unexpected = error instanceof Error && !('code' in error);
  process.stderr.write(`nexus-tui: ${plain((unexpected && error.stack) || messageOf(error))}\n`);
  process.exitCode = 1;
}

async function run(): Promise<number> {
  const remote = process.argv[2] === PACKED ? null : parseRemote(argv);
  if (!remote) return execute(await parseArguments(argv));
  // `dispatch` gets the operator's choice of autonomy only in a terminal.
  const terminal = hasTerminal() && [undefined, 'attach', 'demo', 'try', 'dispatch'].includes(remote.name);
  // `teams` lists all projects, so any folder will do.
  const folder = remote.folder ?? (remote.name === 'teams' ? '.' : undefined);
  return (await import('../client/remote.ts')).runOnHost(
    { ...remote, folder, args: argv.slice(2), terminal },
    process.env,
  );
}
