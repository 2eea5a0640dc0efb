// The side of Claude Code that the supervisor sees: its flags, hooks, syscalls, doorbell, prompt box and transcript, at a
// fortieth of the cost. `main.js` adds the scripted model for stories, and `test/bench/recovery/fake-agent.js` a fixed script.
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, watch } from 'node:fs';
import { request } from 'node:http';
import { dirname, join } from 'node:path';
import { text as readText } from 'node:stream/consumers';

if (process.argv.includes('--version')) {
  console.log('99.0.0');
  process.exit();
}

export const name = option('--name');
const { url } = JSON.parse(readFileSync(option('--mcp-config'), 'utf8')).mcpServers.nexus;
const session = option('--resume') ?? randomUUID();
const folder = process.env.CLAUDE_CONFIG_DIR
  ? join(process.env.CLAUDE_CONFIG_DIR, 'projects/fake')
  : join(process.env.HOME, 'transcripts');
const transcript = join(folder, `${name}.${session}.jsonl`);
mkdirSync(folder, { recursive: true });

/** The transcript as earlier processes of this conversation left it. */
export const earlier = existsSync(transcript) ? readFileSync(transcript, 'utf8') : '';

const RULE = '─'.repeat(20);
let draft = '';
let turns = Promise.resolve();

/** The value of `--flag value` or `--flag=value`. */
export function option(flag) {
  if (process.argv.includes(flag)) return process.argv[process.argv.indexOf(flag) + 1];
  return process.argv.find((word) => word.startsWith(`${flag}=`))?.slice(flag.length + 1);
}

/**
 * Takes one turn for each typed prompt and each ring of the doorbell. `started` gets the syscalls' definitions and the
 * text of the SessionStart hook. `respond` gets what the model would be told, and returns the model's last message, or
 * null if a hook has ended the turn.
 */
export function runSession({ started, respond, stopped = () => undefined }) {
  async function turn(prompt) {
    const answer = await hook('UserPromptSubmit', { prompt });
    if (answer.decision || answer.continue === false) return;
    const mentioned = /(?<!\\)@"(.+?)"/.exec(prompt)?.[1];
    let told = [
      prompt,
      mentioned &&
        `<system-reminder>\nResult of calling the Read tool:\n${readFileSync(mentioned, 'utf8')}\n</system-reminder>`,
      answer.text,
    ];
    for (let prolonged = false; told; prolonged = true) {
      const last_assistant_message = await respond(told.filter(Boolean).join('\n'));
      if (last_assistant_message === null) break;
      const { text } = await hook('Stop', { last_assistant_message, stop_hook_active: prolonged });
      told = text && [text];
    }
    stopped();
  }

  process.on('SIGTERM', () => process.exit());
  for (const stream of [process.stdin, process.stdout]) stream.on('error', () => stream.destroy());
  process.stdout.write('Fake Claude Code\n\n');
  show();
  enqueue(async () => {
    const { tools } = await mcp('tools/list');
    started(tools, (await hook('SessionStart', { source: earlier ? 'resume' : 'startup' })).text);
  });

  const [bell, spares] = ['nexus-doorbell', 'nexus-doorbells'].map((file) => join(dirname(option('--settings')), file));
  const wake = () => enqueue(() => turn('<task-notification>[NEXUS] doorbell'));
  watch(bell, wake);
  watch(spares, (_, file) => existsSync(join(spares, file)) || wake());
  process.stdin.setRawMode(true).setEncoding('utf8');
  process.stdin.on('data', (keys) => {
    const prompts = [...keys.replace(/\W\[20[01]~/g, '')]
      .reduce((text, key) => (key === '\x7f' ? text.slice(0, -1) : text + key), draft)
      .split('\r');
    draft = prompts.pop();
    show();
    for (const prompt of prompts) enqueue(() => turn(prompt));
  });
}

/** After an error, which usually means that the supervisor has gone, the process does nothing more until it is ended. */
function enqueue(work) {
  turns = turns.then(work).catch((error) => new Promise(() => show(error.stack)));
}

/** Prints `text` above the prompt box, draws the box again, and leaves the cursor in it. */
export function show(text) {
  const line = `❯ ${printable(draft).replaceAll('\n', ' ').slice(0, 30)}`;
  const above = text ? `${printable(text)}\n` : '';
  process.stdout.write(`\x1b[A\r\x1b[J${above}${RULE}\n${line}\n${RULE}\x1b[A\x1b[${line.length + 1}G`);
}

function printable(text) {
  return text.replace(/[^\P{Cc}\n]/gu, '');
}

/** Adds an entry to the transcript, and returns its line. */
export function record(entry) {
  const line = `${JSON.stringify(entry)}\n`;
  appendFileSync(transcript, line);
  return line;
}

export async function mcp(method, params) {
  const { result, error } = JSON.parse(await post(url, { jsonrpc: '2.0', id: 1, method, params }));
  return result ?? { content: [{ text: error.message }], isError: true };
}

/** Returns the supervisor's answer, with any text for the model as `text`. */
export async function hook(event, fields) {
  const common = { hook_event_name: event, session_id: session, transcript_path: transcript, cwd: process.cwd() };
  const answer = JSON.parse(await post(new URL('/hook', url), { ...common, ...fields }));
  return { ...answer, text: answer.hookSpecificOutput?.additionalContext };
}

export function post(address, body, token = process.env.NEXUS_TOKEN) {
  const headers = {
    authorization: `Bearer ${token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
  };
  return new Promise((resolve, reject) => {
    request(address, { method: 'POST', headers }, (response) => resolve(readText(response)))
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}
