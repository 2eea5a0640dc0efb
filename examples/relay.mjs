// Relays a team's decisions to a chat, and the chat's replies back. Run it in the project's folder.
// Here the chat is this terminal: replace `post` and `replies` with your chat's client.
import { execFile, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const post = (text) => console.log(text);
const replies = createInterface({ input: process.stdin });

const follower = spawn('nexus-tui', ['decisions', '--follow', '--all', '--json'], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
createInterface({ input: follower.stdout }).on('line', (line) => {
  const { event, id, text, detail, options } = JSON.parse(line);
  post(event === 'opened' ? `${id}: ${text}\n${detail}\nReply: ${id} ${options.join('|')}` : `${id} is closed.`);
});

// A reply has your authority, so accept replies only from yourself.
for await (const reply of replies) {
  const [, id, choice] = /^(d\d+\S*) +(.+)/.exec(reply) ?? [];
  if (id) execFile('nexus-tui', ['answer', '--', id, choice], (_, said, refused) => post(said + refused));
}
follower.kill();
