// All that the supervisor or a feature may use of the kernel.

export { hasRoom, type Recruit, recruit, roleFor, rolesFor } from './agents/create.ts';
export { haltOf, isParked } from './agents/halt.ts';
export { isDormant, memberFaults } from './agents/members.ts';
export { agentNamed, agentUnder, findAgent, liveAgents, unknownAgent } from './agents/names.ts';
export { spent } from './agents/process.ts';
export { statusOf, waitsFor, waitsForSlot } from './agents/status.ts';
export { dutyAllows, syscallsOf } from './agents/syscalls.ts';
export { apply } from './apply.ts';
export { unknownKey } from './board/board.ts';
export { isNearCap } from './budget/enforce.ts';
export { capOf, isDaily, meterOf } from './budget/meters.ts';
export { mayStartUnasked, whyNoUnasked } from './budget/unasked.ts';
export { Change, type Context, type Fault } from './change.ts';
export { hasLimit, nextDue } from './clock.ts';
export { decide, type Outcome } from './decide.ts';
export { readChoice } from './decisions/answer.ts';
export { CHECK_WARNING } from './decisions/approvals.ts';
export { type Power, pendingSettings } from './decisions/loosening.ts';
export { approvalOf, keepAsking, openDecision, type Question, withdraw, withOptions } from './decisions/open.ts';
export { derived } from './derived.ts';
export {
  type Answered,
  type DutyKind,
  decisionKind,
  dutyKind,
  type FeatureRules,
  features,
  type NeededCommand,
  type PendingSetting,
  type Timer,
  type UnavailableRole,
} from './extensions.ts';
export { type Goal, goalOf, isGoal, steer } from './goals/course.ts';
export { gatesOf, languageReviewers, unfinishedSources } from './goals/gates.ts';
export { commandsOf } from './goals/kept-rules.ts';
export { courseFor, readQuick } from './goals/modes.ts';
export { awaitsSettling, previewOf } from './landing/previews.ts';
export { canReopen, requireLanded } from './landing/reopen.ts';
export { agentNeed, taskNeed } from './landing/spent.ts';
export { find, recent, remove, update } from './lists.ts';
export { needsRing, news, wakeFor } from './mail/notices.ts';
export { post, tell } from './mail/post.ts';
export { unread } from './mail/queries.ts';
export { markAnswered } from './mail/questions.ts';
export { opensGoal } from './mail/send.ts';
export { admit, type Quotation, recordFrames } from './outside/admit.ts';
export { hasOutside, partsOf, stillOutside, unframed, withoutOutside } from './outside/frame.ts';
export { markCopies } from './outside/recognise.ts';
export { labelled, listed, paragraphs, quoted } from './prose.ts';
export { absenceOf, everyRole, findRole, inService, standingsOf, unfitnessOf, withBench } from './roles/service.ts';
export { provenSpecialists, specialists } from './roles/specialists.ts';
export { installFeatures, type RuleInput, type RuleName, type RuleValue } from './rules.ts';
export { isWatched, silenceMinutes } from './supervision/silence.ts';
export { reportUnanswered } from './supervision/unanswered.ts';
export { vitalsOf } from './supervision/vitals.ts';
export { briefProof, wording } from './tasks/brief.ts';
export { withCaveats, withSendersCaveats } from './tasks/caveats.ts';
export { closingNothing, commitMessage } from './tasks/commit-message.ts';
export { concernsOf, flagged, rewritesOf, withoutClaim } from './tasks/concerns.ts';
export { sendBack } from './tasks/conclude.ts';
export { commission, createTask, type Order } from './tasks/create.ts';
export type { Dispatch } from './tasks/dispatch.ts';
export { dutyOf, housekeeping, ORDINARY_WORK, startDuty, startReader, whyNoDuty } from './tasks/duties.ts';
export { endTask, requireLandable } from './tasks/ending.ts';
export { evidenceOf, warningsOf } from './tasks/evidence.ts';
export type { Held } from './tasks/held.ts';
export { activeWriters, covers, mayMeet } from './tasks/overlap.ts';
export { ownWords } from './tasks/own-words.ts';
export {
  dependenciesOf,
  findTask,
  followedCommit,
  isBeneath,
  mayWrite,
  openTaskOf,
  openTasks,
  passedOnBy,
  subtasksOf,
  taskWithId,
  titleOf,
  unknownTask,
} from './tasks/queries.ts';
export { type CheckStep, checksOf, isNextToMerge, needsMerge, nextStep } from './tasks/steps.ts';
export type { Report } from './tasks/verify.ts';
export { awaited } from './tasks/waits.ts';
export { isCutOff, linkedTeams, requireHere, unknownTeam } from './teams.ts';
export { setupDecision, slotOf } from './worktrees/rules.ts';
