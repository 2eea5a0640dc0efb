// Runs each breakage twice with the real tools, which must be on PATH, and stores what they print:
// node test/bench/oracle/record.js tuning|held-out
import { spawnSync } from 'node:child_process';
import { randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../../..', import.meta.url));
const top = mkdtempSync(join(tmpdir(), 'breakages-'));
const NAMES = ['invoice', 'coupon', 'ledger', 'avatar', 'tenant', 'parcel', 'quota', 'refund', 'sensor', 'ticket'];

const part = process.argv[2];
const { BREAKAGES } = await import(`./${part}.js`);

const env = {
  PATH: `${join(root, 'node_modules/.bin')}:${process.env.PATH}`,
  HOME: homedir(),
  LANG: 'C.UTF-8',
  NO_COLOR: '1',
  TMPDIR: top,
  GOCACHE: join(top, 'go'),
  GOPROXY: 'off',
  npm_config_cache: join(top, 'npm'),
  npm_config_update_notifier: 'false',
  GIT_CONFIG_GLOBAL: join(top, 'gitconfig'),
};
writeFileSync(env.GIT_CONFIG_GLOBAL, '[user]\nname = Dev\nemail = dev@example.com\n');

const failures = {};
let turn = 0;
for (const [tool, breakages] of Object.entries(BREAKAGES)) {
  for (const [kind, breakage] of Object.entries(breakages)) {
    // A twin is the same error about a different name, which makes it the hardest failure to tell apart.
    for (let twin = 0; twin < Math.max(1, breakage.length); twin++) {
      const it = NAMES[turn++ % NAMES.length];
      failures[`${tool}/${kind}/${it}`] = [await output(breakage, it, 0), await output(breakage, it, 1)];
    }
  }
}
writeFileSync(new URL(`${part}.json`, import.meta.url), `${JSON.stringify(failures, null, 2)}\n`);
rmSync(top, { recursive: true });

async function output(breakage, it, nth) {
  const run = {
    file: ['cart', 'billing'][nth],
    fn: ['setup', 'handle'][nth],
    pad: '\n'.repeat(1 + nth * 10 + randomInt(9)),
    port: await freePort(),
    id: randomBytes(5).toString('hex'),
    token: randomBytes(30).toString('base64').replace(/\W/g, '').slice(0, 14),
  };
  const cwd = mkdtempSync(join(top, ['shop-', 'api-'][nth]));
  const [command, files] = breakage(run, it)(run);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const { status, stdout } = spawnSync('sh', ['-c', `exec 2>&1; ${command}`], { cwd, env, encoding: 'utf8' });
  if (status === 0 || status === 127) throw new Error(`Expected ${command} to run and fail: ${stdout}`);
  const elsewhere = ['/home/ann/src', '/var/ci/build'][nth];
  return stdout
    .replaceAll(top, elsewhere)
    .replace(/\/[^\s'"(:]*\/(?=node_modules\/|lib\/python|bin\/python|go\/src\/)/g, '/opt/tools/')
    .replace(/(?<=pytest-of-)\w+/g, 'dev')
    .replace(/^plugins: .*\n/m, '');
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
