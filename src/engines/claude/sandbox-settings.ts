import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { messageOf, Refusal } from '../../protocol/refusal.ts';
import { ifPresent, namesIn } from '../../system/files.ts';
import { readStrictJsonFile } from '../../system/json-file.ts';
import type { Environment } from '../../system/project.ts';
import { sharedGitFolder } from '../../system/project.ts';

export const MANAGED = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

const list = z.array(z.string()).default([]);
const flag = z.boolean().optional();

const Settings = z.object({
  permissions: z.object({ allow: list, deny: list, blockReadsOutsideWorkingDirectories: flag }).prefault({}),
  sandbox: z
    .object({
      enabled: flag,
      excludedCommands: list,
      allowUnsandboxedCommands: flag,
      bwrapPath: z.string().optional(),
      socatPath: z.string().optional(),
      ripgrep: z.object({ command: z.string(), args: list }).optional(),
      enableWeakerNestedSandbox: flag,
      enableWeakerNetworkIsolation: flag,
      filesystem: z
        .object({ allowWrite: list, denyWrite: list, allowRead: list, denyRead: list, allowManagedReadPathsOnly: flag })
        .prefault({}),
      network: z
        .object({
          allowedDomains: list,
          deniedDomains: list,
          allowManagedDomainsOnly: flag,
          strictAllowlist: flag,
          allowUnixSockets: list,
          allowMachLookup: list,
          allowAllUnixSockets: flag,
          allowLocalBinding: flag,
          httpProxyPort: z.int().optional(),
          socksProxyPort: z.int().optional(),
        })
        .prefault({}),
      credentials: z
        .object({
          files: z.array(z.object({ path: z.string() })).default([]),
          envVars: z.array(z.object({ name: z.string() })).default([]),
        })
        .prefault({}),
    })
    .prefault({}),
});

/** One settings file. Its relative paths start from `folder`. */
export type Source = { file: string; folder: string; scope: 'managed' | 'project' | 'user' };
export type Layer = z.infer<typeof Settings> & Source;

export class UnreadableSettings extends Refusal {
  readonly reason: string;

  constructor(reason: string) {
    super('invalid-settings', `Nothing is run until Claude Code's sandbox settings can be read. ${reason}`);
    this.reason = reason;
  }
}

export function configFolder(env: Environment): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME ?? '/', '.claude');
}

/** The settings files that Claude Code reads when started in `folder`, highest precedence first. */
export function readLayers(folder: string, own: string, managed = MANAGED): Layer[] {
  try {
    const sources = sourcesFor(folder, own, managed).filter(({ file }) => ifPresent(() => statSync(file))?.isFile());
    // If no file mentions the sandbox, skip parsing, so invalid files do no harm. Strip NULs to read UTF-16 too.
    if (!sources.some(({ file }) => /sandbox/i.test(readFileSync(file, 'latin1').replaceAll('\0', '')))) return [];
    return sources.map((source) => ({ ...source, ...readStrictJsonFile(source.file, Settings) }));
  } catch (error) {
    throw new UnreadableSettings(messageOf(error));
  }
}

export function sourcesFor(folder: string, own: string, managed = MANAGED): Source[] {
  const dropIns = namesIn(join(managed, 'managed-settings.d'))
    .filter((name) => /^[^.].*\.json$/.test(name))
    .sort()
    .reverse();
  const policies = [...dropIns.map((name) => `managed-settings.d/${name}`), 'managed-settings.json'];
  // Read the main checkout's local settings too: Claude Code's `/sandbox` always saves there.
  const git = sharedGitFolder(folder);
  const main = git && basename(git) === '.git' ? dirname(git) : folder;
  const locals = [...new Set([main, folder])].map((each) => join(each, '.claude/settings.local.json'));
  return [
    ...policies.map((name): Source => ({ file: join(managed, name), folder: managed, scope: 'managed' })),
    ...[...locals, join(folder, '.claude/settings.json')].map((file): Source => ({ file, folder, scope: 'project' })),
    { file: join(own, 'settings.json'), folder: own, scope: 'user' },
  ];
}
