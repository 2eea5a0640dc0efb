import { isatty } from 'node:tty';
import { messageOf } from '../protocol/refusal.ts';
import { PACKED } from '../protocol/remote.ts';
import { plain } from '../protocol/text.ts';
import { hasCode } from '../system/files.ts';
import { dropInheritedIdentity } from '../system/marks.ts';
import { parseArguments, parseRemote } from './arguments.ts';
import { execute } from './execute.ts';
import { hasTerminal } from './local.ts';

// `nexus-tui log | head` closes the pipe early. On a terminal, `Tty` handles write errors instead.
if (!isatty(1)) process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : 1));
// Exit at once when nothing is pending, which skips Node's slow teardown of the heap.
process.once('beforeExit', () => process.exit());
dropInheritedIdentity(process.env);

try {
  if (process.argv[2] === '__complete') await (await import('./completion.ts')).answerShell(process.argv.slice(4));
  const code = await run(process.argv);
  // A dashboard that was ended by a signal has already set the exit code.
  process.exitCode ??= code;
} catch (error) {
  // Only a bug gets a stack trace. Refusals and system errors have a `code`.
  const unexpected = error instanceof Error && !('code' in error);
  process.stderr.write(`nexus-tui: ${plain((unexpected && error.stack) || messageOf(error))}\n`);
  process.exitCode = 1;
}

async function run(argv: string[]): Promise<number> {
  const [node = '', script = '', first, packed = ''] = argv;
  if (first === PACKED)
    return execute(await parseArguments([node, script, ...(await import('../system/ssh.ts')).unpack(packed)]));
  const remote = parseRemote(argv);
  if (!remote) return execute(await parseArguments(argv));
  const terminal = hasTerminal() && [undefined, 'attach', 'demo', 'try'].includes(remote.name);
  // `teams` lists all projects, so any folder will do.
  const folder = remote.folder ?? (remote.name === 'teams' ? '.' : undefined);
  return (await import('../client/remote.ts')).runOnHost(
    { ...remote, folder, args: argv.slice(2), terminal },
    process.env,
  );
}
