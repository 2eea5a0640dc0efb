#!/usr/bin/env node
// The fake Claude Code of the stories, with a fixed script in place of the model, for benchmarks that need thousands of
// starts. It outlives its terminal, which makes it harder for the supervisor to end than the real one.
import { appendFileSync, cpSync, mkdirSync } from 'node:fs';
import { record as append, earlier, hook, mcp, name, runSession } from '../../e2e/harness/fake-claude/session.js';

/** The process exits this long after its supervisor has gone, so that a failed run leaves nothing behind for good. */
const ORPHAN_MS = 180_000;

let history = earlier;

process.on('SIGHUP', () => setTimeout(process.exit, ORPHAN_MS));
runSession({ started: (_, text) => hear(text), respond });

async function respond(told) {
  hear(told);
  if (told.includes('Mail waits')) await syscall('inbox', {});
  return act();
}

/** Drops the line with the subjects of landed goals, since they look just like orders. */
function hear(text) {
  if (text) record(text.replace(/.*COMMIT MESSAGE: ".*/, ''));
}

/** A boss has two workers write a file each, `fill` writes that many, `copy` takes a folder's files, and `stay` never ends its turn. */
async function act() {
  if (history.includes('<stay>')) return new Promise(() => undefined);
  const source = /<copy (\S+)>/.exec(history)?.[1];
  if (source) {
    cpSync(source, '.', { recursive: true });
    return closing('Copied.');
  }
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
      // As a model would, check whether a call that was never answered took effect.
      if (!history.includes(`dispatching ${part}`) || !(await syscall('status', {})).includes(part)) {
        record(`dispatching ${part}`);
        await syscall('dispatch', { task: `<write ${part}>`, name: part });
      }
      record(`dispatched ${part}`);
    }
    return parts.every((part) => history.includes(`<wrote ${part}>`)) ? closing(`<led ${job}>`) : 'Waiting.';
  }
  // A reviewer, or an agent on a duty, stays so that a benchmark can make its calls for it.
  return process.env.DUTIES_STAY && history.includes('is yours') ? new Promise(() => undefined) : 'Read.';
}

/** A message whose `send` was never answered is not sent again, so any duplicate is the supervisor's fault. */
async function once(deed, work) {
  if (history.includes(`trying ${deed}`)) return;
  record(`trying ${deed}`);
  if ((await work()).startsWith('[NEXUS:OK]')) record(`acknowledged ${deed}`);
}

function closing(summary) {
  const sections = ['MEMORY HANDOFF', 'EVOLUTION SIGNAL', 'CROSS-AGENT FLAG', 'DISPATCH RECOMMENDATION'];
  return [summary, ...sections.map((section) => `### ${section}\nNONE`)].join('\n\n');
}

/** Each time that a worker is given its task, this adds a line to its file, so a task that runs twice shows in the landed file. */
function record(text) {
  history += append({ type: 'user', text });
  const job = /is yours/.test(text) && [...text.matchAll(/<write ([\w-]+)>/g)].at(-1)?.[1];
  if (job) appendFileSync(`${job}.txt`, `${job}\n`);
}

async function syscall(tool, input) {
  const call = { tool_name: `mcp__nexus__${tool}`, tool_input: input };
  await hook('PreToolUse', call);
  const [{ text }] = (await mcp('tools/call', { name: tool, arguments: input })).content;
  if (tool !== 'status') record(text);
  await hook('PostToolUse', call);
  hear((await hook('PostToolBatch', {})).text);
  return text;
}
