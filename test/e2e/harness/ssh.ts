import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { locate, openTerminal } from './dashboard.ts';
import type { Team } from './team.ts';
import type { TestTerminal } from './terminal.ts';

export const SSHD = '/usr/sbin/sshd';

type Server = {
  logIn(): TestTerminal;
  obstacle: string | null;
  /** Makes the server the host `box` in another team's ssh configuration. */
  introduce(other: Team): void;
  /** Drops every connection, and each new one until `restore` is called. */
  cut(): void;
  restore(): void;
};

/**
 * An SSH server on loopback with keys, settings and a key agent of the test's own. `logIn` runs the dashboard, in the
 * team's environment and with that key agent forwarded. `obstacle` says why this machine cannot: on some, only root's
 * sshd may hand out a terminal.
 */
export async function startSsh(team: Team): Promise<Server> {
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
    // The temporary folder's parent is writable by all, for which sshd would reject the key.
    'StrictModes no',
    // So that the login runs none of the user's own start-up files.
    `SetEnv HOME=${team.home}`,
    'PermitUserRC no',
    `ForceCommand sh ${path('login')}`,
  ];
  const variables = Object.entries(team.env).map(([name, value]) => `'${name}=${value}'`);
  team.write(
    {
      sshd_config: config.join('\n'),
      known_hosts: `test ${readFileSync(path('host.pub'), 'utf8')}`,
      login: `cd "${team.root}" && exec env -i ${variables.join(' ')} SSH_AUTH_SOCK="$SSH_AUTH_SOCK" sh -c "$SSH_ORIGINAL_COMMAND"`,
    },
    path(''),
  );
  // Run by root, sshd insists on the empty folder that its service would have made.
  if (userInfo().uid === 0 && process.platform === 'linux') mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });

  // Each connection is handed to an sshd, as inetd does it, so no other test can take the port in between.
  const lines = new Set<Socket>();
  let isCut = false;
  const server = createServer((socket) => {
    if (isCut) return void socket.destroy();
    const args = ['-i', '-E', path('log'), '-f', path('sshd_config')];
    const sshd = spawn(SSHD, args, { env: {}, stdio: ['pipe', 'pipe', 'ignore'] });
    children.push(sshd);
    exits.push(once(sshd, 'exit'));
    lines.add(socket);
    for (const stream of [socket, sshd.stdin]) stream.on('error', () => socket.destroy());
    socket.on('close', () => sshd.stdin.end()).pipe(sshd.stdin);
    sshd.stdout.pipe(socket);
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
    logIn: () => openTerminal(team, ['ssh', ...args, 'nexus-tui'], { env }),
    introduce(other) {
      const settings = Object.entries({ ...options, HostName: '127.0.0.1', ForwardAgent: 'no' });
      other.write({ '.ssh/config': ['Host box', ...settings.map((each) => each.join(' '))].join('\n') }, other.home);
      // ssh looks for its configuration in the account's real home, whatever HOME says.
      const wrapper = `#!/bin/sh\nexec ${locate('ssh')} -F "$HOME/.ssh/config" "$@"\n`;
      writeFileSync(join(other.top, 'bin/ssh'), wrapper, { mode: 0o755 });
    },
    cut() {
      isCut = true;
      for (const line of lines) line.destroy();
    },
    restore() {
      isCut = false;
    },
    obstacle: trial.failed ? `sshd cannot give ${userInfo().username} a terminal here: ${trial.stderr}` : null,
  };
}
