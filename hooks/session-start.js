// Claude Code ignores HTTP hooks for SessionStart, so this one relays it to the supervisor.
import { request } from 'node:http';

const headers = { authorization: `Bearer ${process.env.NEXUS_TOKEN}` };
process.stdin.pipe(request(process.argv[2], { method: 'POST', headers }, (answer) => answer.pipe(process.stdout)));
