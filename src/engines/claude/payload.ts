import * as z from 'zod';
import type { Outage } from '../../protocol/supervision.ts';
import { headline } from '../../protocol/text.ts';
import type { ToolEnd } from '../engine.ts';
import { HookPayload, shortToolName } from '../hooks.ts';
import { resetIn } from '../outages.ts';
import { Suggestions } from './rules.ts';
import { writtenPath } from './tools.ts';

export const Payload = HookPayload.extend({
  agent_id: z.string().optional(),
  permission_mode: z.string().optional(),
  permission_suggestions: Suggestions,
  /** Why Claude Code's `auto` permission mode denied a tool call. */
  reason: z.string().nullish(),
  stop_hook_active: z.boolean().default(false),
  background_tasks: z.array(z.object({ type: z.string().optional(), description: z.string().optional() })).default([]),
  error: z.unknown().optional(),
  tool_response: z
    .object({ stdout: z.string(), stderr: z.string(), task: z.object({ id: z.string() }) })
    .partial()
    .optional()
    .catch(undefined),
  is_interrupt: z.boolean().default(false),
  notification_type: z.string().optional(),
  file_path: z.string().optional(),
});
export type Payload = z.infer<typeof Payload>;

export function toolEndOf({
  hook_event_name,
  tool_name,
  tool_input,
  tool_response,
  error,
  agent_id,
  cwd,
}: Payload): ToolEnd {
  return {
    tool: shortToolName(tool_name),
    command: tool_name === 'Bash' && typeof tool_input.command === 'string' ? tool_input.command : null,
    failure: hook_event_name === 'PostToolUseFailure' ? String(error ?? '') : null,
    output: tool_response?.stdout === undefined ? undefined : `${tool_response.stdout}\n${tool_response.stderr}`,
    edited: hook_event_name === 'PostToolUse' && writtenPath({ tool: tool_name, input: tool_input, cwd }) !== null,
    bySubagent: agent_id !== undefined,
  };
}

const CAUSES = new Map<unknown, Outage['cause']>([
  ['rate_limit', 'limit'],
  ['overloaded', 'overload'],
  ['server_error', 'overload'],
  ['authentication_failed', 'login'],
  ['oauth_org_not_allowed', 'login'],
  ['billing_error', 'login'],
  ['cloud_credential_error', 'login'],
  ['account_on_hold', 'login'],
  ['verification_required', 'login'],
]);

const REMEDIES = new Map<unknown, string>([
  ['authentication_failed', 'Run /login in any Claude Code session, or fix your API key.'],
  [
    'cloud_credential_error',
    "Renew your cloud provider's credentials, as with `aws sso login` or `gcloud auth login`.",
  ],
]);

export function outageOf(error: unknown, message: string, now: number): Outage | null {
  const cause = CAUSES.get(error);
  if (!cause) return null;
  const remedy = REMEDIES.has(error) ? `\n\n${REMEDIES.get(error)}` : '';
  return { cause, detail: headline(message, 500) + remedy, resetsAt: cause === 'limit' ? resetIn(message, now) : null };
}
