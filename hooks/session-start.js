// Claude Code ignores HTTP hooks for SessionStart, so this one relays it to the supervisor.
import { readFileSync } from 'node:fs';
import { request } from 'node:http';

const headers = { authorization: `Bearer ${process.env.NEXUS_TOKEN}` };
request(process.argv[2], { method: 'POST', headers }, (answer) => {
  process.exitCode = answer.statusCode === 200 ? 0 : 1;
  answer.pipe(process.exitCode === 0 ? process.stdout : process.stderr);
}).end(readFileSync(0));
