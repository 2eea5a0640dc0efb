import * as z from 'zod';
import { Message } from './mail.ts';
import { Access, Engine } from './role.ts';

/** Senders and addresses that are not agents. No agent can take one of these names. */
export const OPERATOR = 'operator';
export const SUPERVISOR = 'nexus';
export const EXTERNAL = 'external';
export const EVERYONE = 'all';

/** The last two are the bus's own folders. */
export const RESERVED_NAMES = [OPERATOR, SUPERVISOR, EXTERNAL, EVERYONE, 'drop', 'rejected'];

export const AgentState = z.enum(['starting', 'working', 'idle', 'waiting', 'blocked', 'paused', 'stopped', 'unknown']);
export type AgentState = z.infer<typeof AgentState>;

/** A process id is reused; with its start time it names one process for good. */
export const ProcessId = z.object({ pid: z.int(), started: z.string() });
export type ProcessId = z.infer<typeof ProcessId>;

/** With no `engine` it is Claude Code's. */
export const Session = z.object({ id: z.string(), transcript: z.string(), engine: Engine.optional() });
export type Session = z.infer<typeof Session>;

export const Workspace = z.object({
  path: z.string(),
  /** The project folder itself, used where there is no commit to make a worktree from. */
  shared: z.boolean(),
  /** A member's folder, as the config spells it, if that is what it shares. */
  site: z.string().optional(),
  /** Its working directory beneath `path`, for an agent that was started in a package of a monorepo. */
  folder: z.string().optional(),
});
export type Workspace = z.infer<typeof Workspace>;

/** What stands in for the file of a role that was made for a dispatch. */
export const Specialty = z.object({
  description: z.string(),
  writeUp: z.object({ prompt: z.string(), domains: z.array(z.string()) }).nullable(),
  /** Its write-up has been offered to the operator, or turned down. */
  judged: z.boolean(),
});

export const McpServer = z.union([
  z.object({ name: z.string(), command: z.string(), args: z.array(z.string()) }),
  z.object({ name: z.string(), url: z.string() }),
]);
export type McpServer = z.infer<typeof McpServer>;

/** `fresh` begins a new conversation, and `now` does not wait for the turn's end. The notes are mailed to the new process. */
export const Restart = z.object({
  fresh: z.boolean(),
  now: z.boolean().optional(),
  notes: z.array(z.object({ from: z.string(), text: z.string(), topic: Message.shape.topic })),
});
export type Restart = z.infer<typeof Restart>;

export const Agent = z.object({
  name: z.string(),
  /** `a1`, `a2`, …: never reused, and what paths are made from. */
  key: z.string(),
  role: z.string(),
  access: Access,
  specialty: Specialty.nullable(),
  /** The model that its dispatch named, in place of its role's. It is never saved into a role. */
  model: z.string().nullable(),
  /** The engine or profile that its dispatch named, or that of an agent above it, in place of its role's. */
  engine: z.string().nullable().default(null),
  servers: z.array(McpServer),
  /** The program of a plain command's pane. Null for an agent with a role. */
  argv: z.array(z.string()).nullable(),
  /** The linked team that does its work. It then has a worktree here, and no process. */
  link: z.string().nullable().default(null),
  /** The agent that dispatched or spawned it. */
  parent: z.string().nullable(),
  /** Spawned, not dispatched: it stays up when its task ends. */
  standing: z.boolean(),
  /** Set for one that the config names. */
  member: z.object({ folder: z.string().nullable() }).nullable().default(null),
  /** Its open task, or else its last. */
  task: z.string().nullable(),
  /** The kind of that task's duty. */
  duty: z.string().nullable().default(null),
  /** Why it is not to run. Null while it should. */
  stopped: z.string().nullable(),
  /** The operator killed it, so no agent may bring it back. */
  killedByOperator: z.boolean().optional(),
  paused: z.boolean(),
  /** Set while it waits for its turn to end, to be started again. */
  restart: Restart.nullable(),
  process: ProcessId.nullable(),
  activity: z.enum(['starting', 'working', 'idle', 'unknown']),
  /** The operator spoke in this turn, so it needs no closing. */
  addressed: z.boolean(),
  /** Its last turn ended with a background job still running. */
  background: z.boolean(),
  session: Session.nullable(),
  /** The transcript of the operator's conversation that it begins from, until it has had a turn of its own. */
  adopted: z.string().optional(),
  /** For the program of a `try`. `seen` is its files as they were last accounted for, and `settled` that none has run since. */
  preview: z.object({ goal: z.string(), seen: z.string(), settled: z.boolean() }).optional(),
  workspace: Workspace.nullable(),
  /** The package of a monorepo that it was spawned in. */
  folder: z.string().optional(),
  /** The id of the environment that it runs in: its latest task's, or else that of whoever started it. */
  environment: z.string().optional(),
  costUsd: z.number(),
  contextPercent: z.number().nullable(),
});
export type Agent = z.infer<typeof Agent>;
