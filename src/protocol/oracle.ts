import * as z from 'zod';
import { event } from './event.ts';

export const ENVELOPE = 'INTUIT_RESPONSE v1';

export const Intent = z.enum([
  'PATTERN_RETRIEVAL',
  'PATTERN_LOOKUP',
  'NGRAM_PREDICTION',
  'TEAM_PERCEPTION',
  'OUTCOME_CORRELATION',
  'MISSING_ANGLE',
]);
export type Intent = z.infer<typeof Intent>;

export const Confidence = z.enum(['HIGH', 'MEDIUM', 'LOW', 'INSUFFICIENT_DATA', 'SHADOW_MIND_STALE']);
export type Confidence = z.infer<typeof Confidence>;

/** Each id is `e` plus a journal entry's sequence number, or `git:` plus a short commit hash. */
const evidenceIds = z.array(z.string());

export const Match = z.object({ text: z.string(), evidenceIds });
export type Match = z.infer<typeof Match>;

export const Freshness = z.object({
  /** The time of the newest journal entry that the oracle (the search over the team's history) has indexed. */
  observedAt: z.number().nullable(),
  behindMs: z.number(),
});
export type Freshness = z.infer<typeof Freshness>;

export const Intuition = z.object({
  envelope: z.literal(ENVELOPE).default(ENVELOPE),
  intent: Intent,
  confidence: Confidence,
  sampleSize: z.int().default(0),
  answer: z.string(),
  /** The past cases that match the question, best first. */
  matches: z.array(Match).default([]),
  evidenceIds,
  /** The files that a fix changed, or that usually change along with the files in the question. */
  files: z.array(z.string()),
  caveats: z.array(z.string()).default([]),
  /** How up to date the history index is. Null if the journal is not being indexed. */
  freshness: Freshness.nullable().default(null),
});
export type Intuition = z.infer<typeof Intuition>;

/** A question for the oracle, which searches the team's history. It includes context that the journal lacks. */
export type Asked = {
  text: string;
  files: string[];
  task: string | null;
  roles: string[];
  classes: string[];
};

/** Extra input for the analysis of the team's history: all role names, and agents' notes that still await handling. */
export type Surroundings = { roles: string[]; waiting: { kind: string; task: string }[] };

/** A known fix for an agent's failure. `failure` identifies the error, and `fix` the check that then passed. */
export const Hint = z.object({ failure: z.string(), fix: z.string(), question: z.string(), intuition: Intuition });
export type Hint = z.infer<typeof Hint>;

/** A hint that an agent was given. `agent` is the agent's key, since names are reused. */
export const Hinted = Hint.pick({ failure: true, fix: true }).extend({ agent: z.string() });

export const Dream = Match.extend({ kind: z.enum(['loop', 'drift', 'backlog', 'pairing']) });
export type Dream = z.infer<typeof Dream>;

/** The result of the background analysis of the team's recent history. */
export const Reflection = z.object({
  observations: z.int(),
  commits: z.int(),
  freshness: Freshness,
  patterns: z.array(Match),
  dreams: z.array(Dream),
});
export type Reflection = z.infer<typeof Reflection>;

export type ShadowStatus = { on: boolean; folder: string } & Partial<Reflection>;

export const ORACLE_EVENTS = [
  event('oracle.answered', { caller: z.string(), question: z.string(), intuition: Intuition }),
  event('oracle.hinted', { task: z.string(), ...Hinted.shape }),
  /** An agent ran its task's check itself on the git tree `tree`, and the check failed. */
  event('check.tried', { task: z.string(), command: z.string(), tree: z.string(), output: z.string() }),
] as const;

export function intentNamed(word: string): Intent | undefined {
  return Intent.safeParse(word.trim().toUpperCase().replace(/[ -]/g, '_')).data;
}

export function intuitionText(intuition: Intuition): string {
  const { envelope, intent, confidence, sampleSize, answer, matches, caveats, freshness } = intuition;
  const heading = [envelope, intent, confidence, `sample ${sampleSize}`, freshnessText(freshness)].join(' · ');
  return [heading, answer, ...matches.map(matchLine), ...caveats.map((caveat) => `Caveat: ${caveat}`)].join('\n');
}

export function matchLine({ text, evidenceIds }: Match): string {
  return `- ${text}${evidenceIds.length > 0 ? ` [${evidenceIds.join(', ')}]` : ''}`;
}

export function freshnessText(freshness: Freshness | null): string {
  if (!freshness) return 'not observing';
  return freshness.behindMs === 0 ? 'up to date' : `${Math.ceil(freshness.behindMs / 3_600_000)} h behind`;
}

/** `from` is a renamed file's old path. */
export type Commit = {
  id: string;
  at: number;
  subject: string;
  body: string;
  changes: { path: string; from?: string; deleted?: boolean }[];
};

/** How many commits are indexed for history searches. For most projects this covers years. */
export const MAX_COMMITS = 5000;

export type OracleData = {
  intuit: Intuition;
  shadow: ShadowStatus;
  'shadow on': ShadowStatus;
  'shadow off': ShadowStatus;
};
