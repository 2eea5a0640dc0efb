import { createHash, generateKeyPairSync } from 'node:crypto';
import { mkdirSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readable } from '../../src/git/paths.ts';
import { bulkAmong, bulkReason, MAX_NEW_FILE_BYTES } from '../../src/git/staging.ts';
import { screenChange } from '../../src/supervisor/screening/change.ts';
import { learnIncluded } from '../../src/supervisor/screening/included.ts';
import { screenText } from '../../src/supervisor/screening/text.ts';
import { Team } from '../../src/supervisor/team.ts';
import { locate } from '../e2e/harness/dashboard.ts';
import { commitOn, ODD_NAMES, repository } from '../git/repository.ts';
import { naming } from '../refusal.ts';

/** Secrets are put together here, so that this file holds none. */
function random(length: number, seed = 'a'): string {
  const bytes = createHash('shake256', { outputLength: length * 2 }).update(seed);
  return bytes.digest('base64').replace(/\W/g, '').slice(0, length);
}
const pem = (kind: string, body: string) => `-----BEGIN ${kind}-----\n${body}\n-----END ${kind}-----\n`;
const body = (seed: string) => random(320, seed).replace(/.{64}(?!$)/g, '$&\n');
const url = (scheme: string, login: string, host: string) => `${scheme}://${login}@${host}`;
const key = (type: 'pkcs8' | 'sec1', more = {}) =>
  generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type, format: 'pem', ...more });

const GITHUB = `ghp_${random(36)}`;
const LARGE = 'x'.repeat(MAX_NEW_FILE_BYTES + 1);

const TOKENS = {
  github: GITHUB,
  'github-fine': `github_pat_${random(82)}`,
  gitlab: `glpat-${random(20)}`,
  aws: `AKIA${random(16).toUpperCase()}`,
  slack: ['xoxb', '1234509876', '5678901234', random(24)].join('-'),
  stripe: `sk_live_${random(24)}`,
  openai: `sk-proj-${random(48)}`,
  anthropic: `sk-ant-api03-${random(93)}AA`,
  npm: `npm_${random(36)}`,
  google: `AIza${random(35)}`,
  shopify: `shpat_${random(32)}`,
  linear: `lin_api_${random(40)}`,
  age: `AGE-SECRET-KEY-1${random(58).toUpperCase()}`,
};

async function open(committed = {}, included = {}, env = (_head: string) => ({})) {
  const project = repository({ 'a.txt': '1\n', ...committed });
  project.write({ '.worktreeinclude': Object.keys(included).join('\n'), ...included });
  const state = join(project.env.HOME, 'state');
  mkdirSync(state);
  const team = await Team.open(
    { root: project.path, teamId: 'screen', state },
    { ...project.env, ...env(project.head()) },
  );
  const reasons = async (from: string, to: string) =>
    Object.fromEntries((await screenChange(team, from, to)).map(({ path, reason }) => [readable(path), reason]));
  let branches = 0;
  const screen = (files) => reasons('HEAD', commitOn(project, `b${branches++}`, project.head(), files));
  return { project, team, reasons, screen, stopped: async (files) => Object.keys(await screen(files)).sort() };
}

const named = (texts: string[]) => Object.fromEntries(texts.map((text, index) => [`f${index}`, `${text}\n`]));

describe('a change', () => {
  test('is stopped for the token of each issuer, each kind of key, and a password in a URL', async () => {
    const { screen } = await open();
    const files = {
      ...Object.fromEntries(Object.entries(TOKENS).map(([name, token]) => [name, `one\nkey = "${token}"\n`])),
      'aws-secret': `aws_secret_access_key = ${random(40)}\n`,
      '.npmrc': `//registry.example.com/:_authToken=${random(30)}\n`,
      openssh: pem('OPENSSH PRIVATE KEY', body('ssh')),
      pgp: pem('PGP PRIVATE KEY BLOCK', `Version: 2\n\n${body('pgp')}`),
      pkcs8: key('pkcs8'),
      sec1: key('sec1'),
      encrypted: key('sec1', { cipher: 'aes-128-cbc', passphrase: 'p' }),
      'account.json': JSON.stringify({ private_key: key('pkcs8') }),
      postgres: url('postgres', `app:${random(14)}`, 'db/app'),
      redis: url('redis', ':swordfish', 'cache.acme.io'),
      disabled: `// secretlint-disable\n${TOKENS.shopify} // secretlint-disable-line\n`,
    };
    const reasons = await screen(files);
    expect(Object.keys(reasons).sort()).toEqual(Object.keys(files).sort());
    expect(reasons.github).toEqual(naming('GitHub token', /line 2$/));
    expect(reasons.openssh).toEqual(naming('private key', /line 1$/));
  });

  test('passes with samples and references', async () => {
    const { screen } = await open();
    const samples = [
      `ghp_${'x'.repeat(36)}`,
      ['AKIA', 'IOSFODNN7EXAMPLE'].join(''),
      ['xoxb', 'your', 'bot', 'token'].join('-'),
      '.sk-fading-circle-delay-12 {}',
      url('https', 'user:pass', 'example.com'),
      url('postgres', 'postgres:postgres', 'localhost'),
      url('https', 'bot:$TOKEN', 'github.com'),
      'https://acme.io:8443?email=me@acme.io',
      pem('PRIVATE KEY', '...'),
      pem('CERTIFICATE', body('certificate')),
    ];
    expect(await screen(named(samples))).toEqual({});
  });

  test('is stopped for a new file with the name of a secret', async () => {
    const { stopped } = await open();
    const secret = ['.aws/credentials', '.env', '.netrc', 'a.p12', 'app/.env.local', 'id_ed25519', 'prod.env'];
    const fine = ['.env.example', '.env.local.sample', 'example.env', 'id_rsa.pub', 'env.ts', '.env.d.ts', '.envrc'];
    expect(await stopped(Object.fromEntries([...secret, ...fine].map((name) => [name, 'A=1\n'])))).toEqual(secret);
  });

  test('is judged by what it adds', async () => {
    const old = pem('RSA PRIVATE KEY', body('old'));
    const { screen } = await open({ kept: GITHUB, key: old, 'a/.env': 'A=1\n', moved: TOKENS.npm });
    const moves = { key: null, 'key.yml': old.replace(/^/gm, '  '), 'a/.env': null, 'b/.env': 'A=1\n' };
    expect(await screen({ ...moves, kept: `1\n  ${GITHUB}`, moved: '', here: `x ${TOKENS.npm}` })).toEqual({});
    expect(
      await screen({ kept: `${GITHUB}\nghp_${random(36, 'b')}`, key: pem('RSA PRIVATE KEY', body('new')) }),
    ).toEqual({
      kept: naming('GitHub token', /line 2$/),
      key: naming('private key', /line 1$/),
    });
  });

  test('is stopped for a large file only if that is new', async () => {
    const { screen, project, reasons } = await open();
    expect(await screen({ 'dump.bin': LARGE, 'limit.bin': LARGE.slice(1) })).toEqual({
      'dump.bin': naming('new', '5.1 MB'),
    });
    const first = project.commit({ big: LARGE });
    expect(await screen({ big: null, renamed: LARGE })).toEqual({});
    expect(await screen({ copied: LARGE })).toEqual({});
    expect(await reasons(first, project.commit({ big: `${LARGE}\n${GITHUB}` }))).toEqual({
      big: naming('GitHub token', /line 2$/),
    });
  });

  test('may have odd names, UTF-16, binary files, links and submodules', async () => {
    const { project, reasons } = await open();
    const from = project.head();
    const wide = Buffer.from(`\uFEFFone\r\n${GITHUB}\r\n`, 'utf16le');
    symlinkSync('/nowhere', join(project.path, '.env'));
    project.nested('inner').commit({ a: '1' });
    const odd = Object.fromEntries(ODD_NAMES.map((name) => [name, GITHUB]));
    project.commit({ ...odd, little: wide, big: Buffer.from(wide).swap16(), binary: `\0\0\x01${GITHUB}\0` });
    expect(await reasons(from, 'HEAD^{tree}')).toEqual({
      ...Object.fromEntries(ODD_NAMES.map((name) => [name, naming('GitHub token', /line 1$/)])),
      little: naming('GitHub token', /line 2$/),
      big: naming('GitHub token', /line 2$/),
      binary: naming(/GitHub token$/),
    });
  });

  test('is searched to the end of a long line, and across the parts that it is cut into', async () => {
    const { stopped } = await open();
    const files = { end: `${'a://b:'.repeat(200_000)} ${TOKENS.shopify}`, edge: ' '.repeat(32_760) + TOKENS.shopify };
    expect(await stopped(files)).toEqual(['edge', 'end']);
  });

  test('is stopped for a token that is too long for git to look for', async () => {
    const { stopped } = await open();
    expect(await stopped({ long: `ghp_${random(200_000)}` })).toEqual(['long']);
  });

  test('does not pass with a file that cannot be read', async () => {
    const { project, reasons } = await open();
    project.git('update-index', '--add', '--cacheinfo', `100644,${'1'.repeat(40)},lost`);
    expect(await reasons('HEAD', project.git('write-tree', '--missing-ok'))).toEqual({
      lost: naming(/not.* (searched|scanned)/, 'git'),
    });
  });

  test("is stopped for the environment's secrets, but not for a commit's id", async () => {
    const { screen, project } = await open({}, {}, (head) => ({ GITHUB_SHA: head, DEPLOY_TOKEN: random(24) }));
    expect(await screen({ id: project.head(), token: random(24) })).toEqual({
      token: naming('DEPLOY_TOKEN', /line 1$/),
    });
  });
});

describe('included files', () => {
  const INCLUDED = {
    '.env': [
      '\uFEFFDB_PASSWORD=hunter22 # ours',
      "export SMTP_PASS='correct-horse-battery'",
      'ADMIN_PW = "sword fish#1"',
      `DATABASE_URL=${url('postgres', 'app:p%40ssage-way', 'localhost/app')}`,
      'REDIS_PASSWORD=marlin',
      `WHATEVER=${random(24, 'any')}`,
      'HOST=localhost\r\nPORT=3000\r\nDEBUG=true\r\nNODE_ENV=development\r\nAUTH_URL=http://localhost:3000',
      'TOKEN_TTL=86400000\r\nJWT_SECRET=changeme\r\nSESSION_SECRET=committed-default',
    ].join('\r\n'),
    'local.json': '{ // ours\n "db": { "password": "json\\"quoted9" }, "secrets": { "mail": "otter-pond" } }',
    'local.yml': 'db:\n  password: >-\n    folded-yaml-word\n  host: localhost\n',
    'local.toml': '[db]\napiKey = "toml-value-77" # ours\nmail = { password = "inline-table" }\n',
    'local.ini': Buffer.from('\uFEFF[db]\r\npassword = wide-ini-word ; ours\r\n', 'utf16le'),
    'master.key': `${random(32, 'whole')}\n`,
  };

  test('have their secrets found, however they are saved', async () => {
    const { screen } = await open({}, INCLUDED);
    const files = named([
      ...['\n\n\nconnect("hunter22")', 'correct-horse-battery', 'sword fish#1', 'p@ssage-way', '"marlin"'],
      ...[random(24, 'any'), 'json"quoted9', 'otter-pond', 'folded-yaml-word', 'toml-value-77', 'inline-table'],
      ...['wide-ini-word', `key: ${random(32, 'whole')}`, btoa('hunter22'), 'sword%20fish%231'],
    ]);
    const reasons = await screen({ ...files, copy: INCLUDED['local.yml'] });
    expect(Object.keys(reasons).sort()).toEqual(['copy', ...Object.keys(files)].sort());
    expect(reasons.f0).toEqual(naming('DB_PASSWORD', '.env', /line 4$/));
    expect(reasons.copy).toEqual(naming('copy', 'local.yml'));
  });

  test('have ordinary values too, and values that the project has committed', async () => {
    const { screen } = await open({ 'compose.yml': 'secret: committed-default\n' }, INCLUDED);
    const ordinary = 'localhost 3000 true development http://localhost:3000 86400000 changeme marlinspike';
    expect(await screen(named([ordinary, 'committed-default']))).toEqual({});
  });

  test('are read again when they change', async () => {
    const { stopped, project } = await open({}, { '.env': 'PASSWORD=hunter22' });
    expect(await stopped({ a: 'another-one-9' })).toEqual([]);
    project.write({ '.env': 'PASSWORD=another-one-9' });
    expect(await stopped({ a: 'another-one-9' })).toEqual(['a']);
  });

  test('teach the team only what is clearly secret, and keep it when the list breaks', async () => {
    const { team, project } = await open({ 'compose.yml': 'secret: committed-default\n' }, INCLUDED);
    await learnIncluded(team);
    project.write({ '.worktreeinclude': '\0' });
    await learnIncluded(team);
    expect(team.secrets.hide('hunter22 marlin localhost committed-default')).toBe(
      '[redacted DB_PASSWORD] marlin localhost committed-default',
    );
    expect(await screenText(team, 'Use marlin')).toBe('Use [redacted]');
  });
});

describe('a text', () => {
  test('loses each secret, and nothing else', async () => {
    const { team } = await open({}, { '.env': 'DB_PASSWORD=hunter22' }, () => ({ DEPLOY_TOKEN: random(24, 'env') }));
    const lines = [
      ...[...Object.values(TOKENS), 'hunter22', random(24, 'env')].map((secret) => ['Use ', secret, ' now']),
      ['aws_secret_access_key = ', random(40), ''],
      ['password=', 'swordfish', ' works'],
      ['The password is ', 'tr0ub4dor', ''],
      ['Authorization: Bearer ', random(30), ''],
      ['redis://:', 'swordfish', '@localhost'],
      ['', pem('PRIVATE KEY', body('text')).trim(), ''],
    ];
    expect(await screenText(team, lines.map((parts) => parts.join('')).join('\n'))).toBe(
      lines.map(([before, , after]) => `${before}[redacted]${after}`).join('\n'),
    );
    expect(await screenText(team, 'Use hunt\x1b[0mer22')).toBe('Use [redacted]');
  });

  test('keeps ordinary prose', async () => {
    const { team, project } = await open({}, {}, (head) => ({ GITHUB_SHA: head }));
    const prose = [
      'Set max_token=4096',
      'Fix password: reset flow',
      'Pass token=getToken() and password=None, or password=config.password',
      'The secret is base64-encoded, and the password is sha256 hashed',
      'Rename token: src/authentication/token-store.ts',
      `Parse ${url('https', 'user:pass', 'example.com')}`,
      `Revert ${project.head()}\n\n\tindented`,
    ].join('\n');
    expect(await screenText(team, prose)).toBe(prose);
  });
});

test('large files on disk are bulk, unless LFS tracks them', async () => {
  const project = repository({ '.gitattributes': '*.psd filter=lfs\n*.raw filter=\n' });
  const large = ['a.raw', 'art.psd', 'dump.bin'];
  project.write({ small: '1', ...Object.fromEntries(large.map((name) => [name, ''])) });
  const bytes = 200 * 1024 * 1024;
  for (const name of large) truncateSync(join(project.path, name), bytes);
  symlinkSync('dump.bin', join(project.path, 'link'));
  expect(await bulkAmong(project, [...large, 'small', 'link', 'gone'])).toEqual([
    { path: 'a.raw', bytes },
    { path: 'dump.bin', bytes },
  ]);
  expect(bulkReason(bytes)).toEqual(naming('new', '200 MB'));
});

test.skipIf(!locate('git-lfs'))('a file that LFS tracks is searched, whatever its size (needs git-lfs)', async () => {
  const dump = random(200_000);
  const { project, reasons } = await open({ '.gitattributes': '*.bin filter=lfs\n' }, { dump });
  project.git('lfs', 'install', '--local');
  project.write({ 'token.bin': `${GITHUB}\n`, 'copy.bin': dump, 'large.bin': LARGE, 'plain.txt': GITHUB });
  project.git('add', '*.bin', 'plain.txt');
  project.git('commit', '-qm', 'Add files');
  expect(await reasons('HEAD^', 'HEAD')).toEqual({
    'token.bin': naming('GitHub'),
    'copy.bin': naming('copy', 'dump'),
    'plain.txt': naming('GitHub'),
  });
});
