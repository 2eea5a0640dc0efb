import { packagePath } from '../../system/package.ts';
import type { Rules } from './added-settings.ts';
import { BELL_FILE } from './doorbell.ts';

/** What Claude Code obeys, unasked, in the folder where it starts. */
export const OBEYED_PATHS = ['.claude', '.mcp.json'];

/** A prompt or a pause waits for the operator, who may be away for days. Just under what a timer can hold. */
const PATIENT_SECONDS = 2_000_000;

const AUTHORIZATION = { Authorization: `Bearer \${NEXUS_TOKEN}` };

const REPORTED = [
  'PermissionDenied',
  'PostToolUse',
  'PostToolUseFailure',
  'StopFailure',
  'Interrupt',
  'Notification',
  'CwdChanged',
];

/** `relayed` says that the user's settings would stop our HTTP hooks, so commands must relay them. */
type Parts = { url: string; statusLine: object; theirHooks: object[]; relayed: boolean; added: Added };
type Added = { permissions: Rules; claudeMdExcludes: string[] };

/** The settings for one launch. Claude Code merges them with the user's, whose hooks keep running. */
export function launchSettings({ url, statusLine, theirHooks, relayed, added }: Parts): object {
  const relay = { type: 'command', command: process.execPath, args: [packagePath('hooks/relay.js'), `${url}/hook`] };
  const http = { type: 'http', url: `${url}/hook`, headers: AUTHORIZATION, allowedEnvVars: ['NEXUS_TOKEN'] };
  const ours = (extra: object = {}): object[] => [{ hooks: [{ ...(relayed ? relay : http), ...extra }] }];
  const patient = { timeout: PATIENT_SECONDS };
  const guard = { ...patient, onFailure: 'block' };
  return {
    // It would silence ours too. Before this turns the user's own back on, they are asked.
    disableAllHooks: false,
    // It rewrites the operator's auto-memory in the background.
    autoDreamEnabled: false,
    ...added,
    crossSessionInbound: 'refuse',
    statusLine: { ...statusLine, type: 'command', command: 'sh "$NEXUS_STATUS_SCRIPT"' },
    hooks: withHooks(theirHooks, {
      ...Object.fromEntries(REPORTED.map((event) => [event, ours()])),
      UserPromptSubmit: ours(patient),
      PermissionRequest: ours(patient),
      PostToolBatch: ours(patient),
      Stop: ours(patient),
      PreToolUse: ours(guard),
      ConfigChange: ours(guard),
      SessionStart: [{ hooks: [relay] }],
      // The guard does not see an isolation that a subagent's own file sets.
      WorktreeCreate: [
        { hooks: [{ type: 'command', command: '/bin/sh', args: [packagePath('hooks/no-worktree.sh')] }] },
      ],
      FileChanged: [
        {
          hooks: [
            {
              type: 'command',
              command: '/bin/sh',
              args: [packagePath('hooks/doorbell.sh'), BELL_FILE],
              asyncRewake: true,
            },
          ],
        },
      ],
    }),
  };
}

function withHooks(theirs: object[], ours: Record<string, object[]>): Record<string, unknown[]> {
  const all: Record<string, unknown[]> = { ...ours };
  for (const [event, hooks] of theirs.flatMap(Object.entries)) all[event] = [...(all[event] ?? []), hooks].flat();
  return all;
}

/** Without `alwaysLoad` the syscalls would be hidden behind a tool search. */
export function mcpConfig(url: string, others: Record<string, object>): object {
  return {
    mcpServers: { ...others, nexus: { type: 'http', url: `${url}/mcp`, headers: AUTHORIZATION, alwaysLoad: true } },
  };
}
