import type { FEATURE_RULES } from '../features/rules.ts';
import { Subject } from '../protocol/decision.ts';
import { type Merged, merge, mergeEach } from '../protocol/merge.ts';
import { kill, pause, revive, setDown } from './agents/control.ts';
import { adopt, run, spawn } from './agents/create.ts';
import {
  broke,
  conversationChecked,
  exited,
  launched,
  needsPane,
  ready,
  refusalSettled,
  sessionStarted,
  spent,
  workspaceAssigned,
} from './agents/process.ts';
import { reload, requestServer } from './agents/restart.ts';
import { beginWait, toolsFinished, turnCut, turnEnded, turnStarted, working } from './agents/turns.ts';
import { persist, postDocument } from './board.ts';
import { setCap } from './budget/enforce.ts';
import { windowsMeasured } from './budget/windows.ts';
import type { Change } from './change.ts';
import { slept, tick } from './clock.ts';
import { answer, CORE_DECISIONS } from './decisions/answer.ts';
import {
  allowSettings,
  approve,
  askAboutLoosening,
  powersClaimed,
  reconsiderSettings,
  selfTestFailed,
  settingsChanged,
  suggest,
} from './decisions/approvals.ts';
import { ask, dialogOpened, promptClosed } from './decisions/open.ts';
import { PERMISSION_RULES } from './decisions/permissions.ts';
import { decisionKind, type FeatureRules, setInstalled } from './extensions.ts';
import { comment, uncomment } from './goals/comments.ts';
import { handOver } from './goals/hand-over.ts';
import { caughtUp, edited, letIn, previewSettled, startPreview, unlanded } from './goals/landing.ts';
import { classify, setMode } from './goals/modes.ts';
import { waive } from './goals/pass-gates.ts';
import { diffSent, review } from './goals/reviews.ts';
import { commandsSet, programsMissing } from './goals/settings.ts';
import { amend } from './goals/steering.ts';
import { hint, log } from './log.ts';
import { forgotten, inbox } from './mail/inbox.ts';
import { delivered } from './mail/notices.ts';
import { note, noteOnce } from './mail/post.ts';
import { collect, send, setAside } from './mail/send.ts';
import { admit } from './outside/admit.ts';
import { PLACE_RULES } from './places.ts';
import { writeUp, writeUpJudged } from './roles.ts';
import { outage, ranOn } from './supervision/backoff.ts';
import { commandRepeated } from './supervision/breakers.ts';
import { mailBrief } from './tasks/brief.ts';
import { cancel, reassign } from './tasks/cancel.ts';
import { address, dispatch, scale } from './tasks/dispatch.ts';
import { originated } from './tasks/duties.ts';
import { giveUp, landed } from './tasks/ending.ts';
import { touched } from './tasks/overlap.ts';
import {
  baseChecked,
  based,
  checked,
  combined,
  committed,
  conflicted,
  faulted,
  held,
  merged,
  merging,
  proved,
  synced,
} from './tasks/verify.ts';
import { WORKTREE_RULES } from './worktrees.ts';

const CORE_RULES = merge(
  {
    broke,
    conversationChecked,
    exited,
    workspaceAssigned,
    kill,
    launched,
    needsPane,
    pause,
    ready,
    refusalSettled,
    reload,
  },
  { requestServer, revive, run, sessionStarted, setDown, spawn, spent, toolsFinished, turnCut, turnEnded },
  { beginWait, mailBrief, turnStarted, working },
  { setCap, windowsMeasured },
  { allowSettings, answer, approve, ask, askAboutLoosening, dialogOpened, powersClaimed },
  { promptClosed, reconsiderSettings, selfTestFailed, settingsChanged, suggest },
  PERMISSION_RULES,
  PLACE_RULES,
  { amend, classify, commandsSet, diffSent, handOver, programsMissing, review, setMode, waive },
  { adopt, caughtUp, comment, edited, uncomment, letIn, startPreview, previewSettled, unlanded },
  { collect, delivered, forgotten, inbox, note, noteOnce, send, setAside },
  { address, baseChecked, based, cancel, checked, combined, committed, conflicted, dispatch, faulted, giveUp, held },
  { landed, merged, merging, originated, proved, reassign, scale, synced, touched },
  WORKTREE_RULES,
  { admit, commandRepeated, hint, log, outage, persist, post: postDocument, ranOn, slept, tick },
  { writeUp, writeUpJudged },
  // Does nothing itself. It runs after a config change, so that the steps in `settle` act on the new config.
  { configured: (_change: Change, _input: null): void => undefined },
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
