import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import * as z from 'zod';
import type { Environment } from './project.ts';

/** The part of the user's config that the supervisor reads. */
export const NotifyConfig = z.object({
  notifyCommand: z.string().trim().min(1).optional().describe('A shell command to run when something needs you.'),
});

/** The operator's settings for running nexus-tui on other machines over SSH. */
export const HostsConfig = z.object({
  hosts: z
    .record(z.string(), z.strictObject({ command: z.string().trim().min(1) }))
    .default({})
    .describe('How to start `nexus-tui` on each SSH host where it is not on the PATH: `{"command": "…"}`.'),
});

export function userConfigFile({ XDG_CONFIG_HOME: folder = '', HOME: home = homedir() }: Environment): string {
  return join(isAbsolute(folder) ? folder : join(home, '.config'), 'nexus-tui/config.json');
}
