import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import * as z from 'zod';
import type { Environment } from './project.ts';

export const NotifyConfig = z.object({
  notifyCommand: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('A shell command to run when the team needs your attention.'),
});

export const HostsConfig = z.object({
  hosts: z
    .record(z.string(), z.strictObject({ command: z.string().trim().min(1) }))
    .default({})
    .describe('How to start `nexus-tui` on each SSH host where it is not on the PATH: `{"command": "…"}`.'),
});

export function userConfigFile({ XDG_CONFIG_HOME: folder = '', HOME: home = homedir() }: Environment): string {
  return join(isAbsolute(folder) ? folder : join(home, '.config'), 'nexus-tui/config.json');
}
