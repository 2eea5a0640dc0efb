import * as z from 'zod';

export const FindingVerdict = z.enum(['confirmed', 'partial', 'refuted', 'unverifiable']);
export type FindingVerdict = z.infer<typeof FindingVerdict>;

export const Tally = z.object({ confirmed: z.int(), partial: z.int(), refuted: z.int() });
export type Tally = z.infer<typeof Tally>;

export const RoleStage = z.enum(['candidate', 'probationary', 'active', 'trusted', 'deprecated', 'retired']);
export type RoleStage = z.infer<typeof RoleStage>;

/** Below this weight all of a role's findings are validated, its changes are reviewed, and routing puts it last. */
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

/** A verdict on a finding. `by` is a validator's role, `operator`, or `nexus` if the cited place or quotation does not exist. */
export const FindingRuling = z.object({ verdict: FindingVerdict, by: z.string(), reason: z.string() });
export type FindingRuling = z.infer<typeof FindingRuling>;
