import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { FindingRuling, FindingVerdict, RoleStage, type RoleStanding } from '../../protocol/standing.ts';

/** The kind of task that checks another task's findings. `duty.ref` is that other task's id. */
export const VALIDATE = 'validate';

export const Severity = z.enum(['critical', 'high', 'medium', 'low', 'info']);
export type Severity = z.infer<typeof Severity>;

export const Finding = z.object({
  id: z.string(),
  at: z.number(),
  task: z.string(),
  role: z.string(),
  /** The commit that the finding refers to. Null if agents share the project folder. */
  commit: z.string().nullable(),
  claim: z.string(),
  evidence: z.string(),
  file: z.string(),
  line: z.int(),
  quote: z.string().nullable(),
  severity: Severity,
  action: z.string().nullable(),
  verify: z.string().nullable(),
  /** The file, line or quoted text that the finding cites does not exist. */
  misplaced: z.boolean(),
  /** The id of an earlier finding in which the same role made the same claim. Only that one affects trust. */
  repeats: z.string().nullable(),
  /** The finding needs a validator, and has not been assigned one yet. */
  due: z.boolean(),
  validator: z.string().nullable(),
  ruling: FindingRuling.nullable(),
});
export type Finding = z.infer<typeof Finding>;

export const FindingEvent = z.discriminatedUnion('type', [
  /** If a finding with this id exists, it cited a wrong location, and this event replaces it. */
  event('finding.filed', { task: z.string(), finding: Finding }),
  /** `validator` is null if no agent is available to validate the findings. */
  event('finding.referred', { task: z.string(), ids: z.array(z.string()), validator: z.string().nullable() }),
]);

export function statusOfFinding({ ruling }: Finding): string {
  return ruling?.verdict ?? 'unvalidated';
}

type FindingData = {
  finding: { id: string };
  findings: (Finding & { status: string })[];
  validate: { left: string[] };
};

/** The kind of task that tests a new role before it gets real work. `duty.ref` is the role. */
export const TRIAL = 'trial';

export const Career = z.object({
  role: z.string(),
  stage: RoleStage.nullable(),
  /** The operator chose the stage, so verdicts do not change it. */
  pinned: z.boolean(),
  /** Whether the operator was asked to deprecate the role. Resets when the role's trust score recovers. */
  proposed: z.boolean(),
  failures: z.array(z.string()),
  quarantined: z.boolean(),
  latest: z.array(z.object({ id: z.string(), verdict: FindingVerdict.exclude(['unverifiable']) })),
  /** Counts the role's findings below high severity. Resets when one of them is picked to be checked. */
  unsampled: z.int(),
  /** How many times the role was picked for a task that named a subject area and not a role. */
  routed: z.int(),
});
export type Career = z.infer<typeof Career>;

/** For one subject area: how many tasks it has had, and why the latest task's role was picked. */
export const Route = z.object({ domain: z.string(), turns: z.int(), why: z.string() });

const role = z.string();

export const TrustEvent = z.discriminatedUnion('type', [
  event('role.staged', { role, stage: RoleStage, pinned: z.boolean(), reason: z.string() }),
  /** Removes the record of a new role if its role file could not be written. */
  event('role.struck', { role }),
  event('role.proposed', { role, proposed: z.boolean() }),
  event('role.failed', { role, task: z.string() }),
  event('role.quarantined', { role, quarantined: z.boolean() }),
  event('task.routed', { task: z.string(), domain: z.string(), role, why: z.string() }),
]);

/** `id` is the finding's id, or a task's id if the verdict came from the project's check. */
export type VerdictRow = FindingRuling & { seq: number; at: number; id: string; task: string | null };

export type TrustRow = RoleStanding & { challenges: Record<'survived' | 'modified' | 'overturned', number> };

export type TrustData = FindingData & {
  trust: (TrustRow & { verdicts?: VerdictRow[] })[];
  'trust verdict': RoleStanding;
  'trust stage': RoleStanding;
  'trust release': RoleStanding;
  'trust trial': { id: string };
  'trust vet': { id: string };
};
