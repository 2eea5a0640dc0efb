import * as z from 'zod';

export const FindingVerdict = z.enum(['confirmed', 'partial', 'refuted', 'unverifiable']);
export type FindingVerdict = z.infer<typeof FindingVerdict>;

export const Tally = z.object({ confirmed: z.int(), partial: z.int(), refuted: z.int() });
export type Tally = z.infer<typeof Tally>;

export const RoleStage = z.enum(['candidate', 'probationary', 'active', 'trusted', 'deprecated', 'retired']);
export type RoleStage = z.infer<typeof RoleStage>;

/**
 * A role with a lower trust score than this is picked last for work. All its findings are verified,
 * and all its changes are reviewed.
 */
export const DOUBTED_WEIGHT = 0.7;

export type RoleStanding = Tally & {
  role: string;
  stage: RoleStage;
  weight: number;
  lowerBound: number;
  count: number;
  trend: 'rising' | 'steady' | 'falling';
  pinned: boolean;
  quarantined: boolean;
};

/** `by` is the judging role, `operator`, or `nexus` if the finding cites nonexistent code. */
export const FindingRuling = z.object({ verdict: FindingVerdict, by: z.string(), reason: z.string() });
export type FindingRuling = z.infer<typeof FindingRuling>;
