import * as z from 'zod';
import { event } from '../../protocol/event.ts';

/** The kinds of hiring task. Except for `research`, an agent completes each by calling the tool of the same name. */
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

/** A language or a field that no role covers. Each part of its score is from 0 to 1. `trend` is null until estimated. */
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

/** A validated new role. `files` are written in order, relative to the project root. */
export const RoleDraft = z.object({
  role: z.string(),
  prompt: z.string(),
  files: z.array(z.object({ path: z.string(), text: z.string() })),
  trial: z.string(),
  expected: z.string(),
});
export type RoleDraft = z.infer<typeof RoleDraft>;

export const Hire = z.object({
  id: z.string(),
  domain: z.string(),
  /** If null, the recruiter chooses the role's access. */
  access: HireAccess.nullable(),
  /** Whether the operator requested or accepted the hire. If so, the budget for automatic work does not apply. */
  asked: z.boolean(),
  /** Why to hire: the operator's request, or the gap's score and a reviewing agent's opinion. */
  grounds: z.string(),
  phase: z.enum(['co-signature', ...PHASES]),
  /** The task of the current phase, or null if that task has not started. */
  task: z.string().nullable(),
  cosigned: z.boolean().nullable(),
  research: z.string(),
  draft: RoleDraft.nullable(),
  /** How many drafts have failed validation in the current revision. */
  tries: z.int(),
  revisions: z.int(),
  objections: z.string(),
  /** Whether the operator accepted the drafted role. Its files may not exist until the `registration` phase ends. */
  accepted: z.boolean(),
  note: z.string(),
  endedAt: z.number().nullable(),
});
export type Hire = z.infer<typeof Hire>;

/** An agent's estimate of how much work is coming in a domain. `value` is null until it reports. */
const Scouting = z.object({
  domain: z.string(),
  task: z.string(),
  at: z.number(),
  value: z.number().nullable(),
  reason: z.string(),
});

const domains = z.array(z.string());

export const Hiring = z.object({
  /** When the latest goal ended, not counting tasks that the supervisor itself started. */
  goalEndedAt: z.number(),
  /** Recent tasks in a known language or field. `role` is null for a one-off specialist. */
  work: z.array(z.object({ id: z.string(), role: z.string().nullable(), domains })),
  /** Recent verdicts on such work. `poor` is 1 if the work was refuted or its task failed, and 0.5 if it was partly right. */
  verdicts: z.array(z.object({ id: z.string(), poor: z.number(), domains })),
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
