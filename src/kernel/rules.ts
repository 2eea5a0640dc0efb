import type { FEATURE_RULES } from '../features/rules.ts';
import { Subject } from '../protocol/decision.ts';
import type { Merged } from '../protocol/merge.ts';
import { merge, mergeEach } from '../protocol/merge.ts';
import { AGENT_RULES } from './agents/rules.ts';
import { persist, post } from './board/board.ts';
import { BUDGET_RULES } from './budget/rules.ts';
import type { Change } from './change.ts';
import { slept, tick } from './clock.ts';
import { CORE_DECISIONS } from './decisions/answer.ts';
import { DECISION_RULES } from './decisions/rules.ts';
import type { FeatureRules } from './extensions.ts';
import { decisionKind, setInstalled } from './extensions.ts';
import { GOAL_RULES } from './goals/rules.ts';
import { LANDING_RULES } from './landing/rules.ts';
import { log } from './log.ts';
import { MAIL_RULES } from './mail/rules.ts';
import { hint } from './oracle/hints.ts';
import { admit } from './outside/admit.ts';
import { writeUp, writeUpJudged } from './roles/specialists.ts';
import { commandRepeated } from './supervision/breakers.ts';
import { outage, ranOn } from './supervision/rests.ts';
import { TASK_RULES } from './tasks/rules.ts';
import { WORKTREE_RULES } from './worktrees/rules.ts';

export const CORE_RULES = merge(
  AGENT_RULES,
  BUDGET_RULES,
  DECISION_RULES,
  GOAL_RULES,
  LANDING_RULES,
  MAIL_RULES,
  TASK_RULES,
  WORKTREE_RULES,
  {
    admit,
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
  },
);

type Table = typeof CORE_RULES & Merged<(typeof FEATURE_RULES)[number]['rules']>;

export type RuleName = keyof Table;
export type RuleInput<Name extends RuleName> = Parameters<Table[Name]>[1];
export type RuleValue<Name extends RuleName> = ReturnType<Table[Name]>;

/** Gives the kernel its features, in the order in which their reducers, steps and timers run. */
export function installFeatures(features: readonly FeatureRules[]): void {
  setInstalled({
    features,
    rules: merge(CORE_RULES, mergeEach(features, 'rules')),
    duties: merge(...features.map(({ duties = {} }) => duties)),
    decisions: merge(CORE_DECISIONS, ...features.map(({ decisions = {} }) => decisions)),
  });
  for (const { shape } of Subject.options) decisionKind({ type: shape.type.value });
}
