import * as z from 'zod';
import { FEATURE_PROTOCOLS } from '../features/protocol.ts';
import { Agent } from './agent.ts';
import { Autonomy } from './autonomy.ts';
import { Value } from './board.ts';
import { Meter, WatchedWindow } from './budget.ts';
import { Decision, Grant, SettingAnswer } from './decision.ts';
import { GoalSettings } from './goal.ts';
import { OpenMessage, OutsideText } from './mail.ts';
import { merge, mergeEach } from './merge.ts';
import { Hinted, Intuition } from './oracle.ts';
import { Vitals } from './supervision.ts';
import { Task } from './task.ts';
import { NO_WORKTREES, Worktrees } from './worktree.ts';

/** One logged call to the supervisor. Journal entry `seq` has the full request and answer. */
export const SyscallRow = z.object({
  seq: z.int(),
  at: z.number(),
  caller: z.string(),
  name: z.string(),
  summary: z.string(),
  ok: z.boolean(),
  ms: z.number(),
});
export type SyscallRow = z.infer<typeof SyscallRow>;

export const OracleRow = Intuition.extend({ seq: z.int(), at: z.number(), caller: z.string(), question: z.string() });
export type OracleRow = z.infer<typeof OracleRow>;

/** The state computed from the journal, kept small: only open work, totals and recent rows. Lists are oldest first. */
export const State = z.object(
  merge(mergeEach(FEATURE_PROTOCOLS, 'state'), {
    seq: z.int(),
    counters: z.object({
      agent: z.int(),
      task: z.int(),
      message: z.int(),
      decision: z.int(),
      grant: z.int(),
      document: z.int(),
    }),
    down: z.boolean(),
    agents: z.array(Agent),
    tasks: z.array(Task),
    mail: z.array(OpenMessage),
    /** Recent untrusted text from outside the team, kept to detect when an agent copies it. */
    outside: z.array(OutsideText),
    lastCollected: z.string().nullable(),
    decisions: z.array(Decision),
    grants: z.array(Grant),
    /** The autonomy that the operator chose for new goals. */
    autonomy: Autonomy.optional(),
    approvals: z.array(z.object({ text: z.string(), approved: z.boolean() })),
    settingAnswers: z.array(SettingAnswer).default([]),
    baseChecks: z.array(z.object({ commit: z.string(), command: z.string(), passed: z.boolean() })),
    values: z.array(Value),
    worktrees: Worktrees,
    goalCosts: z.array(GoalSettings.pick({ class: true, mode: true, costUsd: true }).extend({ goal: z.string() })),
    costUsd: z.number(),
    meters: z.array(Meter),
    windows: z.array(WatchedWindow),
    vitals: z.array(Vitals),
    syscalls: z.array(SyscallRow),
    intuitions: z.array(OracleRow),
    hinted: z.array(Hinted),
  }),
);
export type State = z.infer<typeof State>;

export const EMPTY_STATE: State = {
  seq: 0,
  counters: { agent: 0, task: 0, message: 0, decision: 0, grant: 0, document: 0 },
  down: false,
  agents: [],
  tasks: [],
  mail: [],
  outside: [],
  lastCollected: null,
  decisions: [],
  grants: [],
  approvals: [],
  settingAnswers: [],
  baseChecks: [],
  values: [],
  worktrees: NO_WORKTREES,
  goalCosts: [],
  costUsd: 0,
  meters: [],
  windows: [],
  vitals: [],
  syscalls: [],
  intuitions: [],
  hinted: [],
  ...mergeEach(FEATURE_PROTOCOLS, 'emptyState'),
};
