import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { homedir } from 'node:os';
import { relative } from 'node:path';
import { Refusal } from '../protocol/refusal.ts';
import { HostName } from '../protocol/remote.ts';
import { headline } from '../protocol/text.ts';
import { isWithin, resolveLinks } from '../system/files.ts';
import { lineage } from '../system/processes.ts';
import { claimProject, type Environment, findProject, projectRoot } from '../system/project.ts';
import { commandAt, notInstalled } from '../system/ssh.ts';
import { openChannel } from './connection.ts';
import { startSupervisor } from './start.ts';

type Remote = { host: string; folder?: string; args: string[]; terminal: boolean };

export async function runOnHost({ host, folder, args, terminal }: Remote, env: Environment): Promise<number> {
  if (!HostName.safeParse(host).success)
    throw new Refusal(
      'invalid-host',
      `"${headline(host, 40)}" is not a host's name. Give --host what you would give ssh.`,
    );
  // Refuse agents here, since the remote host cannot tell an agent's command from the operator's.
  if ((await lineage(process.pid))[0]?.mark)
    throw new Refusal(
      'operator-only',
      'Only the operator may use --host. Run it in your own terminal, not from an agent or a project check.',
    );
  const place = { host, folder: folder ?? sameFolder(env) };
  const [file, sshArgs] = commandAt(place, args, env, terminal ? ['-t', '-e', 'none', '-oLogLevel=ERROR'] : ['-T']);
  const [code] = await once(spawn(file, sshArgs, { env, stdio: 'inherit' }), 'exit');
  if (code === 127) throw new Refusal('not-installed-on-host', notInstalled(host, env));
  return code ?? 1;
}

/** The default folder on the remote host: this project's path, relative to home if inside it. */
function sameFolder(env: Environment): string {
  const [root, home] = [projectRoot('.', env), resolveLinks(env.HOME ?? homedir())];
  if (root === home) throw new Refusal('folder-needed', "Use -C to give the project's folder on the remote host.");
  return isWithin(root, home) ? `./${relative(home, root)}` : root;
}

/** Relays between a remote team (on stdin and stdout) and the local supervisor, which is started if `start` is set. */
export async function relay(folder: string, start: boolean, env: Environment): Promise<void> {
  const project = start ? claimProject(folder, env) : findProject(folder, env);
  const open = async (): Promise<Socket | null> => project && openChannel(project, 'link', env);
  const socket = (await open()) ?? (project && start ? await startSupervisor(project, env, open) : null);
  if (!socket)
    throw new Refusal(
      'supervisor-not-running',
      "That team's supervisor is not running. Run `nexus-tui up` in its project.",
    );
  process.stdin.pipe(socket).pipe(process.stdout);
  await once(socket, 'close');
  process.stdin.destroy();
}
