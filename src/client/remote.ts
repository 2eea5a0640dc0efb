import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { homedir } from 'node:os';
import { relative } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { HostName } from '../protocol/remote.ts';
import { headline } from '../protocol/text.ts';
import { isWithin, resolveLinks } from '../system/files.ts';
import { lineage } from '../system/processes.ts';
import { type Environment, projectRoot } from '../system/project.ts';
import { commandAt, notInstalled } from '../system/ssh.ts';

type Remote = { host: string; folder?: string; args: string[]; terminal: boolean };

/** Runs a command line on another machine, with our standard streams, and gives its exit code. */
export async function runOnHost({ host, folder, args, terminal }: Remote, env: Environment): Promise<number> {
  if (!HostName.safeParse(host).success)
    throw new Refusal(
      'invalid-host',
      `"${headline(host, 40)}" is not a host's name. Give --host what you would give ssh.`,
    );
  // Over there nothing would show where the command came from.
  if ((await lineage(process.pid))[0]?.mark)
    throw new Refusal('operator-only', 'Only the operator may use --host, and not from beneath an agent or a check.');
  const place = { host, folder: folder ?? sameFolder(env) };
  const [file, sshArgs] = commandAt(place, args, env, terminal ? ['-t', '-e', 'none', '-oLogLevel=ERROR'] : ['-T']);
  const [code] = await once(spawn(file, sshArgs, { env, stdio: 'inherit' }), 'exit');
  if (code === 127) throw new Refusal('not-installed-on-host', notInstalled(host, env));
  return code ?? 1;
}

/** This project's path, which beneath the home folder is taken from the other machine's home. */
function sameFolder(env: Environment): string {
  const [root, home] = [projectRoot('.', env), resolveLinks(env.HOME ?? homedir())];
  if (root === home) throw new Refusal('folder-needed', "Give -C the project's folder on that host.");
  return isWithin(root, home) ? `./${relative(home, root)}` : root;
}
