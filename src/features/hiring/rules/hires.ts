import {
  absenceOf,
  agentNamed,
  type Change,
  endTask,
  findRole,
  hasOutside,
  hasRoom,
  markCopies,
  openTaskOf,
  paragraphs,
  quoted,
  startReader,
  tell,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import type { Duty, Task } from '../../../protocol/task.ts';
import { CHALLENGER } from '../../debate/records/challenge.ts';
import { CONTRACT_TRIES, COSIGN, DRAFT, type Draft, type Hire, TREND } from '../records.ts';
import { coverOf } from './gaps.ts';

export const RECRUITER = 'recruiter';
export const SENTINEL = 'session-sentinel';

type Opening = Pick<Hire, 'domain' | 'access' | 'asked' | 'grounds'>;

/** The operator's word needs no score and no co-signature. It also takes over a hire that the team began. */
export function hire(change: Change, { domain, access, brief }: Input<'hire'>): string {
  const { state, context } = change;
  const grounds = paragraphs(`The operator asked for a role in ${domain}.`, brief);
  const open = state.hiring.hires.find((each) => each.domain === domain && each.endedAt === null && !each.accepted);
  const isTooLate = open?.draft && (open.phase === 'registration' || access || brief);
  if (open && (open.asked || isTooLate))
    throw new Refusal(
      'hire-open',
      `${open.id} is hiring for ${domain} already. \`hiring ${open.id}\` shows where it stands.`,
    );
  const cover = coverOf(state, context, domain).filter((role) => role.access === (access ?? role.access));
  if (cover.length > 0)
    throw new Refusal(
      'domain-covered',
      `${domain} is covered by ${cover.map((role) => `${role.name} (${role.access})`).join(', ')}. Name a narrower domain, give an --access that it lacks, or retire the role first.`,
    );
  const absent = [RECRUITER, CHALLENGER].find((role) => !findRole(context, role));
  if (absent)
    throw new Refusal(
      'role-unavailable',
      `A hire needs ${absent}, which ${absenceOf(state, absent)}. \`roles new\` starts a role by hand.`,
    );
  if (!open) return openHire(change, { domain, access: access ?? null, asked: true, grounds });
  move(change, open, { asked: true, access: access ?? null, grounds: paragraphs(grounds, open.grounds) });
  // Its task begins again: it has not heard their words, and the budget for unasked work may hold it.
  move(change, open, { phase: open.phase === 'co-signature' ? 'research' : open.phase, task: null });
  if (open.task) endTask(change, open.task, { state: 'cancelled', result: 'The operator asked for the hire.' });
  return open.id;
}

export function openHire(change: Change, opening: Opening): string {
  const id = `hr${change.state.hiring.lastHire + 1}`;
  const phase = opening.asked ? 'research' : 'co-signature';
  const blank = { task: null, cosigned: null, research: '', draft: null, tries: 0, revisions: 0, objections: '' };
  const opened = { id, ...opening, phase, ...blank, accepted: false, note: '', endedAt: null } as const;
  change.emit({ type: 'hire.opened', hire: opened });
  return id;
}

export function cosign(change: Change, { verdict, reason }: Input<'cosign'>): string {
  const hire = hireOfCaller(change.state, change.context.caller);
  const grounds = paragraphs(hire.grounds, `${SENTINEL}, ${verdict}:\n${quoted(reason)}`);
  move(change, hire, { cosigned: verdict === 'co-signed', grounds, note: verdict === 'withheld' ? reason : '' });
  return hire.id;
}

/** The contracts' word on a recruiter's draft. Gives what is wrong with it, if anything. */
export function drafted(change: Change, input: { draft: Draft } | { breaches: string }): string | null {
  const hire = hireOfCaller(change.state, change.context.caller);
  const isCopied = 'draft' in input && input.draft.files.some(({ text }) => hasOutside(markCopies(change.state, text)));
  if ('draft' in input && !isCopied) {
    move(change, hire, { phase: 'challenge', draft: input.draft });
    return null;
  }
  const breaches = 'breaches' in input ? input.breaches : 'It repeats text from outside. Use your own words.';
  const tries = hire.tries + 1;
  move(change, hire, { phase: 'contracts', tries });
  if (tries < CONTRACT_TRIES) return `${breaches} That was try ${tries} of ${CONTRACT_TRIES}.`;
  const result = `The contracts refused its draft ${CONTRACT_TRIES} times. ${breaches}`;
  endTask(change, hire.task ?? '', { state: 'failed', result });
  return result;
}

/** The hire that the caller's duty is for. A task that is revived after its hire has moved on has none. */
export function hireOfCaller(state: State, caller: string): Hire {
  const own = openTaskOf(state, agentNamed(state, caller));
  const hire = state.hiring.hires.find(({ task }) => task === own?.id);
  if (!hire) throw new Refusal('hire-moved-on', 'That hire no longer waits for you. Close your task.');
  return hire;
}

/** The syscall that a duty in hiring has yet to make. Until it has, it cannot close. */
export function owedInHiring({ hiring }: State, { id, duty }: Task): string | null {
  if (duty?.kind === TREND)
    return hiring.scoutings.some(({ task, value }) => task === id && value === null) ? TREND : null;
  const hire = hiring.hires.find(({ task }) => task === id);
  if (hire?.phase === 'co-signature' && hire.cosigned === null) return COSIGN;
  return hire?.phase === 'draft' || hire?.phase === 'contracts' ? DRAFT : null;
}

export function move(change: Change, { id }: Hire, fields: Partial<Hire>): void {
  change.emit({ type: 'hire.moved', id, fields });
}

/** Ends a hire that has come to nothing. */
export function abandon(change: Change, hire: Hire, note: string): void {
  move(change, hire, { task: null, note, endedAt: change.context.at });
  const wayOn = `\`hiring ${hire.id}\` shows it, and \`hire ${hire.domain}\` starts another.`;
  tell(change, OPERATOR, `The hire for ${hire.domain} has ended in its ${hire.phase}. ${note}\n\n${wayOn}`);
}

/** Whatever its role's access, an agent in hiring only reads: a role reaches the project by registration alone. */
export function startInHiring(change: Change, name: string, text: string, duty: Duty): string {
  return startReader(change, name, { text, duty, priority: duty.asked ? 0 : -1 });
}

export function whyWait(state: State): string | null {
  if (state.down) return 'the team is down';
  return hasRoom(state) ? null : 'the team is full';
}
