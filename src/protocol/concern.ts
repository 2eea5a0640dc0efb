import * as z from 'zod';

/** What the supervisor saw in a commit that a reviewer should look at. It stops nothing, since it may be just what was asked. */
export const Concern = z.object({
  /**
   * `scope` is a change outside the declared files. `tests` is one that may let the check pass for the wrong reason.
   * `hooks` is one that would run as the operator, at their next commit.
   */
  kind: z.enum(['scope', 'tests', 'hooks']),
  text: z.string(),
  /** It is shown beside the flags, and is not one: assertions that were rewritten, and seem to ask as much as before. */
  minor: z.boolean().optional(),
});
export type Concern = z.infer<typeof Concern>;
