import * as z from 'zod';
import { RoleName } from './role.ts';

/** How much review a goal gets, from least to most. */
export const Mode = z.enum(['fast', 'balanced', 'full']);
export type Mode = z.infer<typeof Mode>;

/** A goal whose text starts with this prefix runs in fast mode. */
export const QUICK = /^\s*quick:\s*(?=\S)/i;

/** The default mode: balanced for a goal with a boss, and fast for one that goes straight to a worker. */
export function usualMode(hasBoss: boolean): Mode {
  return hasBoss ? 'balanced' : 'fast';
}

/** The class of every goal that changes a file. */
export const CODE_CHANGE = 'code-change';

/** A placeholder role in a gate or a playbook, replaced by the reviewer for the language concerned. */
export const LANGUAGE = 'language';

const Gates = z.strictObject({
  /** Roles that must each approve the commit. */
  reviews: z.array(RoleName).default([]),
  /** What the goal's result must state, each under a heading or a label of that name. */
  stated: z.array(z.string().trim().min(1)).default([]),
});

export const GoalClass = z.strictObject({
  description: z.string().default(''),
  /** A goal of this class is raised to this mode, unless the operator chose a mode. */
  mode: Mode.default('fast'),
  /** A goal that changes a file matching these globs gets this class too. */
  paths: z.array(z.string().min(1)).default([]),
  required: Gates.prefault({}),
  /** Gates that are required only in `full` mode. */
  optional: Gates.prefault({}),
});
export type GoalClass = z.infer<typeof GoalClass>;

export const Routing = z.object({
  classes: z.record(z.string(), GoalClass),
  /** The file globs of each language, keyed by its reviewer role. */
  languages: z.record(z.string(), z.array(z.string())),
  /** The role that reviews changes in any other language. */
  reviewer: z.string(),
  /** The role that audits every goal in `full` mode. */
  auditor: z.string(),
  /** Why one of the project's routing files could not be used. */
  fault: z.string().optional(),
});
export type Routing = z.infer<typeof Routing>;

/** A pattern: subtasks that the supervisor creates for a goal before its boss starts. */
export type Playbook = {
  name: string;
  aliases: string[];
  description: string;
  class: string | null;
  /** Each step starts after the steps named in its `after`. */
  steps: { id: string; role: string; task: string; after: string[] }[];
  /** Advice for the boss, which starts once the steps have ended. */
  text: string;
};

export const VALIDATOR_ROLE = 'evidence-validator';

/** Validator roles by preference. A later one is used if the first is unavailable or would judge its own role's work. */
export const VALIDATORS = [VALIDATOR_ROLE, 'challenger', 'deep-reviewer'];
