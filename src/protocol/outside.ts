import * as z from 'zod';

/** Text that came from outside the team, as agents were shown it. */
export const OutsideText = z.object({
  /** What its frame opens and closes with. The text does not contain it. */
  mark: z.string(),
  /** In our own words, such as "issue #12". */
  source: z.string(),
  text: z.string(),
});
export type OutsideText = z.infer<typeof OutsideText>;
