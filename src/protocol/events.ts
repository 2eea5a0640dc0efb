import * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import { AgentEvent } from './agent.ts';
import { BoardEvent } from './board.ts';
import { BudgetEvent } from './budget.ts';
import { DecisionEvent } from './decision.ts';
import { event } from './event.ts';
import { LandingEvent } from './landing.ts';
import { MailEvent } from './mail.ts';
import { ORACLE_EVENTS } from './oracle.ts';
import { ReviewEvent } from './review.ts';
import { SupervisionEvent } from './supervision.ts';
import { TaskEvent } from './task.ts';
import { WorktreeEvent } from './worktree.ts';

export const LogEvent = z.discriminatedUnion('type', [
  event('syscall', {
    caller: z.string(),
    name: z.string(),
    input: z.string(),
    summary: z.string(),
    ok: z.boolean(),
    answer: z.string(),
    ms: z.number(),
  }),
  ...ORACLE_EVENTS,
]);
export type LogEvent = z.infer<typeof LogEvent>;

export const Event = z.discriminatedUnion('type', [
  AgentEvent,
  TaskEvent,
  MailEvent,
  DecisionEvent,
  BoardEvent,
  BudgetEvent,
  SupervisionEvent,
  LandingEvent,
  ReviewEvent,
  WorktreeEvent,
  LogEvent,
  ...FEATURE_PROTOCOLS.flatMap<(typeof FEATURE_PROTOCOLS)[number]['events'][number]>(({ events }) => events),
]);
export type Event = z.infer<typeof Event>;

/** An event as the journal holds it. `at` is in milliseconds since the epoch. */
export type Entry = Event & { seq: number; at: number };
