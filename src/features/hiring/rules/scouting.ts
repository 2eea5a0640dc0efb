import {
  absenceOf,
  type Change,
  type Context,
  dutyOf,
  findRole,
  findTask,
  whyNoUnasked,
} from '../../../kernel/index.ts';
import type { Input } from '../../../protocol/commands.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen } from '../../../protocol/task.ts';
import { type Gap, HIRE_SCORE, TREND, WEIGHTS } from '../records.ts';
import { coverOf, rounded, STANDS_DAYS, scoutingOf, stillStands, surveyed } from './gaps.ts';
import { openHire, RECRUITER, SENTINEL, startInHiring, whyWait } from './hires.ts';
import { gapGrounds, trendText } from './texts.ts';

const SCOUT = 'talent-scout';

type Move = { move: 'scout' | 'hire' } | { move: null; why: string };

/** Sends a scout where its view could decide, and opens a hire where the score is reached. */
export function pursueGaps(change: Change): void {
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

/** What a gap calls for now, or why nothing. */
export function nextMove(state: State, context: Context, { domain, score }: Gap): Move {
  const stay = (why: string): Move => ({ move: null, why });
  const last = state.hiring.hires.findLast((hire) => hire.domain === domain);
  if (last?.endedAt === null) return stay(`${last.id} is under way`);
  const scouting = scoutingOf(state, domain);
  const scout = findTask(state, scouting?.task ?? null);
  if (scout && isOpen(scout)) return stay(`${scout.id} scouts it`);
  if (rounded(score + (scouting ? 0 : WEIGHTS.trend)) < HIRE_SCORE) return stay('');
  if (last && stillStands(state, last.endedAt)) return stay(`it rests for ${STANDS_DAYS} days after ${last.id}`);
  if (coverOf(state, context, domain).length > 0) return stay('a role covers it');
  const move = score >= HIRE_SCORE ? 'hire' : 'scout';
  // A scout is wasted if nobody could act on its view.
  const absent = [...(move === 'scout' ? [SCOUT] : []), SENTINEL, RECRUITER].find((role) => !findRole(context, role));
  const why = absent ? `${absent} ${absenceOf(state, absent)}` : (whyNoUnasked(state, context) ?? whyWait(state));
  return why ? stay(why) : { move };
}

/** The scout's view. Gives the domain. */
export function trend(change: Change, { value, reason }: Input<'trend'>): string {
  const { id: task, duty } = dutyOf(change, TREND);
  const domain = duty.ref ?? '';
  change.emit({ type: 'gap.scouted', scouting: { domain, task, at: change.context.at, value, reason } });
  const shares = change.state.hiring.gaps.map(({ domain, signals }) => [domain, signals.share]);
  surveyed(change, { shares: Object.fromEntries(shares) });
  return domain;
}
