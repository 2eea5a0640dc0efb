import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { mailIn } from '../../protocol/mail.ts';
import { headline } from '../../protocol/text.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Pane } from '../../terminal/pane.ts';
import type { Launch, ToolEnd } from '../engine.ts';
import { HookPayload } from '../hooks.ts';
import { causeOf } from '../outages.ts';
import { TokenCount } from '../transcript.ts';
import type { Dialect, Note, Signal } from '../typed/dialect.ts';
import { callOf, FILE_TOOLS, SHELL, shortToolName } from './tools.ts';

const Payload = HookPayload.extend({
  prompt_response: z.string().default(''),
  tool_response: z.object({ llmContent: z.string().catch(''), error: z.unknown().optional() }).optional(),
  details: z.object({ command: z.string().optional(), fileName: z.string().optional() }).catch({}),
});
type Payload = z.infer<typeof Payload>;

const Line = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('gemini'),
    id: z.string(),
    timestamp: z.string().catch(''),
    content: z.string().catch(''),
    tokens: z.object({ input: TokenCount, cached: TokenCount, output: TokenCount, thoughts: TokenCount }),
  }),
  z.object({ type: z.literal('error'), content: z.string().startsWith('[API Error') }),
]);

export function geminiDialect(launch: Launch): Dialect {
  return {
    announces: true,
    // Never extend a turn by hook: Gemini CLI would submit our text as if the user had typed it.
    sendsBack: false,
    signalOf(body) {
      const payload = Payload.parse(body);
      return { event: payload.hook_event_name, transcript: payload.transcript_path, signal: signalOf(payload, launch) };
    },
    denial: (reason) => ({ decision: 'deny', reason }),
    noteOf,
    forgottenMail,
    draftIn,
    moodOf,
    stallIn,
  };
}

function signalOf(payload: Payload, { access }: Launch): Signal {
  switch (payload.hook_event_name) {
    case 'SessionStart':
      return {
        type: 'session',
        id: payload.session_id,
        transcript: payload.transcript_path,
        forgot: payload.source === 'clear',
      };
    case 'BeforeAgent':
      return { type: 'prompt', text: payload.prompt };
    case 'BeforeTool':
      return { type: 'call', call: callOf(payload.tool_name, payload.tool_input, payload.cwd, access) };
    case 'Notification':
      return {
        type: 'dialog',
        text: headline(payload.details.command ?? payload.details.fileName ?? payload.message, 200),
      };
    case 'AfterTool':
      return { type: 'result', end: toolEndOf(payload) };
    case 'AfterAgent':
      return { type: 'stop', text: payload.prompt_response };
    default:
      return { type: 'other' };
  }
}

function toolEndOf({ tool_name: name, tool_input: input, tool_response: response }: Payload): ToolEnd {
  const output = response?.llmContent ?? '';
  const failed = Boolean(response?.error) || (name === SHELL && /^Exit Code: [1-9]/m.test(output));
  return {
    tool: shortToolName(name),
    command: name === SHELL ? String(input.command) : null,
    failure: failed ? output.replace(/^(<\/?untrusted_context>|Process Group PGID: \d+)$\n?|^Output: /gm, '') : null,
    edited: !failed && FILE_TOOLS.includes(name),
    bySubagent: false,
  };
}

export function noteOf(json: unknown): Note | null {
  if (Rewind.safeParse(json).success) return { type: 'rewind' };
  const line = Line.safeParse(json).data;
  if (!line) return null;
  if (line.type === 'error') return { type: 'failure', message: line.content, cause: causeOf(line.content) };
  const { input, cached, output, thoughts } = line.tokens;
  return {
    type: 'usage',
    id: line.id,
    at: Date.parse(line.timestamp),
    input,
    cached,
    output: output + thoughts,
    text: line.content,
  };
}

/** A transcript line that removes a turn. Gemini CLI writes it when a request is interrupted. */
const Rewind = z.union([
  z.object({ $rewindTo: z.string() }),
  z.object({ $patch: z.object({ removeIds: z.array(z.string()) }) }),
]);

const Item = z.object({ id: z.string(), type: z.string() });

/** The ids of mail that the model lost when turns were removed. Summarised turns do not count. */
export async function forgottenMail(transcript: string): Promise<string[]> {
  const items = new Map<string, { isSpoken: boolean; mail: string[] }>();
  const dropped = new Set<string>();
  for await (const line of createInterface({ input: createReadStream(transcript) })) {
    const json = parseJson(line);
    const item = Item.safeParse(json).data;
    if (item) {
      const mail = [...(items.get(item.id)?.mail ?? []), ...mailIn(line)];
      items.set(item.id, { isSpoken: item.type === 'user' || item.type === 'gemini', mail });
      continue;
    }
    const rewind = Rewind.safeParse(json).data;
    if (!rewind) continue;
    const order = [...items.keys()];
    const start =
      '$rewindTo' in rewind
        ? order.indexOf(rewind.$rewindTo)
        : order.findLastIndex((id) => items.get(id)?.isSpoken && !rewind.$patch.removeIds.includes(id)) + 1;
    for (const id of start === -1 ? [] : order.slice(start)) {
      for (const message of items.get(id)?.mail ?? []) dropped.add(message);
      items.delete(id);
    }
  }
  for (const { mail } of items.values()) for (const message of mail) dropped.delete(message);
  return [...dropped];
}

const PLACEHOLDER = 'Type your message or @path/to/file';

/** The text in the prompt box, after its `>` or `*`. Null in a dialog or in shell mode (`!`). */
export function draftIn(pane: Pane): string | null {
  const { x, y } = pane.cursor();
  let top = y;
  while (top > 0 && /^([│ ] {2}|$)/.test(pane.row(top))) top--;
  if (!/^│? [>*](\s|$)/.test(pane.row(top)) || x < 3) return null;
  const rows = Array.from({ length: y - top + 1 }, (_, index) => pane.row(top + index));
  const draft = rows.map((row) => row.replace(/^│? [>* ]|│$/g, '').trim()).join(' ');
  // Only the placeholder proves that the box is empty: the cursor may be at a draft's start.
  return draft !== '' && PLACEHOLDER.startsWith(draft) && x <= 4 ? '' : draft || null;
}

/** Whether Gemini CLI is idle or at a dialog. The window title shows only some dialogs, so also look for a menu. */
export function moodOf(pane: Pane): ReturnType<Dialect['moodOf']> {
  if (pane.title.startsWith('✋') || menuIn(pane)) return 'asking';
  return pane.title.startsWith('◇') ? 'resting' : null;
}

/** Detects the "keep trying?" dialog after a rate limit or overload, by its last item, "Stop". */
export function stallIn(pane: Pane): ReturnType<Dialect['stallIn']> {
  const rows = menuIn(pane) ?? [];
  const keys = /^(?:● )?(\d)\. Stop$/.exec(rows.at(-1) ?? '')?.[1];
  const message = rows.filter((row) => !/^(\/|(● )?\d\. )/.test(row)).join(' ');
  const cause = causeOf(message);
  return keys && cause ? { keys, failure: { type: 'failure', message, cause } } : null;
}

function menuIn(pane: Pane): string[] | null {
  const text = pane.text();
  if (draftIn(pane) !== null || !/╯$/.test(text)) return null;
  const inside = text.slice(text.lastIndexOf('╭')).split('\n').slice(1, -1);
  const rows = inside.map((row) => row.replaceAll('│', '').trim()).filter(Boolean);
  return rows.some((row) => /^● \d\. /.test(row)) ? rows : null;
}
