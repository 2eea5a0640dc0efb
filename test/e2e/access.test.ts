import { once } from 'node:events';
import { chmodSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { VERSION, WIRE_VERSION } from '../../src/protocol/version.ts';
import { readAddress } from '../../src/system/address.ts';
import { MAX_LINE_BYTES } from '../../src/system/lines.ts';
import { createTeam, type Team } from './harness/team.ts';

const AS_NOBODY = `process.setgroups([]); process.setgid(65534); process.setuid(65534);
  const outcome = (act) => { try { act(); return 'done'; } catch (error) { return error.code; } };`;
const LIST = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' });

/** Starts a plain program as an agent, and returns the token that it was handed. */
async function tokenOf(team: Team, name: string) {
  const file = join(team.top, name);
  const script = 'echo "$NEXUS_TOKEN" > "$0"; nexus-tui ask "Ready?"; cat';
  await team.cli('run', '--name', name, '--', 'sh', '-c', script, file);
  await team.decision('question', name);
  return team.read(name, team.top).trim();
}

async function urlOf(team: Team): Promise<string> {
  await team.cli('spawn', 'deep-reviewer', '--name', 'adviser');
  const { key } = (await team.entry((entry) => entry.record?.name === 'adviser')).record;
  await team.agent('adviser', 'idle');
  return JSON.parse(team.read(`agents/${key}/mcp.json`, team.project().state)).mcpServers.nexus.url;
}

/** Sends no more than `body`, whatever length the headers state. */
async function post(url: string, headers: object, body = LIST) {
  const json = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const sent = request(url, { method: 'POST', agent: false, headers: { ...json, ...headers } });
  const [response] = await once(sent.end(body), 'response');
  sent.destroy();
  return response.statusCode;
}

/** Writes to the team's socket, and returns all that came back before the supervisor hung up. */
async function untilDropped(team: Team, text: string) {
  const socket = connect(readAddress(team.project()).socket);
  let heard = '';
  socket.on('data', (chunk) => (heard += chunk)).on('error', () => socket.destroy());
  socket.write(text);
  await new Promise((resolve) => socket.once('close', resolve));
  return heard;
}

test("the port and the socket refuse a missing, foreign or dead token, a browser's origin and too much", async () => {
  const [team, other] = await Promise.all([createTeam(), createTeam()]);
  const [own, dead, foreign] = await Promise.all([tokenOf(team, 'own'), tokenOf(team, 'dead'), tokenOf(other, 'far')]);
  await team.cli('kill', 'dead');
  await team.until(({ agents }) => agents.some(({ name, pid }) => name === 'dead' && !pid));
  const url = await urlOf(team);
  const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
  expect([new URL(url).hostname, await post(url, bearer(own))]).toEqual(['127.0.0.1', 200]);

  const refused = [
    [{}, 403],
    [bearer(''), 403],
    [bearer(foreign), 403],
    [bearer(dead), 403],
    [{ ...bearer(own), origin: 'https://example.com' }, 403],
    [{ ...bearer(own), origin: 'null' }, 403],
    [{ ...bearer(own), origin: new URL(url).origin }, 403],
    [{ ...bearer(own), 'content-length': 32 * 1024 * 1024 + 1 }, 413],
    [{ ...bearer(own), 'transfer-encoding': 'chunked' }, 413],
  ] as const;
  for (const path of ['/mcp', '/hook'])
    for (const [headers, status] of refused) expect(await post(new URL(path, url).href, headers), path).toBe(status);

  // Any user can reach a port, so all depends on their not learning a token.
  if (process.platform === 'linux' && process.getuid() === 0) {
    const script = `
      const [, url, pid] = process.argv;
      ${AS_NOBODY}
      const shown = ['cmdline', 'environ'].map((name) => outcome(() => assert.doesNotMatch(fs.readFileSync('/proc/' + pid + '/' + name, 'utf8'), /[0-9a-f]{48}/)));
      fetch(url, { method: 'POST', body: '{}' }).then(({ status }) => console.log(...shown, status));`;
    const args = ['-e', script, url, String((await team.agent('adviser')).pid)];
    expect((await execa(process.execPath, args, { env: {}, extendEnv: false })).stdout).toBe('done EACCES 403');
  }

  for (const token of [foreign, dead]) {
    const result = await team.tryCli(['--json', 'answer', 'd1', 'yes'], { env: { NEXUS_TOKEN: token } });
    expect(JSON.parse(result.stdout).code).toBe('not-the-operator');
  }
  const hello = (channel: string, env = {}) =>
    `${JSON.stringify({ wire: WIRE_VERSION, version: VERSION, channel, pid: process.pid, env })}\n`;
  for (const channel of ['panes', 'link'])
    expect(await untilDropped(team, hello(channel, { NEXUS_TOKEN: foreign }))).toContain('Only the operator');
  expect(await untilDropped(team, 'POST / HTTP/1.1\r\nOrigin: https://example.com\r\n\r\n')).toBe('');
  const endless = 'x'.repeat(MAX_LINE_BYTES + 1);
  for (const start of ['', ...['commands', 'panes', 'link'].map((channel) => hello(channel))])
    await untilDropped(team, start + endless);
  expect(await team.cli('decisions')).toContainEqual(expect.objectContaining({ agent: 'own' }));
});

test('the socket and the state folder are closed to another user, whatever the umask or a restore left', async ({
  skip,
}) => {
  const team = await createTeam();
  const state = join(team.top, 'state');
  team.env.XDG_STATE_HOME = state;
  chmodSync(team.project().state, 0o777);
  await execa('sh', ['-c', 'umask 0; nexus-tui up'], { cwd: team.root, env: team.env, extendEnv: false });
  const { socket } = readAddress(team.project());
  const folders = [team.project().state, dirname(socket)];
  expect(folders.map((folder) => statSync(folder).mode & 0o777)).toEqual([0o700, 0o700]);

  skip(process.getuid() !== 0, 'Only root can run a process as another user.');
  // So that nothing but the team's own folder is in the way.
  for (const folder of [team.top, state, dirname(team.project().state)]) chmodSync(folder, 0o755);
  const script = `
    const [, state, socket, open] = process.argv;
    ${AS_NOBODY}
    const files = [() => fs.readdirSync(open), () => fs.readdirSync(state), () => fs.readFileSync(state + '/journal.jsonl'),
      () => fs.writeFileSync(state + '/bus/drop/forged.md', '')].map(outcome);
    const end = (code) => { console.log(...files, code); process.exit(); };
    net.connect(socket, () => end('done')).on('error', (error) => end(error.code));`;
  const args = ['-e', script, team.project().state, socket, dirname(team.project().state)];
  const { stdout } = await execa(process.execPath, args, { env: {}, extendEnv: false });
  expect(stdout).toBe('done EACCES EACCES EACCES EACCES');
});
