#!/usr/bin/env node
// An agent that costs its supervisor what a busy one does, and its own machine little. Given "<work>" it never finishes:
// it edits a file every 5 seconds, and redraws its screen twice a second. Given anything else it only echoes keys.
import { writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { hook, record, runSession, show } from '../../e2e/harness/fake-claude/session.js';

runSession({
  started: () => undefined,
  respond: (told) => (told.includes('<work>') ? work() : new Promise(() => undefined)),
});

async function work() {
  setInterval(show, 500);
  for (let step = 0; ; step++) {
    await delay(2500 + Math.random() * 5000);
    const content = `Step ${step}\n`.repeat(100);
    const call = { tool_name: 'Write', tool_input: { file_path: `${process.cwd()}/step-${step % 10}.txt`, content } };
    await hook('PreToolUse', call);
    writeFileSync(call.tool_input.file_path, content);
    record({ type: 'user', text: content.repeat(4) });
    show(`Wrote step ${step}.`);
    await hook('PostToolUse', call);
    await hook('PostToolBatch', {});
  }
}
