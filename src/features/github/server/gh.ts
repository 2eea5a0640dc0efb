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

  request<Reply>(
    path: string,
    reply: z.ZodType<Reply>,
    body?: object,
    method: 'POST' | 'PATCH' = 'POST',
  ): Promise<Reply> {
    const args = ['api', `repos/${this.owner}/${this.#name}/${path}`, `--hostname=${this.#host}`];
    if (body) args.push(`--method=${method}`, '--input=-');
    return gh(this.#checkout, args, reply, JSON.stringify(body), this.#signal);
  }

  async list<Item>(path: string, item: z.ZodType<Item>): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; items.length === (page - 1) * PAGE; page++)
      items.push(...(await this.request(`${path}?per_page=${PAGE}&page=${page}`, z.array(item))));
    return items;
  }
}

async function gh<Reply>(
  { path, env }: Checkout,
  args: string[],
  reply: z.ZodType<Reply>,
  input = '',
  cancelSignal?: AbortSignal,
): Promise<Reply> {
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
  const call = `\`gh ${args.slice(0, 2).join(' ')}\``;
  if (result.failed) {
    const message = `${call} failed: ${[said, ...reasonsIn(result.stdout)].join(' ')}`;
    throw said.includes('HTTP 404')
      ? new Refusal('not-found-on-github', message)
      : new Refusal('github-failed', message);
  }
  const parsed = reply.safeParse(parseJson(String(result.stdout)));
  if (!parsed.success)
    throw new Refusal(
      'github-bad-answer',
      `${call} did not print the JSON that was expected. Update gh, and try again.`,
    );
  return parsed.data;
}

/** Extracts the invalid fields of a rejected request, which GitHub names only in the response body. */
function reasonsIn(stdout: unknown): string[] {
  const Invalid = z.object({ errors: z.array(z.object({ field: z.string(), code: z.string() })) });
  return (
    Invalid.safeParse(parseJson(String(stdout))).data?.errors.map(({ field, code }) => `Its ${field} is ${code}.`) ?? []
  );
}
