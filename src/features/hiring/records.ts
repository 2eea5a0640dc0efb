import * as z from 'zod';
import { event } from '../../protocol/event.ts';

/** The kinds of duty in hiring. Each but research is also the name of the syscall that discharges it. */
export const TREND = 'trend';
export const COSIGN = 'cosign';
export const RESEARCH = 'research';
export const DRAFT = 'draft';

export const WEIGHTS = { share: 0.3, fallback: 0.25, poor: 0.2, trend: 0.15, mentions: 0.1 };
export const WATCH_SCORE = 0.4;
export const HIRE_SCORE = 0.7;

export const CONTRACT_TRIES = 3;
export const MAX_REVISIONS = 2;

export const PHASES = [
  'research',
  'draft',
  'contracts',
  'challenge',
  'registration',
  'verification',
  'probation',
  'promotion',
] as const;

/** A language that no role covers. Each signal is from 0 to 1; the trend is null until a scout gives it. */
export const Gap = z.object({
  domain: z.string(),
  score: z.number(),
  signals: z.object({
    share: z.number(),
    fallback: z.number(),
    poor: z.number(),
    trend: z.number().nullable(),
    mentions: z.number(),
  }),
});
export type Gap = z.infer<typeof Gap>;

export const HireAccess = z.enum(['write', 'read']);

/** A role that has passed the contracts. `files` are all that registration writes, in order, from the project's top. */
export const Draft = z.object({
  role: z.string(),
  prompt: z.string(),
  files: z.array(z.object({ path: z.string(), text: z.string() })),
  trial: z.string(),
  expected: z.string(),
});
export type Draft = z.infer<typeof Draft>;

export const Hire = z.object({
  id: z.string(),
  domain: z.string(),
  /** Null leaves it to the recruiter. */
  access: HireAccess.nullable(),
  /** The operator asked for it, or has accepted it, so the cap on unasked work does not hold it up. */
  asked: z.boolean(),
  /** The operator's words, or the gap and its co-signature. */
  grounds: z.string(),
  phase: z.enum(['co-signature', ...PHASES]),
  /** The task that it waits for. Null while that has yet to start. */
  task: z.string().nullable(),
  cosigned: z.boolean().nullable(),
  research: z.string(),
  draft: Draft.nullable(),
  /** This revision's drafts that the contracts have refused. */
  tries: z.int(),
  revisions: z.int(),
  /** The last challenge of its draft, in full. */
  objections: z.string(),
  /** The operator has said yes, so its files are owed until it leaves registration. */
  accepted: z.boolean(),
  /** Why it has ended, or what it is stuck on. */
  note: z.string(),
  endedAt: z.number().nullable(),
});
export type Hire = z.infer<typeof Hire>;

/** A scout's view of a domain. With no `value` it has yet to give one, or never did. */
const Scouting = z.object({
  domain: z.string(),
  task: z.string(),
  at: z.number(),
  value: z.number().nullable(),
  reason: z.string(),
});

const domains = z.array(z.string());

export const Hiring = z.object({
  /** When the last goal ended that was no duty. */
  goalEndedAt: z.number(),
  /** The latest tasks that changed source files. A specialist's has no role. */
  work: z.array(z.object({ id: z.string(), role: z.string().nullable(), domains })),
  /** The latest verdicts on such tasks, and on findings in source files. `poor` is 1 for refuted, and a half for partial. */
  verdicts: z.array(z.object({ id: z.string(), poor: z.number(), domains })),
  /** The languages named in each of the operator's latest goals and messages. */
  mentions: z.array(domains),
  gaps: z.array(Gap),
  scoutings: z.array(Scouting),
  hires: z.array(Hire),
  lastHire: z.int(),
});
export type Hiring = z.infer<typeof Hiring>;

export const NO_HIRING: Hiring = {
  goalEndedAt: 0,
  work: [],
  verdicts: [],
  mentions: [],
  gaps: [],
  scoutings: [],
  hires: [],
  lastHire: 0,
};

export const HiringEvent = z.discriminatedUnion('type', [
  event('gaps.scored', { gaps: z.array(Gap) }),
  event('gap.scouted', { scouting: Scouting }),
  event('hire.opened', { hire: Hire }),
  event('hire.moved', { id: z.string(), fields: Hire.partial() }),
]);

/** `status` says in a line where a hire stands, or what a gap waits for. */
export type HireRow = Hire & { role: string | null; status: string };
export type GapRow = Gap & { watched: boolean; status: string };

export type HiringData = {
  hire: { id: string; task: string | null };
  hiring: { gaps: GapRow[]; hires: HireRow[] };
  'hiring stop': { id: string };
  trend: { domain: string };
  cosign: { id: string };
  draft: { id: string; role: string };
};
