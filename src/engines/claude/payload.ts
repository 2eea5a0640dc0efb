import * as z from 'zod';
import type { ToolEnd } from '../host.ts';
import { shortToolName, writtenPath } from './tools.ts';

/** The fields of Claude Code's hook payloads that we read. Each event fills in only its own. */
export const Payload = z.object({
  hook_event_name: z.string(),
  session_id: z.string(),
  transcript_path: z.string(),
  cwd: z.string(),
  /** Set when a subagent made the call. */
  agent_id: z.string().optional(),
  permission_mode: z.string().optional(),
  /** Why auto mode refused a call. */
  reason: z.string().nullish(),
  source: z.string().optional(),
  prompt: z.string().default(''),
  tool_name: z.string().default(''),
  tool_input: z.record(z.string(), z.unknown()).default({}),
  last_assistant_message: z.string().nullish(),
  stop_hook_active: z.boolean().default(false),
  background_tasks: z.array(z.object({ type: z.string().optional(), description: z.string().optional() })).default([]),
  error: z.unknown().optional(),
  is_interrupt: z.boolean().default(false),
  notification_type: z.string().optional(),
  message: z.string().default(''),
  file_path: z.string().optional(),
});
export type Payload = z.infer<typeof Payload>;

/** What a PostToolUse or PostToolUseFailure payload says. */
export function toolEndOf({ hook_event_name, tool_name, tool_input, error, agent_id, cwd }: Payload): ToolEnd {
  return {
    tool: shortToolName(tool_name),
    command: tool_name === 'Bash' && typeof tool_input.command === 'string' ? tool_input.command : null,
    failure: hook_event_name === 'PostToolUseFailure' ? String(error ?? '') : null,
    edited: hook_event_name === 'PostToolUse' && writtenPath({ tool: tool_name, input: tool_input, cwd }) !== null,
    bySubagent: agent_id !== undefined,
  };
}
