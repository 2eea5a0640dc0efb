// Times a hook from outside the supervisor, to include the time that a request waits before the supervisor reads it.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';

const [{ url, token, cwd }] = await once(process, 'message');
const agent = new Agent({ keepAlive: true });
const headers = { authorization: `Bearer ${token}`, 'x-knock': '1' };
// This hook changes no state.
const body = JSON.stringify({ hook_event_name: 'CwdChanged', session_id: '', transcript_path: '', cwd });
const times = [];
let done = false;
process.once('message', () => (done = true)).once('disconnect', () => process.exit());
while (!done) {
  const start = performance.now();
  const [answer] = await once(request(url, { method: 'POST', agent, headers }).end(body), 'response');
  const said = await text(answer);
  if (answer.statusCode !== 200) throw new Error(said);
  times.push(performance.now() - start);
  await delay(50 + Math.random() * 100);
}
process.send(times);
