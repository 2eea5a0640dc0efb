import {
  type Change,
  type FeatureRules,
  find,
  isGoal,
  ORDINARY_WORK,
  openTasks,
  remove,
  unfinishedSources,
  update,
  updateGoalSettings,
  withOptions,
} from '../../kernel/index.ts';
import type { Entry } from '../../protocol/events.ts';
import { DOUBTED_WEIGHT, type FindingVerdict } from '../../protocol/standing.ts';
import type { State } from '../../protocol/state.ts';
import { type Career, TRIAL, VALIDATE } from './records.ts';
import { admit, startTrial, startVetting } from './rules/candidates.ts';
import {
  applyToFindings,
  awaitsValidation,
  doubtsOf,
  fileFinding,
  overrule,
  validate,
  validateFindings,
  withFindingsWarning,
  withVerdicts,
} from './rules/findings.ts';
import { chooseRole } from './rules/routing.ts';
import {
  countFailure,
  moveStages,
  NEW_CAREER,
  NO_VERDICTS,
  quarantineAnswered,
  releaseRole,
  setStage,
  standings,
  tallyOf,
  unavailableRoles,
  weight,
} from './rules/standings.ts';

/** A role's trend is the change in its trust score over its last five verdicts. */
const TREND_VERDICTS = 5;

function applyToTrust(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'task.judged':
      enter(state, entry.role, entry.task, entry.verdict, null);
      break;
    case 'finding.judged':
      if (entry.counts) enter(state, entry.role, entry.id, entry.ruling?.verdict ?? null, entry.replaces);
      break;
    case 'finding.filed': {
      const { role, severity, due, misplaced } = entry.finding;
      if (misplaced || severity === 'critical' || severity === 'high') break;
      const career = careerIn(state, role);
      career.unsampled = due ? 0 : career.unsampled + 1;
      break;
    }
    case 'role.staged':
      Object.assign(careerIn(state, entry.role), { stage: entry.stage, pinned: entry.pinned });
      break;
    case 'role.struck':
      remove(state.careers, ({ role }) => role === entry.role);
      break;
    case 'role.proposed':
      careerIn(state, entry.role).proposed = entry.proposed;
      break;
    case 'role.failed':
      careerIn(state, entry.role).failures.push(entry.task);
      break;
    case 'role.quarantined':
      Object.assign(careerIn(state, entry.role), { quarantined: entry.quarantined, failures: [] });
      break;
    case 'task.ended': {
      const done = entry.state === 'done' ? find(state.tasks, ({ id }) => id === entry.task) : undefined;
      update(state.careers, ({ role, failures }) => role === done?.role && failures.length > 0, { failures: [] });
      break;
    }
    case 'task.routed': {
      const isSame = ({ domain }: { domain: string }): boolean => domain === entry.domain;
      const turns = (find(state.routes, isSame)?.turns ?? 0) + 1;
      remove(state.routes, isSame);
      state.routes.push({ domain: entry.domain, turns, why: entry.why });
      careerIn(state, entry.role).routed += 1;
      break;
    }
  }
}

function enter(
  state: State,
  role: string,
  id: string,
  verdict: FindingVerdict | null,
  replaces: FindingVerdict | null,
): void {
  const add = (counted: keyof typeof NO_VERDICTS, amount: number): void => {
    const row = state.trust.find((tally) => tally.role === role);
    if (row) row[counted] += amount;
    else state.trust.push({ role, ...NO_VERDICTS, [counted]: amount });
  };
  if (replaces && replaces !== 'unverifiable') {
    add(replaces, -1);
    const career = careerIn(state, role);
    career.latest = career.latest.filter((latest) => latest.id !== id);
  }
  if (verdict && verdict !== 'unverifiable') {
    add(verdict, 1);
    const career = careerIn(state, role);
    career.latest = [...career.latest, { id, verdict }].slice(-TREND_VERDICTS);
  }
}

function careerIn(state: State, role: string): Career {
  const career = state.careers.find((row) => row.role === role);
  if (career) return career;
  const fresh = { role, ...NEW_CAREER, failures: [], latest: [] };
  state.careers.push(fresh);
  return fresh;
}

/** Requires a review of any goal that includes changes by a low-trust role, even if the role's trust later rises. */
function flagDoubtedChanges(change: Change): void {
  const { state } = change;
  for (const task of openTasks(state).filter(({ submission }) => submission?.files.length)) {
    const isOwn = task.access === 'write' && weight(tallyOf(state, task.role)) < DOUBTED_WEIGHT;
    const isInherited = isGoal(task) && unfinishedSources(state, task).some(({ course }) => course.doubted);
    if (isOwn || isInherited) updateGoalSettings(change, task.id, { doubted: true });
  }
}

export const TRUST_RULES = {
  name: 'trust',
  rules: { fileFinding, overrule, releaseRole, setStage, startTrial, startVetting, validate },
  apply(state, entry) {
    applyToFindings(state, entry);
    applyToTrust(state, entry);
  },
  after: (change, event) => event.type === 'challenge.ended' && admit(change, event.challenge),
  // These steps run before tasks finish, since they can delay a task or require more reviews.
  steps: { beforeConcluding: [moveStages, flagDoubtedChanges, validateFindings] },
  duties: {
    [VALIDATE]: {
      syscalls: { extra: ['validate'], withheld: [] },
      delegates: false,
      parent: 'ignores',
      unattended: false,
      owes: null,
    },
    [TRIAL]: ORDINARY_WORK,
  },
  decisions: {
    deprecation: withOptions(
      'approval',
      (change, { subject, yes }) => yes && setStage(change, { role: subject.role, stage: 'deprecated' }),
    ),
    quarantine: withOptions('approval', (change, { subject, yes }) => quarantineAnswered(change, subject.role, yes)),
  },
  delays: { result: awaitsValidation },
  caveats: { onResult: withVerdicts, onMessage: withFindingsWarning, doubts: doubtsOf },
  roles: {
    unavailable: ({ careers }) => unavailableRoles(careers),
    choose: chooseRole,
    failed: countFailure,
    standings,
  },
} satisfies FeatureRules;
