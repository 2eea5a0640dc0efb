import * as z from 'zod';

export const FindingVerdict = z.enum(['confirmed', 'partial', 'refuted', 'unverifiable']);
export type FindingVerdict = z.infer<typeof FindingVerdict>;

export const Tally = z.object({ confirmed: z.int(), partial: z.int(), refuted: z.int() });
export type Tally = z.infer<typeof Tally>;

export const RoleStage = z.enum(['candidate', 'probationary', 'active', 'trusted', 'deprecated', 'retired']);
export type RoleStage = z.infer<typeof RoleStage>;

/** A role whose trust score is below this is picked last for work, and all its findings and changes are reviewed. */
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

/** A verdict on a finding. `by` is the judge: a role, `operator`, or `nexus` if the cited code does not exist. */
export const FindingRuling = z.object({ verdict: FindingVerdict, by: z.string(), reason: z.string() });
export type FindingRuling = z.infer<typeof FindingRuling>;
