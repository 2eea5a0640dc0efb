import * as z from 'zod';
import { event } from '../../../protocol/event.ts';
import type { Ruling, Standing } from '../../../protocol/standing.ts';
import { Stage, Verdict } from '../../../protocol/standing.ts';
import type { FindingData } from './finding.ts';

/** The kind of duty of a candidate's trial task. Its `ref` is the role. */
export const TRIAL = 'trial';

/** What is kept about a role beside its tally. */
export const Career = z.object({
  role: z.string(),
  /** Null until it first moves. */
  stage: Stage.nullable(),
  /** The operator chose the stage, so verdicts do not move it. */
  pinned: z.boolean(),
  /** Deprecation has been proposed, and is not again until its weight has recovered. */
  proposed: z.boolean(),
  /** The tasks that it has failed since its last success. */
  failures: z.array(z.string()),
  quarantined: z.boolean(),
  /** Its latest verdicts, for the trend. */
  latest: z.array(z.object({ id: z.string(), verdict: Verdict.exclude(['unverifiable']) })),
  /** Its lesser findings since the last that was sampled. */
  unsampled: z.int(),
  /** Dispatches by domain that it got. */
  routed: z.int(),
});
export type Career = z.infer<typeof Career>;

/** The dispatches to a domain so far, and the reason for the last one's role. */
export const Route = z.object({ domain: z.string(), turns: z.int(), why: z.string() });

const role = z.string();

export const TrustEvent = z.discriminatedUnion('type', [
  event('role.staged', { role, stage: Stage, pinned: z.boolean(), reason: z.string() }),
  /** A candidate that never got its file leaves the ledger. */
  event('role.struck', { role }),
  event('role.proposed', { role, proposed: z.boolean() }),
  /** A task has failed, and nothing else is to blame. */
  event('role.failed', { role, task: z.string() }),
  event('role.quarantined', { role, quarantined: z.boolean() }),
  event('task.routed', { task: z.string(), domain: z.string(), role, why: z.string() }),
]);

/** `id` is the finding's, or for a check its task's. */
export type VerdictRow = Ruling & { seq: number; at: number; id: string; task: string | null };

export type TrustRow = Standing & { challenges: Record<'survived' | 'modified' | 'overturned', number> };

export type TrustData = FindingData & {
  trust: (TrustRow & { verdicts?: VerdictRow[] })[];
  'trust verdict': Standing;
  'trust stage': Standing;
  'trust release': Standing;
  'trust trial': { id: string };
  'trust vet': { id: string };
};
