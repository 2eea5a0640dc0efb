#!/usr/bin/env node
// The `claude` of most stories. It gets its replies from the scripted model, as the real one does. It asks for no
// permission, loads none of the user's settings, and cannot be interrupted, so stories about those use the real one.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { earlier, hook, mcp, option, post, record, runSession, show } from './session.js';

const SYSCALL = 'mcp__nexus__';
const USD_PER_TOKEN = 1e-6;

/** A file's time can lag the clock by this much, and a status that is older than a response does not price it. */
const STATUS_DELAY_MS = 20;

const TOOLS = {
  Bash: ({ command }) => run('bash', ['-c', `exec 2>&1\n${command}`]),
  Grep: ({ pattern }) => run('git', ['grep', '--untracked', '-lE', pattern]),
  Read: ({ file_path }) => readFileSync(file_path, 'utf8'),
  Write({ file_path, content }) {
    mkdirSync(dirname(file_path), { recursive: true });
    writeFileSync(file_path, content);
    return `Wrote ${file_path}`;
  },
};

const env = { ...process.env, ...JSON.parse(readFileSync(option('--settings'), 'utf8')).env };
const system = readFileSync(option('--append-system-prompt-file'), 'utf8');
const model = option('--model') ?? env.ANTHROPIC_MODEL ?? 'default';
const messages = earlier
  .split('\n')
  .filter(Boolean)
  .map((line) => JSON.parse(line).message);
let tools = [];
let totalUsd = 0;

runSession({ started, respond, stopped: () => reportState('idle') });

function started(syscalls, text) {
  const builtIn = option('--tools')?.split(',').filter(Boolean) ?? Object.keys(TOOLS);
  const withheld = option('--disallowedTools').split(',');
  tools = [
    ...builtIn.sort().map((name) => ({ name })),
    ...syscalls
      .sort((one, other) => one.name.localeCompare(other.name))
      .map(({ name, description, inputSchema }) => ({ name: SYSCALL + name, description, input_schema: inputSchema })),
  ].filter(({ name }) => !withheld.includes(name));
  if (text) add({ role: 'user', content: text });
  reportCost();
}

async function respond(told) {
  reportState('working');
  show(`> ${told.slice(0, 500)}`);
  add({ role: 'user', content: told });
  for (;;) {
    const content = await askModel();
    const said = content.find(({ type }) => type === 'text')?.text ?? '';
    show(said && `● ${said.slice(0, 500)}`);
    const calls = content.filter(({ type }) => type === 'tool_use');
    if (calls.length === 0) return said;
    for (const call of calls)
      add({ role: 'user', content: [{ type: 'tool_result', tool_use_id: call.id, ...(await useTool(call)) }] });
    const { text, ...answer } = await hook('PostToolBatch', {});
    if (answer.continue === false) return null;
    if (text) add({ role: 'user', content: text });
  }
}

/** Returns the blocks of the model's reply. */
async function askModel() {
  const body = { model, system, tools, messages, stream: true };
  const stream = await post(`${env.ANTHROPIC_BASE_URL}/v1/messages`, body, env.ANTHROPIC_API_KEY);
  const [{ message }, ...events] = [...stream.matchAll(/data: (\{[^\n]*)/g)].map(([, json]) => JSON.parse(json));
  for (const { content_block, index, delta, usage } of events) {
    if (content_block) message.content.push(content_block);
    if (delta?.text) message.content[index].text += delta.text;
    if (delta?.partial_json) message.content[index].input = JSON.parse(delta.partial_json);
    Object.assign(message.usage, usage);
  }
  add(message);
  totalUsd += (message.usage.input_tokens + message.usage.output_tokens) * USD_PER_TOKEN;
  setTimeout(reportCost, STATUS_DELAY_MS);
  return message.content;
}

async function useTool({ name, input }) {
  const call = { tool_name: name, tool_input: input };
  const guard = (await hook('PreToolUse', call)).hookSpecificOutput;
  if (guard?.permissionDecision === 'deny') return { content: guard.permissionDecisionReason, is_error: true };
  let content;
  try {
    content = await (name.startsWith(SYSCALL) ? syscall(name.slice(SYSCALL.length), input) : TOOLS[name](input));
  } catch ({ message }) {
    await hook('PostToolUseFailure', { ...call, error: message });
    return { content: message, is_error: true };
  }
  await hook('PostToolUse', call);
  return { content };
}

async function syscall(name, input) {
  const { content, isError } = await mcp('tools/call', { name, arguments: input });
  if (isError) throw new Error(content[0].text);
  return content[0].text;
}

async function run(file, args) {
  const child = spawn(file, args, { env, stdio: ['ignore', 'pipe', 'ignore'] });
  const [output, [code]] = await Promise.all([readText(child.stdout), once(child, 'exit')]);
  if (code !== 0) throw new Error(`Exit code ${code}\n${output}`.trim());
  return output.trim();
}

function add(message) {
  messages.push(message);
  record({ type: message.role, timestamp: new Date().toISOString(), message });
}

function reportState(state) {
  process.stdout.write(`\x1b]7501;state=${state}\x07`);
}

/** Writes the file that `hooks/status-line.sh` writes for the real one. */
function reportCost() {
  const file = env.NEXUS_STATUS_FILE;
  const status = { cost: { total_cost_usd: totalUsd }, context_window: { used_percentage: 1 } };
  writeFileSync(`${file}.tmp`, JSON.stringify(status));
  renameSync(`${file}.tmp`, file);
}
