import * as z from 'zod';
import { event } from '../../../protocol/event.ts';
import { Ruling } from '../../../protocol/standing.ts';

/** The kind of a validator's duty. Its `ref` is the finder's task. */
export const VALIDATE = 'validate';

/** From the worst. */
export const Severity = z.enum(['critical', 'high', 'medium', 'low', 'info']);
export type Severity = z.infer<typeof Severity>;

export const Finding = z.object({
  id: z.string(),
  at: z.number(),
  task: z.string(),
  role: z.string(),
  /** Null where agents share the project folder. */
  commit: z.string().nullable(),
  claim: z.string(),
  evidence: z.string(),
  file: z.string(),
  line: z.int(),
  quote: z.string().nullable(),
  severity: Severity,
  action: z.string().nullable(),
  verify: z.string().nullable(),
  /** Its place or its quoted text does not exist. */
  misplaced: z.boolean(),
  /** The finding in which its role said the same before. Only that one counts. */
  repeats: z.string().nullable(),
  /** It is to go to a validator, and has not yet. */
  due: z.boolean(),
  /** The validator's task. */
  validator: z.string().nullable(),
  ruling: Ruling.nullable(),
});
export type Finding = z.infer<typeof Finding>;

export const FindingEvent = z.discriminatedUnion('type', [
  /** Under an id that is taken, it puts a misplaced finding right. */
  event('finding.filed', { task: z.string(), finding: Finding }),
  /** `validator` is null if there is nobody to take them. */
  event('finding.referred', { task: z.string(), ids: z.array(z.string()), validator: z.string().nullable() }),
]);

/** What may be said of a finding, wherever its claim is shown. */
export function statusOfFinding({ ruling }: Finding): string {
  return ruling?.verdict ?? 'unvalidated';
}

/** What the findings' commands print with `--json`. */
export type FindingData = {
  finding: { id: string };
  findings: (Finding & { status: string })[];
  validate: { left: string[] };
};
