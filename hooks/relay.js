// Forwards a command hook to the supervisor, where an HTTP hook is not possible: Claude Code's SessionStart, its other
// hooks under a sandbox, and all hooks of Codex and Gemini CLI.

import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';

const headers = { authorization: `Bearer ${process.env.NEXUS_TOKEN}` };
request(process.argv[2], { method: 'POST', headers }, (answer) => {
  process.exitCode = answer.statusCode === 200 ? 0 : 1;
  answer.pipe(process.exitCode === 0 ? process.stdout : process.stderr);
}).end(await buffer(process.stdin));
