import * as z from 'zod';
import { Agent, McpServer, ProcessId, Restart, Session, Specialty, Workspace } from './agent.ts';
import { event } from './event.ts';

const agent = z.string();

export const AgentEvent = z.discriminatedUnion('type', [
  event('agent.created', { record: Agent }),
  event('agent.housed', { agent, workspace: Workspace }),
  event('agent.launched', { agent, process: ProcessId }),
  /** Null when its conversation is gone and the next launch starts a new one. */
  event('agent.session', { agent, session: Session.nullable() }),
  event('agent.ready', { agent }),
  event('agent.silent', { agent }),
  event('agent.spent', {
    agent,
    costUsd: z.number(),
    tokens: z.number().default(0),
    contextPercent: z.number().nullable(),
  }),
  event('agent.paused', { agent, paused: z.boolean() }),
  event('agent.stopped', { agent, reason: z.string(), byOperator: z.boolean().optional() }),
  event('agent.exited', { agent }),
  event('agent.revived', { agent }),
  /** It is no longer a member. */
  event('agent.dismissed', { agent }),
  event('agent.reassigned', { agent, parent: z.string().nullable(), model: z.string().nullable() }),
  event('agent.equipped', { agent, server: McpServer }),
  event('agent.restarting', { agent, restart: Restart.nullable() }),
  event('agent.specialty', { agent, specialty: Specialty }),
  /** It leaves the live state, and `dispatch --to` brings it back from here. */
  event('agent.archived', { record: Agent }),
  event('agent.restored', { record: Agent }),
  /** After `down`, no agent starts until the operator asks for work again. */
  event('team.down', { down: z.boolean() }),
  event('turn.started', { agent }),
  event('turn.addressed', { agent }),
  event('turn.ended', { agent, background: z.boolean() }),
]);
