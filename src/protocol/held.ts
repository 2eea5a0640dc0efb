import * as z from 'zod';
import { headline } from './text.ts';

/** A goal with edits in a submodule cannot finish until the operator waives this requirement. */
export const SUBMODULE_GATE = 'submodule';

/** A new or changed file that is kept out of a goal's commits. */
export const HeldFile = z.object({
  path: z.string(),
  /** A phrase to follow the path, such as "holds a private key". */
  reason: z.string(),
  /** The worktree that has the file. Null if the file is in the goal's commit, and is left out only at landing. */
  worktree: z.string().nullable(),
  /** The change is inside a submodule, so even the operator cannot add it to the goal's commit. */
  submodule: z.boolean().optional(),
});
export type HeldFile = z.infer<typeof HeldFile>;

const NAMED = 20;

export function heldLines(held: Pick<HeldFile, 'path' | 'reason'>[]): string[] {
  const named = held.slice(0, NAMED).map(({ path, reason }) => `${headline(path, 200)} ${headline(reason, 200)}.`);
  return held.length > NAMED ? [...named, `And ${held.length - NAMED} more.`] : named;
}

export function heldText(goal: string, held: HeldFile[]): string {
  if (held.length === 0) return '';
  const remedy = held.some(({ submodule }) => !submodule) ? ` (\`let-in ${goal} FILE\` adds one)` : '';
  return [`Held back, and in no commit${remedy}:`, ...heldLines(held).map((line) => `- ${line}`)].join('\n');
}
