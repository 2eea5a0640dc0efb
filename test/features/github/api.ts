// A stand-in for GitHub's API, written from its REST documentation. The real gh reaches it through a Unix socket.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

export async function startApi(socket: string, fork: string) {
  const events = new EventEmitter();
  let serial = 100;
  const api = {
    requests: [] as { path: string; status: number; at: number }[],
    pulls: [] as {
      title: string;
      head: string;
      base: string;
      state: string;
      merged: boolean;
      mergeable: boolean | null;
      sha?: string;
    }[],
    /** By the commit that they ran on. */
    runs: {} as Record<string, { id: number; name: string; conclusion: string | null; log: string }[]>,
    reviews: [] as object[],
    lineComments: [] as object[],
    comments: [] as object[],
    writers: ['maintainer'],
    limitedUntil: 0,
    isOutsider: false,
    head: (): string =>
      execFileSync('git', ['-C', fork, 'rev-parse', api.pulls[0].head.split(':')[1]], { encoding: 'utf8' }).trim(),
    run: (name: string, conclusion: string | null, log = '') => ({ id: ++serial, name, conclusion, log }),
    by: (login: string, body: string, more = {}) => ({ id: ++serial, body, user: { login, type: 'User' }, ...more }),
    /** Resolves once a request that matches has been answered. */
    async until(matches: (request: { path: string; status: number }) => boolean) {
      while (!matches((await once(events, 'request'))[0]));
    },
  };

  const pullOf = (pull) => ({
    html_url: `https://github.com/acme/shop/pull/${api.pulls.indexOf(pull) + 1}`,
    state: pull.state,
    merged: pull.merged,
    merge_commit_sha: pull.sha ?? null,
    mergeable: pull.mergeable,
    head: { sha: api.head() },
    base: { ref: pull.base, repo: { full_name: 'acme/shop', clone_url: 'https://github.com/acme/shop.git' } },
  });

  function answer(method: string, url: URL, body: string): object | string | null {
    const size = Number(url.searchParams.get('per_page') ?? 30);
    const page = <Item>(items: Item[]) =>
      items.slice((Number(url.searchParams.get('page') ?? 1) - 1) * size).slice(0, size);
    const [kind, id, part] = url.pathname.replace('/repos/acme/shop/', '').split('/');
    if (url.pathname === '/graphql') return { data: { repository: { url: 'https://github.com/acme/shop' } } };
    if (url.pathname.startsWith('/logs/'))
      return (
        Object.values(api.runs)
          .flat()
          .find((run) => url.pathname.endsWith(`/${run.id}`))?.log ?? null
      );
    if (kind === 'pulls' && method === 'POST') {
      api.pulls.push({ ...JSON.parse(body), state: 'open', merged: false, mergeable: null });
      return pullOf(api.pulls.at(-1));
    }
    if (kind === 'pulls' && !id)
      return api.pulls
        .filter(({ state, head }) => state === 'open' && head === url.searchParams.get('head'))
        .map(pullOf);
    if (kind === 'pulls')
      return part ? page(part === 'reviews' ? api.reviews : api.lineComments) : pullOf(api.pulls[Number(id) - 1]);
    if (kind === 'issues' && part === 'comments') return page(api.comments);
    if (kind === 'collaborators') return { permission: api.writers.includes(id) ? 'write' : 'read' };
    if (kind === 'commits' && part === 'status') return { state: 'pending', statuses: [] };
    if (kind !== 'commits') return null;
    const runs = (api.runs[id] ?? []).map(({ log: _, ...run }) => ({
      ...run,
      status: run.conclusion ? 'completed' : 'in_progress',
      app: { slug: 'github-actions' },
      output: { title: null, summary: null, text: null },
    }));
    return { total_count: runs.length, check_runs: page(runs) };
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url ?? '', 'https://api.github.com');
    const body = Buffer.concat(await request.toArray()).toString();
    const send = (status: number, headers: object, text = '') => {
      response.writeHead(status, { 'content-type': 'application/json; charset=utf-8', ...headers }).end(text);
      api.requests.push({ path: url.pathname, status, at: Date.now() });
      events.emit('request', api.requests.at(-1));
    };
    if (Date.now() < api.limitedUntil) {
      const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.ceil(api.limitedUntil / 1000)) };
      return send(403, headers, JSON.stringify({ message: 'API rate limit exceeded for user ID 1.' }));
    }
    if (api.isOutsider && url.pathname.includes('/collaborators/'))
      return send(403, {}, JSON.stringify({ message: 'Must have push access to view collaborator permission.' }));
    const job = /\/actions\/jobs\/(\d+)\/logs$/.exec(url.pathname)?.[1];
    if (job) return send(302, { location: `https://api.github.com/logs/${job}` });
    const reply = answer(request.method ?? 'GET', url, body);
    if (reply === null) return send(404, {}, JSON.stringify({ message: 'Not Found' }));
    if (typeof reply === 'string') return send(200, { 'content-type': 'text/plain' }, reply);
    const text = JSON.stringify(reply);
    const etag = `W/"${createHash('sha256').update(text).digest('hex')}"`;
    if (request.headers['if-none-match'] === etag) return send(304, { etag });
    send(request.method === 'POST' && url.pathname !== '/graphql' ? 201 : 200, { etag }, text);
  });
  await once(server.listen(socket), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return api;
}
