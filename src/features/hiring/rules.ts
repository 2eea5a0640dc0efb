import {
  type Change,
  type Context,
  dutyOf,
  everyRole,
  type FeatureRules,
  find,
  findRole,
  findTask,
  housekeeping,
  paragraphs,
  recent,
  remove,
  tell,
  update,
  whyNoUnasked,
  whyUnavailable,
  withOptions,
} from '../../kernel/index.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Entry } from '../../protocol/events.ts';
import { languagesNamedIn, languagesOf } from '../../protocol/languages.ts';
import type { FindingVerdict } from '../../protocol/standing.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { CHALLENGER } from '../debate/records.ts';
import { attackText, challengeObstacle, challengeOf, startChallenge } from '../debate/rules/challenges.ts';
import { TRIAL } from '../trust/records.ts';
import { startTrial, startVetting } from '../trust/rules/candidates.ts';
import { careerOf } from '../trust/rules/standings.ts';
import { fieldsNamedIn, fieldsOf } from './records/fields.ts';
import {
  COSIGN,
  DRAFT,
  type Gap,
  HIRE_SCORE,
  type Hire,
  MAX_REVISIONS,
  RESEARCH,
  type RoleDraft,
  TREND,
  WEIGHTS,
} from './records.ts';
import { isRecent, rolesCovering, rounded, scoutingOf, surveyed, VALID_DAYS } from './rules/gaps.ts';
import {
  abandon,
  cosign,
  drafted,
  hire,
  hireAnswered,
  move,
  offer,
  openHire,
  owedInHiring,
  RECRUITER,
  registered,
  SENTINEL,
  startInHiring,
  stopHire,
  whyWait,
} from './rules/hires.ts';
import {
  challengeBackground,
  cosignText,
  draftText,
  filesText,
  gapGrounds,
  researchText,
  trendText,
} from './rules/texts.ts';

/** The need for a new role is scored from only this many recent items, so that an abandoned language stops counting. */
const WINDOW = { tasks: 100, verdicts: 100, texts: 50 };

const ENDED_HIRES = 20;

/** Only the start of a goal is searched for the names of domains, since the rest may be a pasted log. */
const READ_CHARACTERS = 2000;

const POOR = { confirmed: 0, partial: 0.5, refuted: 1 };

function applyToHiring(state: State, entry: Entry): void {
  switch (entry.type) {
    case 'task.created':
      if (entry.record.dispatcher === OPERATOR && !entry.record.duty) mentioned(state, entry.record.text);
      break;
    case 'mail.queued':
      if (entry.message.from === OPERATOR && entry.message.type !== 'task') mentioned(state, entry.message.text);
      break;
    case 'task.committed': {
      const task = find(state.tasks, ({ id }) => id === entry.task);
      if (task?.access === 'write' && !task.duty && entry.files.length > 0)
        worked(state, task, [...domainsOf(entry.files), ...fieldsNamedIn(task.text.slice(0, READ_CHARACTERS))]);
      break;
    }
    // This event leaves out failures that say nothing about skill, such as a kill or an outage.
    case 'role.failed': {
      const task = find(state.tasks, ({ id }) => id === entry.task);
      if (!task || task.duty || task.review) break;
      const known = find(state.hiring.work, ({ id }) => id === task.id)?.domains ?? [];
      worked(state, task, [...known, ...domainsOf([...task.touched, ...task.files]), ...domainsNamedIn(task.text)]);
      judged(state, task.id, 'refuted');
      break;
    }
    case 'task.judged':
      judged(state, entry.task, entry.verdict);
      break;
    case 'finding.judged':
      if (entry.counts) judged(state, entry.id, entry.ruling?.verdict ?? null);
      break;
    case 'task.ended':
      if (find(state.tasks, ({ id, parent, duty }) => id === entry.task && !parent && !duty))
        state.hiring.goalEndedAt = entry.at;
      break;
    case 'gaps.scored':
      state.hiring.gaps = entry.gaps;
      break;
    case 'gap.scouted':
      remove(state.hiring.scoutings, ({ domain }) => domain === entry.scouting.domain);
      state.hiring.scoutings.push(entry.scouting);
      break;
    case 'hire.opened': {
      const { hires } = state.hiring;
      const ended = hires.filter(({ endedAt }) => endedAt !== null);
      if (ended.length >= ENDED_HIRES) remove(hires, ({ id }) => id === ended[0]?.id);
      state.hiring.lastHire += 1;
      hires.push({ ...entry.hire });
      break;
    }
    case 'hire.moved':
      update(state.hiring.hires, ({ id }) => id === entry.id, entry.fields);
      break;
  }
}

function domainsOf(paths: string[]): string[] {
  return [...languagesOf(paths), ...fieldsOf(paths)];
}

function domainsNamedIn(text: string): string[] {
  const start = text.slice(0, READ_CHARACTERS);
  return [...languagesNamedIn(start), ...fieldsNamedIn(start)];
}

function worked({ hiring, agents }: State, task: Task, domains: string[]): void {
  if (domains.length === 0) return;
  const role = find(agents, ({ name }) => name === task.agent)?.specialty ? null : task.role;
  remove(hiring.work, ({ id }) => id === task.id);
  // Change the list in place: `judged` may search it next, and `find` needs a draft.
  if (hiring.work.push({ id: task.id, role, domains: [...new Set(domains)] }) > WINDOW.tasks) hiring.work.shift();
}

function mentioned({ hiring }: State, text: string): void {
  hiring.mentions = recent(hiring.mentions, domainsNamedIn(text), WINDOW.texts);
}

function judged({ hiring, findings }: State, id: string, verdict: FindingVerdict | null): void {
  const isIt = (row: { id: string }): boolean => row.id === id;
  const file = find(findings, isIt)?.file;
  const domains = file ? domainsOf([file]) : (find(hiring.work, isIt) ?? find(hiring.verdicts, isIt))?.domains;
  remove(hiring.verdicts, isIt);
  if (domains?.length && verdict && verdict !== 'unverifiable')
    hiring.verdicts = recent(hiring.verdicts, { id, poor: POOR[verdict], domains: [...domains] }, WINDOW.verdicts);
}

const SCOUT = 'talent-scout';

type GapAction = { move: 'scout' | 'hire' } | { move: null; why: string };

/** Hires a role for each domain that scores high enough. If a score is close, has an agent estimate future work. */
function actOnGaps(change: Change): void {
  for (const gap of change.state.hiring.gaps) {
    const { move } = nextMove(change.state, change.context, gap);
    const { domain } = gap;
    if (move === 'hire')
      openHire(change, { domain, access: null, asked: false, grounds: gapGrounds(change.state, gap) });
    if (move !== 'scout') continue;
    const task = startInHiring(change, SCOUT, trendText(domain), { kind: TREND, ref: domain, asked: false });
    change.emit({ type: 'gap.scouted', scouting: { domain, task, at: change.context.at, value: null, reason: '' } });
  }
}

export function nextMove(state: State, context: Context, { domain, score }: Gap): GapAction {
  const stay = (why: string): GapAction => ({ move: null, why });
  const last = state.hiring.hires.findLast((hire) => hire.domain === domain);
  if (last?.endedAt === null) return stay(`${last.id} is under way`);
  const scouting = scoutingOf(state, domain);
  const scout = findTask(state, scouting?.task ?? null);
  if (scout && isOpen(scout)) return stay(`${scout.id} is estimating its trend`);
  if (rounded(score + (scouting ? 0 : WEIGHTS.trend)) < HIRE_SCORE) return stay('');
  if (last && isRecent(state, last.endedAt)) return stay(`hiring pauses for ${VALID_DAYS} days after ${last.id}`);
  if (rolesCovering(state, context, domain).length > 0) return stay('a role covers it');
  const move = score >= HIRE_SCORE ? 'hire' : 'scout';
  // Do not pay an agent to estimate future work unless the roles that would then create the new role are available.
  const absent = [...(move === 'scout' ? [SCOUT] : []), SENTINEL, RECRUITER].find((role) => !findRole(context, role));
  const why = absent ? `${absent} ${whyUnavailable(state, absent)}` : (whyNoUnasked(state, context) ?? whyWait(state));
  return why ? stay(why) : { move };
}

function trend(change: Change, { value, reason }: Input<'trend'>): string {
  const { id: task, duty } = dutyOf(change, TREND);
  const domain = duty.ref ?? '';
  change.emit({ type: 'gap.scouted', scouting: { domain, task, at: change.context.at, value, reason } });
  const shares = change.state.hiring.gaps.map(({ domain, signals }) => [domain, signals.share]);
  surveyed(change, { shares: Object.fromEntries(shares) });
  return domain;
}

function advanceHires(change: Change): void {
  for (const hire of change.state.hiring.hires) {
    if (hire.endedAt !== null || hire.phase === 'registration') continue;
    if (hire.accepted && hire.draft) followCareer(change, hire, hire.draft);
    else if (hire.task === null) begin(change, hire);
    else if (!isOpen(change.task(hire.task))) hear(change, hire, change.task(hire.task));
  }
}

export function whyDelayed(state: State, context: Context, { asked }: Hire): string | null {
  return whyWait(state) ?? (asked ? null : whyNoUnasked(state, context));
}

function begin(change: Change, hire: Hire): void {
  const { state, context } = change;
  if (whyDelayed(state, context, hire)) return;
  if (hire.phase === 'challenge' && hire.draft) {
    challengeDraft(change, hire, hire.draft);
    return;
  }
  const [role, kind, text] =
    hire.phase === 'co-signature'
      ? [SENTINEL, COSIGN, cosignText(hire)]
      : hire.phase === 'research'
        ? [RECRUITER, RESEARCH, researchText(hire)]
        : [RECRUITER, DRAFT, draftText(hire)];
  if (!findRole(context, role)) abandon(change, hire, `${role} ${whyUnavailable(state, role)}.`);
  else move(change, hire, { task: startInHiring(change, role, text, { kind, ref: hire.id, asked: hire.asked }) });
}

function challengeDraft(change: Change, hire: Hire, draft: RoleDraft): void {
  const task = startChallenge(change, {
    what: 'draft',
    ref: hire.id,
    version: hire.revisions,
    author: RECRUITER,
    claim: filesText(draft),
    background: challengeBackground(hire, draft),
    goal: null,
    asked: hire.asked,
  });
  if (task) move(change, hire, { task });
  else abandon(change, hire, `The role cannot be reviewed, as ${challengeObstacle(change.state, change.context)}.`);
}

/** Advances a hire when its current task ends. A failed or cancelled task ends the hire. */
function hear(change: Change, hire: Hire, task: Task): void {
  const challenge = challengeOf(change.state, hire.id);
  if (task.state !== 'done') abandon(change, hire, `${task.id} is ${task.state}: ${headline(task.result ?? '', 600)}`);
  else if (task.duty?.kind === COSIGN && hire.cosigned) move(change, hire, { phase: 'research', task: null });
  else if (task.duty?.kind === COSIGN) abandon(change, hire, `${SENTINEL} did not co-sign it. ${hire.note}`);
  else if (task.duty?.kind === RESEARCH)
    move(change, hire, { phase: 'draft', task: null, research: task.result ?? '' });
  else if (task.duty?.kind === DRAFT && hire.phase === 'challenge') move(change, hire, { task: null });
  else if (challenge?.id !== task.id || !challenge.attack) abandon(change, hire, `${task.id} gave no answer.`);
  else {
    const { outcome, reason } = challenge.attack;
    const objections = paragraphs(`${CHALLENGER}, in ${task.id}: ${outcome}.`, attackText(challenge.attack));
    move(change, hire, { task: null, objections });
    if (outcome !== 'survived' && hire.revisions < MAX_REVISIONS)
      move(change, hire, { phase: 'draft', tries: 0, revisions: hire.revisions + 1 });
    else if (outcome === 'overturned')
      abandon(change, hire, `It was overturned after ${MAX_REVISIONS} revisions. ${reason}`);
    else {
      const standing = outcome === 'survived' ? 'survived its challenge' : 'is still contested: read the challenge';
      offer(change, { ...hire, objections }, `It passes the contracts, and ${standing}.`);
    }
  }
}

/** Once the new role's files exist, updates the hire's phase to match the role's trust stage. */
function followCareer(change: Change, hire: Hire, draft: RoleDraft): void {
  const { role } = draft;
  const { stage } = careerOf(change.state, role);
  const end = (fields: Partial<Hire>): void =>
    move(change, hire, { ...fields, task: null, endedAt: change.context.at });
  if (!everyRole(change.context).some(({ name }) => name === role)) end({ note: `${role} has left the roster.` });
  else if (stage === 'retired' || stage === 'deprecated') end({ note: `${role} is ${stage}.` });
  else if (stage === 'active' || stage === 'trusted') {
    end({ phase: 'promotion', note: `${role} is ${stage}.` });
    tell(change, OPERATOR, `${role}, hired for ${hire.domain}, is promoted: its stage is now ${stage}.`);
  } else if (hire.phase !== 'verification') return;
  else if (stage === 'probationary') move(change, hire, { phase: 'probation', task: null, note: '' });
  else if (hire.note === '') verify(change, hire, draft);
}

/**
 * Gives the new role a test task (the trial), then has another agent review it (the challenge). If
 * either fails, the role remains a candidate until the operator acts.
 */
function verify(change: Change, hire: Hire, { role, prompt, trial, expected }: RoleDraft): void {
  const { state, context } = change;
  const task = findTask(state, hire.task);
  const stall = (why: string): void => {
    const note = `${role} stays a candidate: ${why}. Run \`trust trial\` to give it a new test task, then \`trust vet\` to have it reviewed.`;
    move(change, hire, { task: null, note });
    // Skip the note after a failed review (a challenge), because the operator has already been told of that.
    if (task?.duty?.kind !== 'challenge') tell(change, OPERATOR, note);
  };
  // Wait while any task is testing or reviewing the role. The operator may have started one.
  if (state.tasks.some((each) => each.duty?.ref === role && isOpen(each))) return;
  if (task && task.duty?.kind !== TRIAL) stall(`it did not survive ${task.id}`);
  else if (task && task.state !== 'done') stall(`its trial ${task.id} is ${task.state}`);
  else if (whyWait(state)) return;
  else if (careerOf(state, role).quarantined) stall('it is in quarantine');
  else if (!task) move(change, hire, { task: startTrial(change, { role, text: trial }) });
  else if (challengeObstacle(state, context)) stall(`${challengeObstacle(state, context)}`);
  else move(change, hire, { task: startVetting(change, { role, prompt, breaches: [], expected }) });
}

export const HIRING_RULES = {
  name: 'hiring',
  rules: { cosign, drafted, hire, registered, stopHire, surveyed, trend },
  apply: applyToHiring,
  steps: { afterConcluding: [actOnGaps, advanceHires] },
  duties: {
    [TREND]: housekeeping(['trend'], owedInHiring),
    [COSIGN]: housekeeping(['cosign'], owedInHiring),
    [RESEARCH]: housekeeping([]),
    [DRAFT]: housekeeping(['draft'], owedInHiring),
  },
  decisions: { hire: withOptions('approval', (change, { subject, yes }) => hireAnswered(change, subject.id, yes)) },
  delays: { archiving: ({ hiring }, { id }) => hiring.hires.some(({ task }) => task === id) },
} satisfies FeatureRules;
