import * as z from 'zod';
import { messageOf } from '../protocol/refusal.ts';
import { headline } from '../protocol/text.ts';
import { packagePath } from '../system/package.ts';
import type { Launch } from './engine.ts';

/** About 23 days, near a timer's maximum. For hooks that wait for the operator to answer. */
export const PATIENT_SECONDS = 2_000_000;

/** The hook command for Codex and Gemini. Codex trusts a hook by its text's hash, so varying paths go in variables. */
export const RELAY = '"$NEXUS_NODE" "$NEXUS_RELAY" "$NEXUS_HOOK_URL"';

/** Denies the tool call if the hook fails. Only exit code 2 with a reason blocks a call. */
export const GUARD = `${RELAY} || { echo 'The supervisor could not check this call.' >&2; exit 2; }`;

export function relayVariables({ url }: Launch): Record<string, string> {
  return { NEXUS_NODE: process.execPath, NEXUS_RELAY: packagePath('hooks/relay.js'), NEXUS_HOOK_URL: `${url}/hook` };
}

/** The fields that every engine's hook payloads have. Each event sets only some of them. */
export const HookPayload = z.object({
  hook_event_name: z.string(),
  session_id: z.string(),
  transcript_path: z.string(),
  cwd: z.string(),
  source: z.string().optional(),
  prompt: z.string().default(''),
  tool_name: z.string().default(''),
  tool_input: z.record(z.string(), z.unknown()).default({}),
  last_assistant_message: z.string().nullish(),
  message: z.string().default(''),
});

export const INTERRUPTED = 'was interrupted, and waits for you';

export function output(hookEventName: string, fields: object): object {
  return { hookSpecificOutput: { hookEventName, ...fields } };
}

/**
 * A hook reply that gives `text` to the model, and shows its start in the agent's pane. A Stop hook
 * needs no such preview, since its text is already shown.
 */
export function context(event: string, text: string | null): object {
  if (text === null) return {};
  const systemMessage = event === 'Stop' ? undefined : headline(text, 300);
  return { ...output(event, { additionalContext: text }), systemMessage };
}

export function joined(...texts: (string | null)[]): string | null {
  return texts.filter(Boolean).join('\n\n') || null;
}

export function denial(reason: string): object {
  return output('PreToolUse', { permissionDecision: 'deny', permissionDecisionReason: reason });
}

export function guardFailed(error: unknown): string {
  return `The supervisor could not check this call, so it is denied: ${messageOf(error)}`;
}

export function dialogNotice(agent: string, detail?: string): string {
  return `${agent} shows a dialog that only its pane can answer${detail === undefined ? '.' : `: ${detail}`}`;
}

export function shortToolName(tool: string): string {
  return tool.replace(/^mcp__.+?__/, '');
}
