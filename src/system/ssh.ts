import * as z from 'zod';
import { Refusal } from '../protocol/refusal.ts';
import type { Place } from '../protocol/remote.ts';
import { PACKED } from '../protocol/remote.ts';
import { readJsonFile } from './json-file.ts';
import { packagePath } from './package.ts';
import type { Environment } from './project.ts';
import { HostsConfig, userConfigFile } from './user-config-file.ts';

/** The length limit of a remote command. Its shell receives it as one argument, which Linux limits to 128 KB. */
const MAX_PACKED_LENGTH = 120_000;

/** ssh options for unattended use: never prompt, and detect a dead connection within a minute. */
export const UNATTENDED = ['BatchMode=yes', 'ServerAliveInterval=15', 'ServerAliveCountMax=3', 'ConnectTimeout=20'].map(
  (option) => `-o${option}`,
);

/** The program and arguments that run nexus-tui on a project, here or through the user's own ssh. */
export function commandAt(
  { host, folder }: Place,
  args: string[],
  env: Environment,
  sshFlags: string[],
): [string, string[]] {
  const all = ['-C', folder, ...args];
  if (!host) return [process.execPath, [packagePath('bin/nexus-tui.js'), ...all]];
  // Encode the arguments as one base64 word, which needs no quoting in any remote login shell.
  const packed = Buffer.from(JSON.stringify(all)).toString('base64url');
  if (packed.length > MAX_PACKED_LENGTH)
    throw new Refusal(
      'too-large',
      'The text is too long for a command line over SSH. Pass - in place of the text, and pipe the text to stdin.',
    );
  const { hosts } = readJsonFile(userConfigFile(env), HostsConfig);
  return ['ssh', [...sshFlags, '--', host, `${hosts[host]?.command ?? 'nexus-tui'} ${PACKED} ${packed}`]];
}

export function unpack(packed: string): string[] {
  return z.array(z.string()).parse(JSON.parse(Buffer.from(packed, 'base64url').toString()));
}

export function notInstalled(host: string, env: Environment): string {
  return (
    `nexus-tui is not on the PATH that ssh gives a command on ${host}. Install it there, ` +
    `or set hosts.${host}.command in ${userConfigFile(env)}.`
  );
}
