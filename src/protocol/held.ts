import * as z from 'zod';
import { headline } from './text.ts';

/** The gate of a goal that has work inside a submodule. Only the operator can pass it. */
export const SUBMODULE_GATE = 'submodule';

/** A new or changed file that is kept out of a goal's commits. */
export const HeldFile = z.object({
  path: z.string(),
  /** A phrase that follows the path, such as "holds a private key". */
  reason: z.string(),
  /** The name of the worktree that has it. Null if it is in the goal's commit, and only the landing leaves it out. */
  worktree: z.string().nullable(),
  /** It is work inside a submodule, which cannot be let in. */
  submodule: z.boolean().optional(),
});
export type HeldFile = z.infer<typeof HeldFile>;

/** A list names this many, and counts the rest. */
const NAMED = 20;

/** A sentence for each file. */
export function heldLines(held: Pick<HeldFile, 'path' | 'reason'>[]): string[] {
  const named = held.slice(0, NAMED).map(({ path, reason }) => `${headline(path, 200)} ${headline(reason, 200)}.`);
  return held.length > NAMED ? [...named, `And ${held.length - NAMED} more.`] : named;
}

/** For the operator. Empty if nothing is held back. */
export function heldText(goal: string, held: HeldFile[]): string {
  if (held.length === 0) return '';
  const remedy = held.some(({ submodule }) => !submodule) ? ` (\`let-in ${goal} FILE\` adds one)` : '';
  return [`Held back, and in no commit${remedy}:`, ...heldLines(held).map((line) => `- ${line}`)].join('\n');
}
