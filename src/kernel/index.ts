// The kernel's public API. The supervisor and features may import nothing else from the kernel.

export { hasRoom, type Recruit, recruit, roleFor, rolesFor } from './agents/create.ts';
export { haltOf, isParked } from './agents/halt.ts';
export { isDormant, memberFaults } from './agents/members.ts';
export { agentNamed, agentUnder, findAgent, liveAgents, unknownAgent } from './agents/names.ts';
export { spent } from './agents/process.ts';
export { restart } from './agents/restart.ts';
export { statusOf, waitsFor, waitsForSlot } from './agents/status.ts';
export { hasWaited } from './agents/turns.ts';
export { apply } from './apply.ts';
export { unknownKey } from './board.ts';
export { isNearCap } from './budget/enforce.ts';
export { capOf, isDaily, meterOf } from './budget/meters.ts';
export { mayStartUnasked, whyNoUnasked } from './budget/windows.ts';
export { Change, type Context, type Fault } from './change.ts';
export { hasLimit, nextDue } from './clock.ts';
export { type CommandResult, decide } from './decide.ts';
export { readChoice } from './decisions/answer.ts';
export { CHECK_WARNING, type Power, pendingSettings } from './decisions/approvals.ts';
export { approvalOf, keepAsking, openDecision, type Question, withdraw, withOptions } from './decisions/open.ts';
export { autonomyOf, mayRunUnconfined, permissionsOf } from './decisions/permissions.ts';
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
export { pendingComments } from './goals/comments.ts';
export { buildersOf } from './goals/fixes.ts';
export { gatesOf, languageReviewers, unfinishedSources } from './goals/gates.ts';
export {
  agentNeed,
  awaitsSettling,
  canReopen,
  previewOf,
  requireEditable,
  requireLanded,
  taskNeed,
} from './goals/landing.ts';
export { goalSettingsFor, readQuick } from './goals/modes.ts';
export { statementsText } from './goals/points.ts';
export { awaitsProof, isProving, proofOf, proofOrNone, unacceptedTests } from './goals/proof.ts';
export { hasDiff, proofForReviewer } from './goals/reviews.ts';
export { commandsOf, type Goal, goalOf, isGoal, updateGoalSettings } from './goals/settings.ts';
export type { Amendment } from './goals/steering.ts';
export { reopenForFix } from './goals/steering.ts';
export { derived, find, recent, remove, update } from './lists.ts';
export { attachmentFor } from './mail/inbox.ts';
export { needsRing, news, wakeFor } from './mail/notices.ts';
export { post, sortedMail, tell, unread } from './mail/post.ts';
export { markAnswered } from './mail/questions.ts';
export { opensGoal } from './mail/send.ts';
export { admit, type Quotation, recordFrames } from './outside/admit.ts';
export { hasOutside, markCopies, partsOf, stillOutside, unframed, withoutOutside } from './outside/frame.ts';
export { placeDecision, sparePods } from './places.ts';
export { labelled, listed, paragraphs, quoted, withCaveats, withSendersCaveats } from './prose.ts';
export {
  availableRoles,
  everyRole,
  findRole,
  provenSpecialists,
  specialists,
  standingsOf,
  whyUnavailable,
  whyUnfit,
  withoutUnavailable,
} from './roles.ts';
export { installFeatures, type RuleInput, type RuleName, type RuleValue } from './rules.ts';
export { isWatched, reportUnanswered, silenceMinutes } from './supervision/breakers.ts';
export { vitalsOf } from './supervision/vitals.ts';
export { briefProof, ownWords, wording } from './tasks/brief.ts';
export { cancel } from './tasks/cancel.ts';
export { closingNothing, commitMessage } from './tasks/commit-message.ts';
export { concernsOf, evidenceOf, flagged, warningsOf, withoutClaim } from './tasks/concerns.ts';
export { sendBack } from './tasks/conclude.ts';
export { commission, createTask, type Order } from './tasks/create.ts';
export type { Dispatch } from './tasks/dispatch.ts';
export {
  dutyAllows,
  dutyOf,
  housekeeping,
  ORDINARY_WORK,
  startDuty,
  startReader,
  syscallsOf,
  whyNoDuty,
} from './tasks/duties.ts';
export { endTask, landed, requireLandable } from './tasks/ending.ts';
export { activeWriters, type ChangedLines, covers, mayOverlap, newOverlaps } from './tasks/overlap.ts';
export {
  dependenciesOf,
  findTask,
  followedCommit,
  isBeneath,
  mayWrite,
  openTaskOf,
  openTasks,
  passedOnBy,
  placeOfAgent,
  placeOfGoal,
  subtasksOf,
  taskWithId,
  titleOf,
  unknownTask,
  unlandedWork,
} from './tasks/queries.ts';
export { type CheckStep, checksOf, isNextToMerge, needsMerge, nextStep } from './tasks/steps.ts';
export type { Held, Report } from './tasks/verify.ts';
export { awaited } from './tasks/waits.ts';
export { isCutOff, linkedTeams, requireLocal, unknownTeam } from './teams.ts';
export { setupDecision, slotOf } from './worktrees.ts';
