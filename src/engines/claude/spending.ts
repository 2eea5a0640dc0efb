import { existsSync, readdirSync, statSync, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import type { UsageWindow } from '../../protocol/budget.ts';
import { ifPresent, readIfPresent } from '../../system/files.ts';
import { parseJson } from '../../system/json-file.ts';
import type { Figures, Spent } from '../engine.ts';
import { newLines, sizeOf, TokenCount, totalOf } from '../transcript.ts';

/** A rate-limit window (`resets_at` is in epoch seconds). An invalid one becomes null, so other fields parse. */
const RateWindow = z.object({ used_percentage: z.number(), resets_at: z.number() }).nullable().catch(null);

const Status = z.object({
  cost: z.object({ total_cost_usd: z.number().nonnegative() }),
  context_window: z.object({ used_percentage: z.number().nullable() }),
  /** Present only for subscription accounts. */
  rate_limits: z.object({ five_hour: RateWindow, seven_day: RateWindow }).nullable().catch(null),
});

/** The figures that Claude Code passed to our status line script at the time `at`. */
export type Reading = { at: number; totalUsd: number; contextPercent: number | null; windows: UsageWindow[] };

/** Watches the file that the status line script writes. Returns a function that stops watching. */
export function watchGauges(file: string, onReading: (reading: Reading) => void): () => void {
  const read = (): void => {
    const at = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    const status = Status.safeParse(parseJson(readIfPresent(file) ?? '')).data;
    if (!status) return;
    const limits = Object.entries({ '5h': status.rate_limits?.five_hour, '7d': status.rate_limits?.seven_day });
    onReading({
      at,
      totalUsd: status.cost.total_cost_usd,
      contextPercent: status.context_window.used_percentage,
      windows: limits.flatMap(([name, limit]) =>
        limit ? { name, percent: limit.used_percentage, resetsAt: limit.resets_at * 1000 } : [],
      ),
    });
  };
  const watcher = watch(dirname(file), (_event, name) => name === basename(file) && read());
  return () => {
    watcher.close();
    read();
  };
}

const Line = z.object({
  type: z.literal('assistant'),
  timestamp: z.iso.datetime(),
  agentId: z.string().default(''),
  message: z.object({
    id: z.string(),
    model: z.string(),
    usage: z.object({
      input_tokens: TokenCount,
      output_tokens: TokenCount,
      cache_creation_input_tokens: TokenCount,
      cache_read_input_tokens: TokenCount,
    }),
  }),
});

/** `cached` counts tokens read from the cache. `fresh` counts all others, converted by price to input tokens. */
type Counts = { tokens: number; fresh: number; cached: number };

/** The usage that one response added. `subagent` is empty for the main agent. */
export type Usage = Counts & { at: number; subagent: string; model: string };

/** Reads the token usage of a conversation and its subagents, starting at the time `after` (default: now). */
class UsageLog {
  readonly transcript: string;
  /** Usage before this time is skipped, since an earlier process has counted it. */
  readonly #since: number;
  readonly #offsets: Map<string, number>;
  /** Usage already counted, by response id. Each transcript line of a response gives its cumulative usage. */
  readonly #counted = new Map<string, Counts>();

  constructor(transcript: string, after?: number) {
    this.transcript = transcript;
    this.#since = after === undefined ? Date.now() : after + 1;
    this.#offsets = new Map(after === undefined ? this.#files().map((file) => [file, sizeOf(file)]) : []);
  }

  read(): Usage[] {
    return this.#files()
      .flatMap((file) => this.#newLines(file))
      .flatMap((line) => (line.includes('"usage"') ? (Line.safeParse(parseJson(line)).data ?? []) : []))
      .map((line) => this.#added(line))
      .filter(({ at }) => at >= this.#since);
  }

  #added({ timestamp, agentId, message: { id, model, usage } }: z.infer<typeof Line>): Usage {
    const { input_tokens: input, output_tokens: output } = usage;
    const { cache_creation_input_tokens: written, cache_read_input_tokens: read } = usage;
    const before = this.#counted.get(id) ?? { tokens: 0, fresh: 0, cached: 0 };
    const counts = {
      tokens: input + output + written + read,
      fresh: input + 5 * output + 1.25 * written,
      cached: read,
    };
    const now = counts.tokens > before.tokens ? counts : before;
    this.#counted.set(id, now);
    return {
      at: Date.parse(timestamp),
      subagent: agentId,
      model,
      tokens: now.tokens - before.tokens,
      fresh: now.fresh - before.fresh,
      cached: now.cached - before.cached,
    };
  }

  #files(): string[] {
    const folder = join(this.transcript.replace(/\.jsonl$/, ''), 'subagents');
    // Test for the subagents' folder first: it is usually absent, and catching an exception on every hook is slow.
    if (!existsSync(folder)) return [this.transcript];
    const names = ifPresent(() => readdirSync(folder, { recursive: true, encoding: 'utf8' })) ?? [];
    return [this.transcript, ...names.filter((name) => name.endsWith('.jsonl')).map((name) => join(folder, name))];
  }

  #newLines(file: string): string[] {
    const { lines, offset } = newLines(file, this.#offsets.get(file) ?? 0);
    this.#offsets.set(file, offset);
    return lines;
  }
}

/** Dollars per million input tokens: guesses, used until Claude Code reports a real cost. */
const GUESSES = { haiku: 1, sonnet: 3, '': 5 };

type Price = Pick<Usage, 'fresh' | 'cached'>;

/** Learns each model's price from Claude Code's totals, since a fixed table would go stale. */
export class Prices {
  readonly #known = new Map<string, Price>();

  estimate({ model, fresh, cached }: Usage): number {
    const price = this.#of(model);
    return fresh * price.fresh + cached * price.cached;
  }

  /** Corrects a model's price from `usd`, the real total cost of `responses`. */
  learn(responses: Usage[], usd: number): void {
    const [model, another] = new Set(responses.map((usage) => usage.model));
    if (!model || another) return;
    const price = this.#of(model);
    const costOf = (kind: keyof Price): number => price[kind] * responses.reduce((sum, usage) => sum + usage[kind], 0);
    const [most, rest] =
      costOf('fresh') >= costOf('cached') ? (['fresh', 'cached'] as const) : (['cached', 'fresh'] as const);
    const factor = (usd - costOf(rest)) / costOf(most);
    const all = usd / (costOf(rest) + costOf(most));
    this.#known.set(
      model,
      factor > 0
        ? { ...price, [most]: price[most] * factor }
        : { fresh: price.fresh * all, cached: price.cached * all },
    );
  }

  #of(model: string): Price {
    const [, guess = 0] = Object.entries(GUESSES).find(([family]) => model.includes(family)) ?? [];
    return this.#known.get(model) ?? { fresh: guess / 1e6, cached: guess / 1e7 };
  }
}

/** How long to wait for Claude Code to run the status line script, which reports costs. It usually takes 0.3 s. */
const PATIENCE_MS = 3000;
const LOOK_MS = 25;

/**
 * Counts one process's spending: tokens from its transcripts, and dollars from its status line. The status line is
 * late, and misses subagents and crashes, so costs are first estimated and then corrected.
 */
export class Spending {
  readonly #report: (figures: Figures) => void;
  #log: UsageLog | null = null;
  #unpriced: (Usage & { estimate: number | null })[] = [];
  #unreported = { tokens: 0, cached: 0 };
  /** The last total cost that Claude Code reported. Null after a resume, until it reports one. */
  #total: number | null;
  /** Claude Code's reported total cost covers the responses up to this time. */
  #pricedUntil = 0;
  readonly #prices = new Prices();
  /** The start time of each request that has no response yet, by subagent. */
  readonly #asked = new Map<string, number>();
  /** The subagents that have had a response. No hook fires before a subagent's first request. */
  readonly #answered = new Set(['']);

  constructor(resumed: boolean, report: (figures: Figures) => void) {
    this.#total = resumed ? null : 0;
    this.#report = report;
  }

  follow(transcript: string): void {
    if (this.#log?.transcript === transcript) return;
    this.close();
    this.#log = new UsageLog(transcript);
  }

  requesting(subagent: string): void {
    this.#asked.set(subagent, Date.now());
  }

  abandoned(subagent: string): void {
    this.#asked.delete(subagent);
  }

  read({ at, totalUsd, contextPercent, windows }: Reading): void {
    this.#collect();
    const before = this.#total;
    this.#total = totalUsd;
    // A total that went down was reset by `/clear`, so all of it is new spending.
    const since = before === null ? 0 : totalUsd >= before ? totalUsd - before : totalUsd;
    if (before === null) this.#writeOff(at);
    const costUsd = since > 0 ? since - this.#price(since, at) : 0;
    this.#report({ costUsd, ...this.#takeTokens(), contextPercent, windows });
  }

  glance(): void {
    this.#collect();
    this.#estimate(({ at, subagent }) => subagent !== '' || Date.now() - at > PATIENCE_MS);
  }

  async catchUp(subagent: string): Promise<void> {
    const isBehind = (): boolean =>
      this.#asked.has(subagent) ||
      !this.#answered.has(subagent) ||
      this.#unpriced.some((usage) => usage.subagent === subagent && usage.estimate === null);
    const deadline = Date.now() + PATIENCE_MS;
    for (this.glance(); this.#log && isBehind() && Date.now() < deadline; this.glance()) await delay(LOOK_MS);
    this.#asked.delete(subagent);
    this.#answered.add(subagent);
    this.#estimate((usage) => usage.subagent === subagent);
  }

  close(): void {
    this.#collect();
    this.#writeOff(Number.POSITIVE_INFINITY);
    this.#log = null;
  }

  #collect(): void {
    for (const usage of this.#log?.read() ?? []) {
      this.#unreported.tokens += usage.tokens;
      this.#unreported.cached += usage.cached;
      this.#answered.add(usage.subagent);
      if (usage.at >= (this.#asked.get(usage.subagent) ?? 0)) this.#asked.delete(usage.subagent);
      if (usage.tokens > 0 && usage.at > this.#pricedUntil) this.#unpriced.push({ ...usage, estimate: null });
    }
  }

  /** Records that the responses up to `at` cost `usd`. Returns their earlier estimated cost. */
  #price(usd: number, at: number): number {
    const priced = this.#unpriced.filter((usage) => usage.at <= at);
    this.#unpriced = this.#unpriced.filter((usage) => usage.at > at);
    this.#pricedUntil = at;
    this.#prices.learn(priced, usd);
    return priced.reduce((sum, { estimate }) => sum + (estimate ?? 0), 0);
  }

  #writeOff(at: number): void {
    this.#estimate((usage) => usage.at <= at);
    this.#unpriced = this.#unpriced.filter((usage) => usage.at > at);
  }

  #estimate(matches: (usage: Usage) => boolean): void {
    let costUsd = 0;
    for (const usage of this.#unpriced.filter((each) => each.estimate === null && matches(each))) {
      usage.estimate = this.#prices.estimate(usage);
      costUsd += usage.estimate;
    }
    // Report tokens only once their cost is known, so that each response makes one journal entry and not two.
    const waits = this.#unpriced.some(({ estimate }) => estimate === null);
    if (costUsd > 0 || (this.#unreported.tokens > 0 && !waits)) this.#report({ costUsd, ...this.#takeTokens() });
  }

  #takeTokens(): Omit<Spent, 'costUsd'> {
    const taken = this.#unreported;
    this.#unreported = { tokens: 0, cached: 0 };
    return taken;
  }
}

export function spentSince(transcript: string, at: number): Spent {
  const [responses, prices] = [new UsageLog(transcript, at).read(), new Prices()];
  return totalOf(
    responses.map((usage) => ({ costUsd: prices.estimate(usage), tokens: usage.tokens, cached: usage.cached })),
  );
}
