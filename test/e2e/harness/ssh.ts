import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { openTerminal } from './dashboard.ts';
import type { Team } from './team.ts';
import type { TestTerminal } from './terminal.ts';

export const SSHD = '/usr/sbin/sshd';

/**
 * An SSH server on loopback with keys, settings and a key agent of the test's own. `logIn` runs the dashboard, in the
 * team's environment and with that key agent forwarded. `obstacle` says why this machine cannot: on some, only root's
 * sshd may hand out a terminal.
 */
export async function startSsh(team: Team): Promise<{ logIn(): TestTerminal; obstacle: string | null }> {
  const path = (name: string) => join(team.top, 'ssh', name);
  const env = { PATH: team.env.PATH, HOME: team.home, SSH_AUTH_SOCK: path('agent') };
  const run = (file: string, ...args: string[]) => execa(file, args, { env, extendEnv: false });
  mkdirSync(path(''));
  for (const key of ['host', 'client'])
    await run('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-C', `${key}-key`, '-f', path(key));

  const agent = spawn('ssh-agent', ['-D', '-a', env.SSH_AUTH_SOCK], { env });
  const children = [agent];
  const exits = [once(agent, 'exit')];
  await once(agent.stdout, 'data');
  await run('ssh-add', path('client'));

  const config = [
    `HostKey ${path('host')}`,
    `AuthorizedKeysFile ${path('client.pub')}`,
    'AuthenticationMethods publickey',
    // The temporary folder's parent is writable by all, which sshd would hold against the key.
    'StrictModes no',
    // So that the login runs none of the user's own start-up files.
    `SetEnv HOME=${team.home}`,
    'PermitUserRC no',
  ];
  const variables = Object.entries(team.env).map(([name, value]) => `'${name}=${value}'`);
  team.write(
    {
      sshd_config: config.join('\n'),
      known_hosts: `test ${readFileSync(path('host.pub'), 'utf8')}`,
      login: `cd '${team.root}' && exec env -i ${variables.join(' ')} SSH_AUTH_SOCK="$SSH_AUTH_SOCK" nexus-tui`,
    },
    path(''),
  );
  // Run by root, sshd insists on the empty folder that its service would have made.
  if (userInfo().uid === 0 && process.platform === 'linux') mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });

  // Each connection is handed to an sshd, as inetd does it, so no other test can take the port in between.
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const args = ['-i', '-E', path('log'), '-f', path('sshd_config')];
    const sshd = spawn(SSHD, args, { env: {}, stdio: [socket, socket, 'ignore'] });
    children.push(sshd);
    exits.push(once(sshd, 'exit'));
    socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(team.read('log', path('')));
    server.close();
    for (const child of children) child.kill();
    await Promise.all(exits);
  });

  const options = {
    Port: (server.address() as AddressInfo).port,
    HostKeyAlias: 'test',
    UserKnownHostsFile: path('known_hosts'),
    GlobalKnownHostsFile: '/dev/null',
    IdentityFile: path('client'),
    IdentitiesOnly: 'yes',
    BatchMode: 'yes',
    ForwardAgent: 'yes',
  };
  const flags = Object.entries(options).map(([name, value]) => `-o${name}=${value}`);
  const args = ['-tt', '-F', 'none', ...flags, '127.0.0.1'];
  const trial = await execa('ssh', [...args, 'tty'], { env, extendEnv: false, stdin: 'ignore', reject: false });
  return {
    logIn: () => openTerminal(team, ['ssh', ...args, 'sh', path('login')], { env }),
    obstacle: trial.failed ? `sshd cannot give ${userInfo().username} a terminal here: ${trial.stderr}` : null,
  };
}
