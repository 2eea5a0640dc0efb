import { absenceOf, type Change, type Context, findRole, paragraphs, whyNoUnasked } from '../../../kernel/index.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { CHALLENGER } from '../../debate/records/challenge.ts';
import { attackText } from '../../debate/rules/attack-text.ts';
import { challengeObstacle, challengeOf, startChallenge } from '../../debate/rules/challenges.ts';
import { COSIGN, DRAFT, type Draft, type Hire, MAX_REVISIONS, RESEARCH } from '../records.ts';
import { abandon, move, RECRUITER, SENTINEL, startInHiring, whyWait } from './hires.ts';
import { followCareer } from './probation.ts';
import { offer } from './registration.ts';
import { challengeBackground, cosignText, draftText, filesText, researchText } from './texts.ts';

/** Takes each hire one step on, if it can go. */
export function advanceHires(change: Change): void {
  for (const hire of change.state.hiring.hires) {
    if (hire.endedAt !== null || hire.phase === 'registration') continue;
    if (hire.accepted && hire.draft) followCareer(change, hire, hire.draft);
    else if (hire.task === null) begin(change, hire);
    else if (!isOpen(change.task(hire.task))) hear(change, hire, change.task(hire.task));
  }
}

/** Why a hire's next task cannot start yet. */
export function whyHeld(state: State, context: Context, { asked }: Hire): string | null {
  return whyWait(state) ?? (asked ? null : whyNoUnasked(state, context));
}

function begin(change: Change, hire: Hire): void {
  const { state, context } = change;
  if (whyHeld(state, context, hire)) return;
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
  if (!findRole(context, role)) abandon(change, hire, `${role} ${absenceOf(state, role)}.`);
  else move(change, hire, { task: startInHiring(change, role, text, { kind, ref: hire.id, asked: hire.asked }) });
}

function challengeDraft(change: Change, hire: Hire, draft: Draft): void {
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
  else abandon(change, hire, `Nobody can challenge it, as ${challengeObstacle(change.state, change.context)}.`);
}

/** A task that fails or is cancelled ends its hire. */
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
