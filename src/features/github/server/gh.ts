import { execa } from 'execa';
import * as z from 'zod';
import type { Checkout } from '../../../git/git.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { headline } from '../../../protocol/text.ts';
import { awakeTimeout } from '../../../system/awake.ts';
import { maskedDescriptors } from '../../../system/descriptors.ts';
import { parseJson } from '../../../system/json-file.ts';

/** The time limit for a `gh` call. GitHub itself gives up on a request after ten seconds. */
const TIMEOUT_MS = 30_000;

const LOGGED_OUT = 4;

/** GitHub's maximum page size. */
const PAGE = 100;

/** How long GitHub asks a client to wait at a rate limit whose end it does not give. */
const RATE_LIMIT_MS = 60_000;
const ESCAPES_OPTION = '--allow-escape-sequences';

/** Earlier answers, by path. */
export type Cache = Map<string, { etag: string; body: string }>;

export class RateLimit extends Refusal {
  readonly waitMs: number;

  constructor(waitMs: number) {
    super('github-rate-limit', "GitHub's rate limit is reached. Try again later.");
    this.waitMs = waitMs;
  }
}

/** Calls one repository's REST API through `gh`. Text is sent as JSON on standard input, never as an argument. */
export class Repository {
  readonly owner: string;
  readonly #name: string;
  readonly #host: string;
  readonly #checkout: Checkout;
  readonly #signal: AbortSignal | undefined;

  static async of(checkout: Checkout): Promise<Repository> {
    const { url } = await gh(checkout, ['repo', 'view', '--json', 'url'], z.object({ url: z.url() }));
    return new Repository(checkout, url);
  }

  /** `url` is the repository's page, or any page beneath it. */
  constructor(checkout: Checkout, url: string, signal?: AbortSignal) {
    const { host, pathname } = new URL(url);
    [, this.owner = '', this.#name = ''] = pathname.split('/');
    this.#host = host;
    this.#checkout = checkout;
    this.#signal = signal;
  }

  get fullName(): string {
    return `${this.owner}/${this.#name}`;
  }

  request<Reply>(
    path: string,
    reply: z.ZodType<Reply>,
    body?: object,
    method: 'POST' | 'PATCH' = 'POST',
  ): Promise<Reply> {
    const args = this.#api(path);
    if (body) args.push(`--method=${method}`, '--input=-');
    return gh(this.#checkout, args, reply, JSON.stringify(body), this.#signal);
  }

  /** Like `request`, but conditional: GitHub does not count the answer "not modified" against the rate limit. */
  async poll<Reply>(path: string, reply: z.ZodType<Reply>, cache: Cache): Promise<Reply> {
    const known = cache.get(path);
    const args = [...this.#api(path), '--include', ...(known ? [`--header=If-None-Match: ${known.etag}`] : [])];
    const result = await run(this.#checkout, args, '', this.#signal);
    const [head = '', ...rest] = result.stdout.split(/\r?\n\r?\n/);
    const header = (name: string): string | undefined => new RegExp(`^${name}: *(.*?)\r?$`, 'im').exec(head)?.[1];
    const status = /^HTTP\S* (\d+)/.exec(head)?.[1];
    if (status === '304' && known) return parsed(args, known.body, reply);
    const isSpent = header('x-ratelimit-remaining') === '0';
    if (
      status === '429' ||
      (status === '403' && (isSpent || header('retry-after') || /rate limit/i.test(result.said)))
    ) {
      const reset = isSpent
        ? Number(header('x-ratelimit-reset')) * 1000 - (Date.parse(header('date') ?? '') || Date.now())
        : 0;
      throw new RateLimit(Number(header('retry-after')) * 1000 || reset || RATE_LIMIT_MS);
    }
    requireSuccess(args, result);
    const [etag, body] = [header('etag'), rest.join('\n\n')];
    if (etag) cache.set(path, { etag, body });
    return parsed(args, body, reply);
  }

  /** Fetches a text, such as a job's log. */
  async text(path: string): Promise<string> {
    const args = this.#api(path);
    let result = await run(this.#checkout, args, '', this.#signal);
    // A newer gh prints a log's colour codes only if told to, and an older one does not know the option.
    if (result.said.includes(ESCAPES_OPTION))
      result = await run(this.#checkout, [...args, ESCAPES_OPTION], '', this.#signal);
    requireSuccess(args, result);
    return result.stdout;
  }

  #api(path: string): string[] {
    return ['api', `repos/${this.owner}/${this.#name}/${path}`, `--hostname=${this.#host}`];
  }

  list<Item>(path: string, item: z.ZodType<Item>): Promise<Item[]> {
    return allPages(path, (page) => this.request(page, z.array(item)));
  }
}

export async function allPages<Item>(path: string, read: (page: string) => Promise<Item[]>): Promise<Item[]> {
  const items: Item[] = [];
  for (let page = 1; items.length === (page - 1) * PAGE; page++)
    items.push(...(await read(`${path}?per_page=${PAGE}&page=${page}`)));
  return items;
}

async function gh<Reply>(
  checkout: Checkout,
  args: string[],
  reply: z.ZodType<Reply>,
  input = '',
  signal?: AbortSignal,
): Promise<Reply> {
  const result = await run(checkout, args, input, signal);
  requireSuccess(args, result);
  return parsed(args, result.stdout, reply);
}

type Result = { stdout: string; said: string; failed: boolean };

async function run(
  { path, env }: Checkout,
  args: string[],
  input: string,
  cancelSignal?: AbortSignal,
): Promise<Result> {
  const done = new AbortController();
  const timeout = awakeTimeout(TIMEOUT_MS, done.signal);
  const result = await execa('gh', args, {
    cwd: path,
    // `GH_FORCE_TTY` and `CLICOLOR_FORCE` would put colour codes into gh's JSON.
    env: { ...env, GH_PROMPT_DISABLED: '1', GH_NO_UPDATE_NOTIFIER: '1', GH_FORCE_TTY: undefined, CLICOLOR_FORCE: '0' },
    extendEnv: false,
    input,
    stdio: ['pipe', 'pipe', 'pipe', ...maskedDescriptors()],
    cancelSignal: AbortSignal.any([timeout, cancelSignal ?? timeout]),
    reject: false,
  });
  done.abort();
  const said = headline(String(result.stderr ?? ''), 300);
  if (result.code === 'ENOENT')
    throw new Refusal(
      'program-not-found',
      'gh was not found on PATH. Install it from https://cli.github.com and run `gh auth login`.',
    );
  if (result.exitCode === LOGGED_OUT || said.includes('HTTP 401'))
    throw new Refusal('github-login', 'gh is not logged in to GitHub. Run `gh auth login`, and try again.');
  if (timeout.aborted)
    throw new Refusal('github-timeout', 'GitHub did not answer within 30 seconds. Check the network, and try again.');
  return { stdout: String(result.stdout ?? ''), said, failed: result.failed };
}

function requireSuccess(args: string[], { failed, said, stdout }: Result): void {
  if (!failed) return;
  const message = `\`gh ${args.slice(0, 2).join(' ')}\` failed: ${[said, ...reasonsIn(stdout)].join(' ')}`;
  if (/rate limit/i.test(said)) throw new RateLimit(RATE_LIMIT_MS);
  throw said.includes('HTTP 404') ? new Refusal('not-found-on-github', message) : new Refusal('github-failed', message);
}

function parsed<Reply>(args: string[], json: string, reply: z.ZodType<Reply>): Reply {
  const result = reply.safeParse(parseJson(json));
  if (result.success) return result.data;
  throw new Refusal(
    'github-bad-answer',
    `\`gh ${args.slice(0, 2).join(' ')}\` did not print the JSON that was expected. Update gh, and try again.`,
  );
}

/** Extracts the invalid fields of a rejected request, which GitHub names only in the response body. */
function reasonsIn(stdout: unknown): string[] {
  const Invalid = z.object({ errors: z.array(z.object({ field: z.string(), code: z.string() })) });
  return (
    Invalid.safeParse(parseJson(String(stdout))).data?.errors.map(({ field, code }) => `Its ${field} is ${code}.`) ?? []
  );
}
