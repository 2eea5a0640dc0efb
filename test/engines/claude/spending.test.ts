import { appendFileSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { outageOf } from '../../../src/engines/claude/payload.ts';
import { Prices, Spending, spentSince } from '../../../src/engines/claude/spending.ts';

function conversation({ resumed = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'nexus-test-'));
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => {
    vi.useRealTimers();
    rmSync(folder, { recursive: true });
  });
  const later = (ms = 10) => vi.setSystemTime(Date.now() + ms) && Date.now();
  const respond = (id: string, input_tokens: number, agentId?: string) => {
    const file = join(folder, agentId ? `s/subagents/agent-${agentId}.jsonl` : 's.jsonl');
    const message = { id, model: 'claude-opus', usage: { input_tokens } };
    mkdirSync(dirname(file), { recursive: true });
    const line = `${JSON.stringify({ type: 'assistant', timestamp: new Date(later()), agentId, message })}\n`;
    appendFileSync(file, line.repeat(2));
  };
  if (resumed) respond('old', 9_000_000);
  const spent = { usd: 0, tokens: 0 };
  const spending = new Spending(resumed, ({ costUsd, tokens }) => {
    spent.usd = Math.round((spent.usd + costUsd) * 1e6) / 1e6;
    spent.tokens += tokens;
  });
  spending.follow(join(folder, 's.jsonl'));
  const status = (totalUsd: number) => spending.read({ at: later(), totalUsd, contextPercent: null, windows: [] });
  return { spending, spent, respond, status, later, transcript: join(folder, 's.jsonl') };
}

test('near a cap a response is waited for, and costs what the status line says', async () => {
  const { spending, spent, respond, status } = conversation();
  spending.requesting('');
  const counted = spending.catchUp('').then(() => ({ ...spent }));
  respond('a', 1_000_000);
  status(4);
  expect(await counted).toEqual({ usd: 4, tokens: 1_000_000 });
});

test('what a killed supervisor had not counted is read from the transcripts, and the rest is not counted again', () => {
  const { respond, later, transcript } = conversation();
  respond('counted', 7_000_000);
  const countedAt = later();
  respond('counted', 7_000_000);
  respond('last', 1_000_000);
  respond('beside', 200_000, 'sub');
  expect(spentSince(transcript, countedAt)).toEqual({ costUsd: expect.closeTo(6), tokens: 1_200_000, cached: 0 });
  expect(spentSince(transcript, later()).tokens).toBe(0);
});

test('a status line that is late is stood in for, and counts once when it comes', async () => {
  const { spending, spent, respond, status, later } = conversation();
  respond('a', 1_000_000);
  const counted = spending.catchUp('');
  later(3001);
  await counted;
  expect(spent).toEqual({ usd: 5, tokens: 1_000_000 });
  status(4);
  expect(spent).toEqual({ usd: 4, tokens: 1_000_000 });
});

test("a subagent's responses and a last one that was never priced count at the price that was seen", () => {
  const { spending, spent, respond, status } = conversation();
  respond('a', 1_000_000);
  status(4);
  respond('b', 500_000, 'sub');
  spending.glance();
  expect(spent).toEqual({ usd: 6, tokens: 1_500_000 });
  respond('c', 250_000);
  spending.close();
  expect(spent).toEqual({ usd: 7, tokens: 1_750_000 });
});

test('a resumed conversation counts only what is new, even if its first status line comes after a response', () => {
  const { spent, respond, status } = conversation({ resumed: true });
  respond('a', 200_000);
  status(37);
  respond('b', 100_000);
  status(37.4);
  expect(spent).toEqual({ usd: 1.4, tokens: 300_000 });
});

test("both of a model's prices are learned from a few totals", () => {
  const prices = new Prices();
  const usage = (fresh: number, cached: number) => ({ model: 'new', fresh, cached });
  for (const [fresh, cached] of [
    [20_000, 0],
    [300, 20_000],
    [9000, 21_000],
    [500, 90_000],
  ])
    prices.learn([usage(fresh, cached)], fresh * 4e-6 + cached * 0.2e-6);
  expect(prices.estimate(usage(1e6, 0))).toBeCloseTo(4);
  expect(prices.estimate(usage(0, 1e6))).toBeCloseTo(0.2);
});

test.for([
  ["You've hit your limit · resets 1:30am (Asia/Dhaka)", '2027-03-03T19:30Z'],
  ['5-hour limit reached ∙ resets 12pm (America/New_York)', '2027-03-03T17:00Z'],
  ['Weekly limit reached · resets Mar 9, 10am (Europe/Berlin)', '2027-03-09T09:00Z'],
  ["You've hit your weekly limit · resets Mon 12:00am (UTC)", '2027-03-08T00:00Z'],
  ['resets Jan 2, 2028, 9:30am (UTC)', '2028-01-02T09:30Z'],
  ['resets Mar 9 at 11pm (UTC)', '2027-03-09T23:00Z'],
  ['resets 9am (UTC)', '2027-03-04T09:00Z'],
  ['resets 12pm (UTC)', '2027-03-03T12:00Z'],
  ['resets 3pm (Mars/Olympus)', null],
  ['resets Foo 99, 3:77pm', null],
  ['API Error: Request rejected (429)', null],
])('at five past noon, "%s" lifts at %s', ([message, time]) => {
  const outage = outageOf('rate_limit', message, Date.parse('2027-03-03T12:05Z'));
  expect(outage).toMatchObject({ cause: 'limit', resetsAt: time && Date.parse(time) });
});

test.for(['cloud_credential_error', 'account_on_hold', 'verification_required'])(
  '%s is a fault of the whole account',
  (error) => {
    expect(outageOf(error, 'Refused.', 0)).toMatchObject({
      cause: 'login',
      detail: expect.stringContaining('Refused.'),
    });
  },
);
