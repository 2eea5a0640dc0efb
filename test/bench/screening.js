// npm run bench:screening -- REPO…: how many of each repository's last 300 commits the screen for secrets would stop.
// A commit counts if a file is held back or its message is changed. Whether a stop is right is for the reader to judge.
import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { load } from './oracle/product.js';

const COMMITS = 300;

const repositories = process.argv.slice(2).map((path) => resolve(process.env.INIT_CWD ?? '', path));
if (repositories.length === 0) {
  console.error('Name at least one repository: npm run bench:screening -- REPO…');
  process.exit(2);
}

const { screenChange, screenText, Secrets, readable } = await load();

const rows = {};
for (const path of repositories) {
  const env = { PATH: process.env.PATH, HOME: process.env.HOME };
  // The only parts of a team that the secret scan needs. A real team would write into the repository.
  const team = { env: {}, secrets: new Secrets(), checkout: () => ({ path, env }) };
  const args = ['log', '-z', '--no-merges', '--min-parents=1', `-${COMMITS}`, '--format=%H%n%B'];
  const log = execFileSync('git', args, { cwd: path, env, encoding: 'utf8', maxBuffer: 2 ** 28 });
  const commits = log.split('\0').filter(Boolean);
  const times = [];
  let stopped = 0;
  for (const record of commits) {
    const [commit, message] = [record.slice(0, record.indexOf('\n')), record.slice(record.indexOf('\n') + 1)];
    const start = performance.now();
    const files = await screenChange(team, `${commit}^`, commit);
    times.push(performance.now() - start);
    const lines = new Set(message.split('\n'));
    const changed = (await screenText(team, message)).split('\n').filter((line) => !lines.has(line));
    if (files.length + changed.length === 0) continue;
    stopped++;
    console.log(`${path} ${commit.slice(0, 10)}`);
    for (const file of files) console.log(`  ${readable(file.path)} ${file.reason}`);
    for (const line of changed) console.log(`  the message would read: ${line}`);
  }
  times.sort((a, b) => a - b);
  rows[path] = {
    head: commits[0]?.slice(0, 10),
    commits: commits.length,
    stopped,
    rate: `${((100 * stopped) / commits.length).toFixed(2)}%`,
    'median ms': Math.round(times[Math.floor(times.length / 2)]),
    'slowest ms': Math.round(times.at(-1)),
  };
}
console.table(rows);
