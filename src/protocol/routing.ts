import * as z from 'zod';
import { RoleName } from './role.ts';
import { Size } from './sizing.ts';

/** How much review a goal gets, from least to most. */
export const Mode = z.enum(['fast', 'balanced', 'full']);
export type Mode = z.infer<typeof Mode>;

/** A goal whose text starts with this prefix runs in fast mode, which has the least review. */
export const QUICK = /^\s*quick:\s*(?=\S)/i;

export function usualMode(hasBoss: boolean): Mode {
  return hasBoss ? 'balanced' : 'fast';
}

/** Every goal that changes a file gets this class. A class determines the required reviews. */
export const CODE_CHANGE = 'code-change';

/** A placeholder role name, which stands for the reviewer of the code's programming language. */
export const LANGUAGE = 'language';

const Gates = z.strictObject({
  reviews: z.array(RoleName).default([]),
  /** What the goal's result must state, each under a heading or a label of that name. */
  stated: z.array(z.string().trim().min(1)).default([]),
});

export const GoalClass = z.strictObject({
  description: z.string().default(''),
  /** The least strict review mode for a goal of this class, unless the operator chose a mode. */
  mode: Mode.default('fast'),
  /** A goal that changes a file matching these globs gets this class too. */
  paths: z.array(z.string().min(1)).default([]),
  required: Gates.prefault({}),
  /** Reviews and statements that are required only in `full` mode, the strictest. */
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
  /** The kinds of goal that decide who leads one, in the order in which they are tried. */
  sizes: z.record(z.string(), Size).optional(),
  /** Why one of the project's routing files could not be used. */
  fault: z.string().optional(),
});
export type Routing = z.infer<typeof Routing>;

/** A template of subtasks. The supervisor creates them for a goal before the goal's lead agent starts. */
export type Playbook = {
  name: string;
  aliases: string[];
  description: string;
  class: string | null;
  steps: { id: string; role: string; task: string; after: string[] }[];
  /** Advice for the goal's lead agent (the boss), which starts after the template's subtasks have ended. */
  text: string;
};

export const VALIDATOR_ROLE = 'evidence-validator';

/** Roles that can verify an agent's finding, best first. A role is skipped if it is unavailable or made the finding. */
export const VALIDATORS = [VALIDATOR_ROLE, 'challenger', 'deep-reviewer'];
