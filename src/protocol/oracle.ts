import * as z from 'zod';

export const Intuition = z.object({
  intent: z.literal('PATTERN_RETRIEVAL'),
  confidence: z.enum(['HIGH', 'MEDIUM', 'LOW', 'INSUFFICIENT_DATA']),
  answer: z.string(),
  /** Journal entries, as `e` and the sequence number. `log --seq` shows one. */
  evidenceIds: z.array(z.string()),
  /** What the fix changed. */
  files: z.array(z.string()),
});
export type Intuition = z.infer<typeof Intuition>;
