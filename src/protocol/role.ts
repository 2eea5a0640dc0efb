import * as z from 'zod';

/** `write` edits its own worktree, `plan` dispatches anyone and edits nothing, `read` only reads. */
export const Access = z.enum(['write', 'plan', 'read']);
export type Access = z.infer<typeof Access>;

export type Role = {
  name: string;
  description: string;
  access: Access;
  /** Null leaves the user's own default. */
  model: string | null;
  prompt: string;
  source: 'built-in' | 'project';
};

export const BOSS_ROLE = 'cto';
export const WORKER_ROLE = 'elite-engineer';
