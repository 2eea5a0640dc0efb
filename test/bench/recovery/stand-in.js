#!/usr/bin/env node
// Stands in for Claude Code and its model where thousands of starts are needed: the same hooks, syscalls, doorbell and
// transcript, at a fortieth of the cost. It is harder to be rid of, since it outlives its terminal.
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, watch } from 'node:fs';
import { request } from 'node:http';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';

/** Left alone for this long by a supervisor that has gone, it ends, so that a failed run leaves nothing for good. */
const ORPHAN_MS = 180_000;

if (process.argv.includes('--version')) {
  console.log('99.0.0');
  process.exit();
}

const option = (flag) => (process.argv.includes(flag) ? process.argv[process.argv.indexOf(flag) + 1] : undefined);
const name = option('--name');
const { url } = JSON.parse(readFileSync(option('--mcp-config'), 'utf8')).mcpServers.nexus;
const session = option('--resume') ?? randomUUID();
const transcript = join(process.env.HOME, 'transcripts', `${name}.${session}.jsonl`);
mkdirSync(dirname(transcript), { recursive: true });
let history = existsSync(transcript) ? readFileSync(transcript, 'utf8') : '';
let turns = Promise.resolve();

process.on('SIGTERM', () => process.exit());
process.on('SIGHUP', () => setTimeout(process.exit, ORPHAN_MS));
for (const stream of [process.stdin, process.stdout]) stream.on('error', () => stream.destroy());

enqueue(async () => {
  await post(url, { jsonrpc: '2.0', id: 1, method: 'tools/list' });
  await hook('SessionStart', { source: history ? 'resume' : 'startup' });
  process.stdout.write(`${'─'.repeat(20)}\r\n❯ \r\n${'─'.repeat(20)}\x1b[2;3H`);
});
const [bell, spares] = ['nexus-doorbell', 'nexus-doorbells'].map((name) => join(dirname(option('--settings')), name));
const wake = () => enqueue(() => turn('<task-notification>[NEXUS] doorbell'));
watch(bell, wake);
watch(spares, (_, file) => existsSync(join(spares, file)) || wake());
let draft = '';
process.stdin.setRawMode(true).on('data', (keys) => {
  const prompts = (draft + keys).split('\r');
  draft = prompts.pop();
  for (const prompt of prompts) enqueue(() => turn(prompt.replace(/\W\[20[01]~/g, '')));
});

/** A hook that fails means that the supervisor has gone, and all that is left is to wait to be found. */
function enqueue(work) {
  turns = turns.then(work).catch(() => new Promise(() => undefined));
}

async function turn(prompt) {
  const answer = await hook('UserPromptSubmit', { prompt });
  if (answer.decision || answer.continue === false) return;
  for (let heard = answer.text ?? '', prolonged = false; heard !== undefined; prolonged = true) {
    if (heard.includes('Mail waits')) await syscall('inbox', {});
    heard = (await hook('Stop', { last_assistant_message: await act(), stop_hook_active: prolonged })).text;
  }
}

/** A boss has two workers write a file each, and `fill` writes that many. An agent with no job passes on what the operator says to `relay`. */
async function act() {
  // A worker is told its goal's order too.
  const [, role, job] = new RegExp(`<(lead|write|fill) (${name}|\\d+)>`).exec(history) ?? [];
  if (role === 'fill') {
    for (let number = 0; number < Number(job); number++) {
      mkdirSync(`many/${number % 100}`, { recursive: true });
      appendFileSync(`many/${number % 100}/${number}.txt`, `File ${number}\n`);
    }
    return closing('Filled.');
  }
  if (role === 'write') {
    await once(`note ${job}`, () => syscall('send', { to: job.slice(0, -2), text: `<letter ${job}>` }));
    return closing(`<wrote ${job}>`);
  }
  if (role === 'lead') {
    const parts = [`${job}-a`, `${job}-b`];
    for (const part of parts.filter((part) => !history.includes(`dispatched ${part}`))) {
      // As a model would, it looks whether a call whose answer it never saw took effect.
      if (!history.includes(`dispatching ${part}`) || !(await syscall('status', {})).includes(part)) {
        record(`dispatching ${part}`);
        await syscall('dispatch', { task: `<write ${part}>`, name: part });
      }
      record(`dispatched ${part}`);
    }
    return parts.every((part) => history.includes(`<wrote ${part}>`)) ? closing(`<led ${job}>`) : 'Waiting.';
  }
  return 'Read.';
}

/** A letter whose answer was never seen is not sent again, so any copy of it is the supervisor's. */
async function once(deed, work) {
  if (history.includes(`trying ${deed}`)) return;
  record(`trying ${deed}`);
  if ((await work()).startsWith('[NEXUS:OK]')) record(`acknowledged ${deed}`);
}

function closing(summary) {
  const sections = ['MEMORY HANDOFF', 'EVOLUTION SIGNAL', 'CROSS-AGENT FLAG', 'DISPATCH RECOMMENDATION'];
  return [summary, ...sections.map((section) => `### ${section}\nNONE`)].join('\n\n');
}

/** Each time that it is given its task it adds a line, so a task that runs twice shows in the landed file. */
function record(text) {
  const line = `${JSON.stringify({ type: 'user', text })}\n`;
  appendFileSync(transcript, line);
  history += line;
  const job = /is yours[\s\S]*<write ([\w-]+)>/.exec(text)?.[1];
  if (job) appendFileSync(`${job}.txt`, `${job}\n`);
}

async function syscall(tool, input) {
  const call = { tool_name: `mcp__nexus__${tool}`, tool_input: input };
  await hook('PreToolUse', call);
  const params = { name: tool, arguments: input };
  const [{ text }] = (await post(url, { jsonrpc: '2.0', id: 1, method: 'tools/call', params })).result.content;
  if (tool !== 'status') record(text);
  await hook('PostToolUse', call);
  await hook('PostToolBatch', {});
  return text;
}

async function hook(event, fields) {
  const common = { hook_event_name: event, session_id: session, transcript_path: transcript, cwd: process.cwd() };
  const answer = await post(new URL('/hook', url), { ...common, ...fields });
  const text = answer.hookSpecificOutput?.additionalContext;
  // The subjects of landed goals look just like orders.
  if (text) record(`${text.replace(/Recent subjects.*/, '')}\n${fields.prompt ?? ''}`);
  return { ...answer, text };
}

function post(address, body) {
  const headers = {
    authorization: `Bearer ${process.env.NEXUS_TOKEN}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
  };
  return new Promise((resolve, reject) => {
    request(address, { method: 'POST', headers }, (response) => resolve(json(response)))
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}
