import {
  type Asked,
  type Confidence,
  type Dream,
  ENVELOPE,
  type Freshness,
  type Intent,
  type Intuition,
} from '../protocol/oracle.ts';
import type { Commits } from './commits.ts';
import type { Failures } from './failures.ts';
import type { Work } from './work.ts';

export const DAY_MS = 86_400_000;
const HALF_LIFE_DAYS = 30;

/** An answer lists only a few matches, since it is read in a pane or by a model in mid-task. */
export const MAX_MATCHES = 5;
const MAX_CITED = 3;

export type Reply = Pick<Intuition, 'confidence' | 'sampleSize' | 'answer' | 'matches' | 'files' | 'caveats'>;

export type Question = Asked & { now: number };

export function envelopeOf(intent: Intent, reply: Reply, freshness: Freshness | null): Intuition {
  const evidenceIds = [...new Set(reply.matches.flatMap((match) => match.evidenceIds))];
  return { envelope: ENVELOPE, intent, ...reply, evidenceIds, freshness };
}

export function noData(answer: string): Reply {
  return { confidence: 'INSUFFICIENT_DATA', sampleSize: 0, answer, matches: [], files: [], caveats: [] };
}

/** Rates an answer's confidence by the age-weighted number of cases, and by the share of them that disagree. */
export function confidenceOf<Case extends { at: number }>(
  cases: Case[],
  disagrees: (each: Case) => boolean,
  now: number,
): Confidence {
  if (cases.length === 0) return 'INSUFFICIENT_DATA';
  const total = weightOf(cases, now);
  const against = weightOf(cases.filter(disagrees), now);
  if (total >= 10 && against < total * 0.2) return 'HIGH';
  return total >= 3 && against < total * 0.5 ? 'MEDIUM' : 'LOW';
}

/** Counts cases, with older ones worth less. Age is in whole days, so today's are worth 1 each. */
export function weightOf(cases: { at: number }[], now: number): number {
  return cases.reduce((sum, { at }) => sum + 0.5 ** (Math.max(0, Math.floor((now - at) / DAY_MS)) / HALF_LIFE_DAYS), 0);
}

export function entryId(seq: number): string {
  return `e${seq}`;
}

/** The evidence ids of the newest few cases. `cases` must be oldest first. */
export function cite(cases: { seq: number }[]): string[] {
  return [...new Set(cases.slice(-MAX_CITED).map(({ seq }) => entryId(seq)))].reverse();
}

/** Groups items by key, largest group first. Each group keeps the order of `items`. */
export function groupsOf<Item>(items: Iterable<Item>, keysOf: (item: Item) => string[]): [string, Item[]][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    for (const key of keysOf(item)) if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

export function namedIn(text: string, names: Iterable<string>): string[] {
  const known = new Map([...names].map((name) => [name.toLowerCase(), name]));
  return [...new Set(text.toLowerCase().split(/[^\w-]+/))].flatMap((word) => known.get(word) ?? []);
}

export type Mind = { failures: Failures; work: Work; commits: Commits; dreams: Dream[] };

/** The roles that a question names, including roles that are no longer in the roster. */
export function rolesAsked({ work }: Mind, { text, roles }: Question): string[] {
  return namedIn(text, new Set([...roles, ...work.steps.map(({ role }) => role)]));
}
