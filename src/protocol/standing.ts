import * as z from 'zod';

export const Verdict = z.enum(['confirmed', 'partial', 'refuted', 'unverifiable']);
export type Verdict = z.infer<typeof Verdict>;

export const Tally = z.object({ confirmed: z.int(), partial: z.int(), refuted: z.int() });
export type Tally = z.infer<typeof Tally>;

export const Stage = z.enum(['candidate', 'probationary', 'active', 'trusted', 'deprecated', 'retired']);
export type Stage = z.infer<typeof Stage>;

/** Below this weight all of a role's findings are validated, its changes are reviewed, and routing puts it last. */
export const DOUBTED_WEIGHT = 0.7;

export type Standing = Tally & {
  role: string;
  stage: Stage;
  weight: number;
  lowerBound: number;
  count: number;
  trend: 'rising' | 'steady' | 'falling';
  pinned: boolean;
  quarantined: boolean;
};

/** A verdict on a finding. `by` is a validator's role, `operator`, or `nexus` if the cited place or quotation does not exist. */
export const Ruling = z.object({ verdict: Verdict, by: z.string(), reason: z.string() });
export type Ruling = z.infer<typeof Ruling>;
