import { AGENT_RULES } from './agents/rules.ts';
import { persist, post } from './board/board.ts';
import { BUDGET_RULES } from './budget/rules.ts';
import type { Change } from './change.ts';
import { slept, tick } from './clock.ts';
import { CRON_RULES } from './cron/rules.ts';
import { DEBATE_RULES } from './debate/debates.ts';
import { DECISION_RULES } from './decisions/rules.ts';
import { GOAL_RULES } from './goals/rules.ts';
import { HIRING_RULES } from './hiring/rules.ts';
import { LANDING_RULES } from './landing/rules.ts';
import { LINK_RULES } from './links/rules.ts';
import { log } from './log.ts';
import { MAIL_RULES } from './mail/rules.ts';
import { MEMORY_RULES } from './memory/rules.ts';
import { hint } from './oracle/hints.ts';
import { DOCKET_RULES } from './proposals/rules.ts';
import { writeUp, writeUpJudged } from './roles/specialists.ts';
import { commandRepeated } from './supervision/breakers.ts';
import { outage, ranOn } from './supervision/rests.ts';
import { TASK_RULES } from './tasks/rules.ts';
import { TRUST_RULES } from './trust/trust.ts';
import { WORKTREE_RULES } from './worktrees/rules.ts';

const TABLE = {
  ...AGENT_RULES,
  ...BUDGET_RULES,
  ...CRON_RULES,
  ...DEBATE_RULES,
  ...DECISION_RULES,
  ...DOCKET_RULES,
  ...GOAL_RULES,
  ...HIRING_RULES,
  ...LANDING_RULES,
  ...LINK_RULES,
  ...MAIL_RULES,
  ...MEMORY_RULES,
  ...TASK_RULES,
  ...TRUST_RULES,
  ...WORKTREE_RULES,
  commandRepeated,
  hint,
  log,
  outage,
  persist,
  post,
  ranOn,
  slept,
  tick,
  writeUp,
  writeUpJudged,
  /** The config has changed, which the steps that follow every rule take up. */
  configured: (_change: Change, _input: null): void => undefined,
};

export type RuleName = keyof typeof TABLE;
export type RuleInput<Name extends RuleName> = Parameters<(typeof TABLE)[Name]>[1];
export type RuleValue<Name extends RuleName> = ReturnType<(typeof TABLE)[Name]>;

/** Every rule, by the name that `decide` takes. */
export const RULES: { [Name in RuleName]: (change: Change, input: RuleInput<Name>) => RuleValue<Name> } = TABLE;
