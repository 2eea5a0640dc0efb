import * as z from 'zod';
import { RoleName } from './role.ts';

/** From the least care to the most. */
export const Mode = z.enum(['fast', 'balanced', 'full']);
export type Mode = z.infer<typeof Mode>;

/** A goal that starts so is fast. */
export const QUICK = /^\s*quick:\s*(?=\S)/i;

/** Where nobody names a mode. A goal that goes straight to a worker has no boss, which is what `fast` is. */
export function usualMode(hasBoss: boolean): Mode {
  return hasBoss ? 'balanced' : 'fast';
}

/** The class of every goal that changes a file. */
export const CODE_CHANGE = 'code-change';

/** Stands for a role in a gate or a playbook: the reviewer of the language concerned. */
export const LANGUAGE = 'language';

const Gates = z.strictObject({
  /** Roles that must each approve the commit. */
  reviews: z.array(RoleName).default([]),
  /** What the goal's result must state, each under a heading or a label of that name. */
  stated: z.array(z.string().trim().min(1)).default([]),
});

export const GoalClass = z.strictObject({
  description: z.string().default(''),
  /** It raises a goal to this mode, unless the operator chose one. */
  mode: Mode.default('fast'),
  /** A goal that changes a file that matches is of this class too. */
  paths: z.array(z.string().min(1)).default([]),
  required: Gates.prefault({}),
  /** Required as well in `full`. */
  optional: Gates.prefault({}),
});
export type GoalClass = z.infer<typeof GoalClass>;

export const Routing = z.object({
  classes: z.record(z.string(), GoalClass),
  /** By reviewer, the files of its language. */
  languages: z.record(z.string(), z.array(z.string())),
  /** Reviews a change in none of those languages. */
  reviewer: z.string(),
  /** Audits every goal in `full`. */
  auditor: z.string(),
  /** Why one of the project's files was left out. */
  fault: z.string().optional(),
});
export type Routing = z.infer<typeof Routing>;

/** A pattern: tasks that the supervisor lays out beneath a goal, before its boss starts. */
export type Playbook = {
  name: string;
  /** Other names for it, such as a letter. */
  aliases: string[];
  description: string;
  class: string | null;
  /** Each comes after the steps that it names. */
  steps: { id: string; role: string; task: string; after: string[] }[];
  /** For the boss, which starts once the steps have ended. */
  text: string;
};

export const VALIDATOR_ROLE = 'evidence-validator';

/** The others stand in where the first is out of service, or would judge its own role's work. */
export const VALIDATORS = [VALIDATOR_ROLE, 'challenger', 'deep-reviewer'];
