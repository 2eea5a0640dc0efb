import * as z from 'zod';

export const Verdict = z.enum(['confirmed', 'partial', 'refuted', 'unverifiable']);
export type Verdict = z.infer<typeof Verdict>;

export const Tally = z.object({ confirmed: z.int(), partial: z.int(), refuted: z.int() });
export type Tally = z.infer<typeof Tally>;

export type Standing = Tally & { role: string; weight: number };
