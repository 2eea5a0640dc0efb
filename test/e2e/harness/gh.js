#!/usr/bin/env node
// A fake of `gh repo view` and `gh api`, from their manuals and GitHub's REST reference. It uses no network, and
// refuses any flag or endpoint that it does not know. GH_STAND_IN is its folder, which has a JSON-lines file for each kind of record.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

const PAGE = 'https://github.invalid/acme/shop';
const pathOf = (kind) => join(process.env.GH_STAND_IN, kind);
const all = (kind) =>
  existsSync(pathOf(kind))
    ? readFileSync(pathOf(kind), 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : [];
const text = { type: 'string' };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { json: text, hostname: text, method: text, input: text },
});

add('calls', process.argv.slice(2));
if (existsSync(pathOf('logged-out'))) fail('To get started with GitHub CLI, please run:  gh auth login', 4);
if (positionals.join(' ') === 'repo view' && values.json === 'url') console.log(JSON.stringify({ url: PAGE }));
else if (positionals[0] !== 'api' || values.hostname !== 'github.invalid') fail('unknown command or host');
else
  console.log(
    JSON.stringify(api(new URL(positionals[1], 'https://github.invalid')) ?? fail('gh: Not Found (HTTP 404)')),
  );

function api({ pathname, searchParams: query }) {
  const body = values.input === '-' ? JSON.parse(readFileSync(0, 'utf8')) : null;
  const [kind, key, part] = pathname.replace('/repos/acme/shop/', '').split('/');
  const number = Number(key);
  const comments = all('comments');
  switch ([values.method ?? 'GET', kind, key && 'KEY', part].filter(Boolean).join(' ')) {
    case 'GET issues KEY':
      return all('issues').find((issue) => issue.number === number);
    case 'GET issues':
      return all('issues').filter(({ state }) => state === query.get('state'));
    case 'PATCH issues KEY':
      return add('updates', { number, ...body });
    case 'POST issues': {
      const next = all('issues').length + 1;
      return add('issues', { ...body, number: next, state: 'open', html_url: `${PAGE}/issues/${next}` });
    }
    case 'GET issues KEY comments': {
      const [size, page] = [Math.min(query.get('per_page') ?? 30, 100), query.get('page') ?? 1];
      return comments.filter(({ issue }) => issue === number).slice((page - 1) * size, page * size);
    }
    case 'POST issues KEY comments':
      return add('comments', {
        ...body,
        id: comments.length + 1,
        issue: number,
        user: { login: 'owner', type: 'User' },
      });
    case 'GET collaborators KEY permission': {
      const permission = { owner: 'admin', writer: 'write', reader: 'read' }[key];
      return permission && { permission };
    }
    case 'GET pulls':
      return all('pulls').filter(({ head }) => head === query.get('head'));
    case 'POST pulls':
      return add('pulls', { ...body, html_url: `${PAGE}/pull/${all('pulls').length + 100}` });
  }
}

function add(kind, record) {
  appendFileSync(pathOf(kind), `${JSON.stringify(record)}\n`);
  return record;
}

function fail(message, code = 1) {
  console.error(message);
  process.exit(code);
}
