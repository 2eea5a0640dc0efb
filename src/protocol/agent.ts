import * as z from 'zod';
import { Access } from './role.ts';

/** Senders and addresses that are not agents. No agent can take one of these names. */
export const OPERATOR = 'operator';
export const SUPERVISOR = 'nexus';
export const EXTERNAL = 'external';
export const EVERYONE = 'all';

export const AgentState = z.enum(['starting', 'working', 'idle', 'waiting', 'blocked', 'paused', 'stopped', 'unknown']);
export type AgentState = z.infer<typeof AgentState>;

/** A process id is reused; with its start time it names one process for good. */
export const ProcessId = z.object({ pid: z.int(), started: z.string() });
export type ProcessId = z.infer<typeof ProcessId>;

export const Session = z.object({ id: z.string(), transcript: z.string() });
export type Session = z.infer<typeof Session>;

export const Workspace = z.object({
  path: z.string(),
  /** The project folder itself, used where there is no commit to make a worktree from. */
  shared: z.boolean(),
});
export type Workspace = z.infer<typeof Workspace>;

export const Agent = z.object({
  name: z.string(),
  /** `a1`, `a2`, …: never reused, and what paths are made from. */
  key: z.string(),
  role: z.string(),
  access: Access,
  /** The program of a plain command's pane. Null for Claude Code. */
  argv: z.array(z.string()).nullable(),
  /** The agent that dispatched or spawned it. */
  parent: z.string().nullable(),
  /** Spawned, not dispatched: it stays up when its task ends. */
  standing: z.boolean(),
  /** Its open task, or else its last. */
  task: z.string().nullable(),
  /** Why it is not to run. Null while it should. */
  stopped: z.string().nullable(),
  paused: z.boolean(),
  process: ProcessId.nullable(),
  activity: z.enum(['starting', 'working', 'idle', 'unknown']),
  /** The operator spoke in this turn, so it needs no closing. */
  addressed: z.boolean(),
  /** Its last turn ended with a background job still running. */
  background: z.boolean(),
  session: Session.nullable(),
  workspace: Workspace.nullable(),
  costUsd: z.number(),
  contextPercent: z.number().nullable(),
});
export type Agent = z.infer<typeof Agent>;
