import * as z from 'zod';
import { Scope } from './brief.ts';

/** The operator's hold, or an incident. Either forbids approvals: within its scope, or with an empty scope all. */
export const Freeze = Scope.extend({
  id: z.string(),
  kind: z.enum(['hold', 'incident']),
  at: z.number(),
  reason: z.string(),
  until: z.number().nullable(),
});
export type Freeze = z.infer<typeof Freeze>;

export const ErrorBudget = z.object({ name: z.string(), percentLeft: z.number(), at: z.number() });
export type ErrorBudget = z.infer<typeof ErrorBudget>;

/** How the branch that goals start from last fared. */
export const Health = z.object({
  state: z.enum(['green', 'red', 'unknown']),
  commit: z.string().nullable(),
  /** What was run, or why nothing was. */
  note: z.string(),
  /** The end of what a failing command printed. */
  output: z.string(),
});
export type Health = z.infer<typeof Health>;
