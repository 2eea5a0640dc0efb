import * as z from 'zod';
import { event } from './event.ts';
import { Message } from './mail.ts';
import { Access, Engine } from './role.ts';

/** Senders and addresses that are not agents. No agent can take one of these names. */
export const OPERATOR = 'operator';
export const SUPERVISOR = 'nexus';
export const EXTERNAL = 'external';
export const EVERYONE = 'all';

/** Names that no agent may take. Mail folders are named after agents, and `drop` and `rejected` already exist. */
export const RESERVED_NAMES = [OPERATOR, SUPERVISOR, EXTERNAL, EVERYONE, 'drop', 'rejected'];

export const AgentState = z.enum(['starting', 'working', 'idle', 'waiting', 'blocked', 'paused', 'stopped', 'unknown']);
export type AgentState = z.infer<typeof AgentState>;

/** Identifies a process by its pid and start time, since pids are reused. */
export const ProcessId = z.object({ pid: z.int(), started: z.string() });
export type ProcessId = z.infer<typeof ProcessId>;

/** A process in a `place` has the pid 0, and `started` is the name of its holder. */
export const AgentProcess = ProcessId.extend({ place: z.string().optional() });
export type AgentProcess = z.infer<typeof AgentProcess>;

/** A conversation in an agent CLI (an engine). A missing `engine` means Claude Code. */
export const Session = z.object({ id: z.string(), transcript: z.string(), engine: Engine.optional() });
export type Session = z.infer<typeof Session>;

export const Workspace = z.object({
  path: z.string(),
  /** The agent works directly in a shared folder, as when there is no commit to make a worktree from. */
  shared: z.boolean(),
  /** If the agent works in the folder of a long-lived agent (a member): that folder, as written in the config. */
  site: z.string().optional(),
  /** The working directory below `path`, for an agent that was started in a package of a monorepo. */
  folder: z.string().optional(),
});
export type Workspace = z.infer<typeof Workspace>;

/** A specialist is a one-off role. It is defined when a task is dispatched, and has no role file. */
const Specialty = z.object({
  description: z.string(),
  writeUp: z.object({ prompt: z.string(), domains: z.array(z.string()) }).nullable(),
  /** True once the agent's proposal for a permanent role (`writeUp`) has been offered to the operator, or rejected. */
  judged: z.boolean(),
});

export const McpServer = z.union([
  z.object({ name: z.string(), command: z.string(), args: z.array(z.string()) }),
  z.object({ name: z.string(), url: z.string() }),
]);
export type McpServer = z.infer<typeof McpServer>;

/** `fresh` starts a new conversation. `now` interrupts the turn. `notes` are mailed to the agent after its restart. */
export const Restart = z.object({
  fresh: z.boolean(),
  now: z.boolean().optional(),
  notes: z.array(z.object({ from: z.string(), text: z.string(), topic: Message.shape.topic })),
});
export type Restart = z.infer<typeof Restart>;

export const Agent = z.object({
  name: z.string(),
  /** A unique id such as `a1`, used in paths. Unlike a name, it is never reused. */
  key: z.string(),
  role: z.string(),
  access: Access,
  specialty: Specialty.nullable(),
  /** Overrides the role's model for this agent only. It is never saved into a role. */
  model: z.string().nullable(),
  /** Overrides the role's agent CLI. It is chosen at dispatch, or inherited from the parent. */
  engine: z.string().nullable().default(null),
  servers: z.array(McpServer),
  /** The command line, for a plain program that runs in a pane. Null for an agent with a role. */
  argv: z.array(z.string()).nullable(),
  /** The linked team that does this agent's work. Such an agent has a local worktree but no process. */
  link: z.string().nullable().default(null),
  parent: z.string().nullable(),
  /** The agent was started by `spawn`, not for one task, so it outlives its tasks. */
  standing: z.boolean(),
  /** Set if the agent is a member: a long-lived agent that the config defines. */
  member: z.object({ folder: z.string().nullable() }).nullable().default(null),
  /** The agent's open task, or else its last task. */
  task: z.string().nullable(),
  /** If the supervisor created the agent's task for its own purposes, the kind of that task. */
  duty: z.string().nullable().default(null),
  /** Why the agent is stopped. Null while it should run. */
  stopped: z.string().nullable(),
  /** The operator killed this agent, so no other agent may revive it. */
  killedByOperator: z.boolean().optional(),
  paused: z.boolean(),
  /** A pending restart, which waits for the agent's turn to end. */
  restart: Restart.nullable(),
  process: AgentProcess.nullable(),
  activity: z.enum(['starting', 'working', 'idle', 'unknown']),
  /** The operator spoke to the agent in this turn, so the turn needs no final report. */
  addressed: z.boolean(),
  /** The agent's last turn ended with a background job still running. */
  background: z.boolean(),
  /** The agent is idle inside a call of `wait`, which returns when the agent would otherwise be woken. */
  waiting: z.boolean().optional(),
  /** The goal that the agent handed over to another. Its last request, which is counted late, belongs to that goal. */
  handedOver: z.string().optional(),
  session: Session.nullable(),
  /** The transcript of an operator's Claude Code session that this agent continues. Cleared after its first turn. */
  adopted: z.string().optional(),
  /**
   * Set if this pane is a shell or dev server in which the operator tries out a goal. `seen` identifies the files as
   * they were when last checked for edits. `settled` means that the program has not run since then.
   */
  preview: z.object({ goal: z.string(), seen: z.string(), settled: z.boolean() }).optional(),
  workspace: Workspace.nullable(),
  /** The monorepo package that the agent was spawned in. */
  folder: z.string().optional(),
  /** The id of the agent's stored environment variables, taken from its latest task or whoever started it. */
  environment: z.string().optional(),
  costUsd: z.number(),
  contextPercent: z.number().nullable(),
});
export type Agent = z.infer<typeof Agent>;

const agent = z.string();

export const AgentEvent = z.discriminatedUnion('type', [
  event('agent.created', { record: Agent }),
  event('agent.housed', { agent, workspace: Workspace }),
  event('agent.launched', { agent, process: AgentProcess }),
  /** The session is null if the conversation is gone, and the next launch starts a new one. */
  event('agent.session', { agent, session: Session.nullable() }),
  event('agent.ready', { agent }),
  event('agent.silent', { agent }),
  event('agent.spent', {
    agent,
    costUsd: z.number(),
    tokens: z.number().default(0),
    /** How many of those tokens were read from the prompt cache. */
    cached: z.number().optional(),
    contextPercent: z.number().nullable(),
  }),
  event('agent.paused', { agent, paused: z.boolean() }),
  event('agent.stopped', { agent, reason: z.string(), byOperator: z.boolean().optional() }),
  event('agent.exited', { agent }),
  event('agent.revived', { agent }),
  /** The agent is no longer one of the config's long-lived agents (members). */
  event('agent.dismissed', { agent }),
  event('agent.reassigned', { agent, parent: z.string().nullable(), model: z.string().nullable() }),
  event('agent.equipped', { agent, server: McpServer }),
  event('agent.restarting', { agent, restart: Restart.nullable() }),
  event('agent.specialty', { agent, specialty: Specialty }),
  /** The agent is removed from the in-memory state. `dispatch --to` restores it from this record. */
  event('agent.archived', { record: Agent }),
  event('agent.restored', { record: Agent }),
  /** After `down`, no agent starts until the operator asks for work again. */
  event('team.down', { down: z.boolean() }),
  event('turn.started', { agent }),
  event('turn.addressed', { agent }),
  event('turn.ended', { agent, background: z.boolean(), waiting: z.boolean().optional() }),
]);
