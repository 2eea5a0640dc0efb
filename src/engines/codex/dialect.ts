import { resolve } from 'node:path';
import * as z from 'zod';
import { resolveLinks } from '../../system/files.ts';
import type { Launch, PermissionPrompt } from '../engine.ts';
import { denial, HookPayload, shortToolName } from '../hooks.ts';
import { causeOf } from '../outages.ts';
import { ruledBox } from '../prompt-box.ts';
import { TokenCount } from '../transcript.ts';
import type { Dialect, Note, Signal } from '../typed/dialect.ts';

const Payload = HookPayload.extend({
  tool_use_id: z.string().optional(),
  tool_input: z
    .looseObject({ command: z.string().catch(''), description: z.string().catch('') })
    .catch({ command: '', description: '' }),
  tool_response: z.string().catch(''),
});
type Payload = z.infer<typeof Payload>;

/** Matches a file header in a patch. It may be indented, since Codex trims each line. */
const PATCHED_FILE = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\n]+)/gm;

/** Denied tools: they start unsupervised agents, or ask questions in an unwatched pane. */
const OUTSIDE_THE_TEAM = /codex_tui|spawn_agent|request_user_input/;

/** Matches the output of a command that the sandbox blocked. Codex records no exit code then. */
const DENIED = /not permitted|permission denied|read-only file system|sandbox|seccomp|landlock/i;

export function codexDialect(launch: Launch, preface?: string): Dialect {
  return {
    announces: false,
    sendsBack: true,
    signalOf(body) {
      const payload = Payload.parse(body);
      return {
        event: payload.hook_event_name,
        transcript: payload.transcript_path,
        signal: signalOf(payload, launch, preface),
      };
    },
    denial,
    noteOf,
    draftIn: (pane) => ruledBox(pane, /^›(?! \d\.)(\s|$)/)?.rows.join(' ') ?? null,
    moodOf: ({ title }) => (title.includes('Action Required') ? 'asking' : null),
    stallIn: () => null,
  };
}

function signalOf(payload: Payload, launch: Launch, preface?: string): Signal {
  const { tool_name: name, tool_input: input, source } = payload;
  const tool = shortToolName(name);
  switch (payload.hook_event_name) {
    case 'SessionStart': {
      const forgot = source === 'clear' || source === 'compact';
      return {
        type: 'session',
        id: payload.session_id,
        transcript: payload.transcript_path,
        forgot,
        preface: source === 'resume' ? preface : undefined,
      };
    }
    case 'UserPromptSubmit':
      return { type: 'prompt', text: payload.prompt };
    case 'PreToolUse': {
      const barred = OUTSIDE_THE_TEAM.test(name)
        ? 'This tool bypasses the supervisor. Use `dispatch` to delegate, or `ask` for a question.'
        : null;
      return { type: 'call', call: { tool, writes: patchedFiles(payload), barred } };
    }
    case 'PermissionRequest':
      return { type: 'permission', prompt: describe(payload, launch.top) };
    case 'PostToolUse': {
      const command = name === 'Bash' ? input.command : null;
      const edited = patchedFiles(payload).length > 0;
      const failure = command !== null && !edited && DENIED.test(payload.tool_response) ? payload.tool_response : null;
      return {
        type: 'result',
        end: { tool, command, failure, edited, bySubagent: false },
        // Applying a patch runs no command, so there is no exit code to wait for.
        exitOf: command === null || edited ? undefined : payload.tool_use_id,
      };
    }
    case 'Stop':
      return { type: 'stop', text: payload.last_assistant_message ?? '' };
    case 'Interrupt':
      return { type: 'interrupt' };
    default:
      return { type: 'other' };
  }
}

/** The files that a patch changes, whether sent to the `apply_patch` tool or to the shell. */
function patchedFiles({ tool_name: name, tool_input: { command }, cwd }: Payload): string[] {
  if (name !== 'apply_patch' && !(name === 'Bash' && /\bapply_?patch\b/.test(command))) return [];
  return [...command.matchAll(PATCHED_FILE)].map(([, path = '']) => resolveLinks(resolve(cwd, path.trim())));
}

/** Builds a permission prompt. Its allow rule is specific to Codex, where an approved call runs outside the sandbox. */
function describe({ tool_name: name, tool_input: input }: Payload, worktree: string): PermissionPrompt {
  const tool = `${name} (Codex, outside the sandbox)`;
  const subject = (name === 'Bash' ? input.command : JSON.stringify(input)).replaceAll(`${worktree}/`, '<worktree>/');
  if (name !== 'Bash')
    return { rule: { tool, subject }, text: tool, detail: input.command || JSON.stringify(input, null, 2) };
  return {
    rule: { tool, subject },
    text: `${tool} ${input.command}`,
    detail: input.description && `The agent says: ${input.description}`,
  };
}

const Usage = z.object({ input_tokens: TokenCount, cached_input_tokens: TokenCount, output_tokens: TokenCount });

const Response = z.object({
  type: z.literal('token_usage_record'),
  timestamp: z.string(),
  payload: z.object({ response_id: z.string(), usage: Usage }),
});

const Count = z.object({
  payload: z.object({
    type: z.literal('token_count'),
    info: z.object({ last_token_usage: Usage, model_context_window: z.number().positive() }),
  }),
});

/** A finished command in the transcript. Codex's hook does not include the exit code. */
const Command = z.object({
  payload: z.object({
    type: z.literal('item_completed'),
    item: z.object({
      type: z.literal('CommandExecution'),
      id: z.string(),
      exit_code: z.number().nullish(),
      aggregated_output: z.string().catch(''),
    }),
  }),
});

/** A failed turn in the transcript. No hook fires for it. */
const Failure = z.object({
  payload: z.object({
    type: z.literal('task_complete'),
    error: z.object({ message: z.string(), codex_error_info: z.unknown().optional() }),
  }),
});

export function noteOf(line: unknown): Note | null {
  const response = Response.safeParse(line).data;
  if (response) {
    const { input_tokens: input, cached_input_tokens: cached, output_tokens: output } = response.payload.usage;
    // Add the time to the id, since a local model server may give every response the same id.
    const id = `${response.payload.response_id} ${response.timestamp}`;
    return { type: 'usage', id, at: Date.parse(response.timestamp), input, cached, output };
  }
  const info = Count.safeParse(line).data?.payload.info;
  if (info)
    return {
      type: 'context',
      percent: Math.round((100 * info.last_token_usage.input_tokens) / info.model_context_window),
    };
  const command = Command.safeParse(line).data?.payload.item;
  if (command) {
    const { id, exit_code: code, aggregated_output: output } = command;
    return { type: 'exit', id, failure: code ? `Exit code ${code}\n${output}` : null };
  }
  const error = Failure.safeParse(line).data?.payload.error;
  if (!error) return null;
  return {
    type: 'failure',
    message: error.message,
    cause: causeOf(`${JSON.stringify(error.codex_error_info)} ${error.message}`),
  };
}
