import {
  agentNamed,
  type Change,
  endTask,
  findRole,
  hasOutside,
  hasRoom,
  markCopies,
  openDecision,
  openTaskOf,
  paragraphs,
  quoted,
  startReader,
  tell,
  whyUnavailable,
  withdraw,
} from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Input } from '../../../protocol/commands.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { State } from '../../../protocol/state.ts';
import type { Duty, Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { CHALLENGER } from '../../debate/records.ts';
import { enrol } from '../../trust/rules/candidates.ts';
import { CONTRACT_TRIES, COSIGN, DRAFT, type Hire, type RoleDraft, TREND } from '../records.ts';
import { rolesCovering } from './gaps.ts';
import { filesText } from './texts.ts';

export const RECRUITER = 'recruiter';
export const SENTINEL = 'session-sentinel';

type HireOrder = Pick<Hire, 'domain' | 'access' | 'asked' | 'grounds'>;

/** Starts creating a role at the operator's request, or takes over a hire that the supervisor began by itself. */
export function hire(change: Change, { domain, access, brief }: Input<'hire'>): string {
  const { state, context } = change;
  const grounds = paragraphs(`The operator asked for a role in ${domain}.`, brief);
  const open = state.hiring.hires.find((each) => each.domain === domain && each.endedAt === null && !each.accepted);
  const isTooLate = open?.draft && (open.phase === 'registration' || access || brief);
  if (open && (open.asked || isTooLate))
    throw new Refusal(
      'hire-open',
      `${open.id} is hiring for ${domain} already. \`hiring ${open.id}\` shows the progress.`,
    );
  const cover = rolesCovering(state, context, domain).filter((role) => role.access === (access ?? role.access));
  if (cover.length > 0)
    throw new Refusal(
      'domain-covered',
      `${domain} is covered by ${cover.map((role) => `${role.name} (${role.access})`).join(', ')}. Name a narrower domain, give a different --access, or retire the existing role first.`,
    );
  const absent = [RECRUITER, CHALLENGER].find((role) => !findRole(context, role));
  if (absent)
    throw new Refusal(
      'role-unavailable',
      `Hiring needs the role ${absent}, which ${whyUnavailable(state, absent)}. To write a role yourself, run \`roles new\`.`,
    );
  if (!open) return openHire(change, { domain, access: access ?? null, asked: true, grounds });
  move(change, open, { asked: true, access: access ?? null, grounds: paragraphs(grounds, open.grounds) });
  // Restart the task, because its agent lacks the operator's instructions and is limited by `budget.unaskedUsd`.
  move(change, open, { phase: open.phase === 'co-signature' ? 'research' : open.phase, task: null });
  if (open.task) endTask(change, open.task, { state: 'cancelled', result: 'The operator took over this hire.' });
  return open.id;
}

export function openHire(change: Change, opening: HireOrder): string {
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

/** Records whether a drafted role passed validation. Returns the draft's problems, or null. */
export function drafted(change: Change, input: { draft: RoleDraft } | { breaches: string }): string | null {
  const hire = hireOfCaller(change.state, change.context.caller);
  const isCopied = 'draft' in input && input.draft.files.some(({ text }) => hasOutside(markCopies(change.state, text)));
  if ('draft' in input && !isCopied) {
    move(change, hire, { phase: 'challenge', draft: input.draft });
    return null;
  }
  const breaches =
    'breaches' in input ? input.breaches : 'The draft copies text from outside the project. Use your own words.';
  const tries = hire.tries + 1;
  move(change, hire, { phase: 'contracts', tries });
  if (tries < CONTRACT_TRIES) return `${breaches} That was try ${tries} of ${CONTRACT_TRIES}.`;
  const result = `The draft failed the contracts ${CONTRACT_TRIES} times. ${breaches}`;
  endTask(change, hire.task ?? '', { state: 'failed', result });
  return result;
}

/** The hire (the creation of a role) that the caller works on. Throws if the hire no longer needs the caller's task. */
export function hireOfCaller(state: State, caller: string): Hire {
  const own = openTaskOf(state, agentNamed(state, caller));
  const hire = state.hiring.hires.find(({ task }) => task === own?.id);
  if (!hire)
    throw new Refusal('hire-moved-on', 'Your work on creating this role is no longer needed. Close your task.');
  return hire;
}

/** The tool that an agent must still call before it may close its hiring task, or null. */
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

export function abandon(change: Change, hire: Hire, note: string): void {
  move(change, hire, { task: null, note, endedAt: change.context.at });
  const remedy = `\`hiring ${hire.id}\` shows it, and \`hire ${hire.domain}\` starts another.`;
  tell(change, OPERATOR, `The hire for ${hire.domain} ended in the ${hire.phase} phase. ${note}\n\n${remedy}`);
}

/** Starts a hiring agent read-only, so that it cannot add a role without approval. */
export function startInHiring(change: Change, name: string, text: string, duty: Duty): string {
  return startReader(change, name, { text, duty, priority: duty.asked ? 0 : -1 });
}

export function whyWait(state: State): string | null {
  if (state.down) return 'the team is down';
  return hasRoom(state) ? null : 'the team is full';
}

export function offer(change: Change, hire: Hire, remark: string): void {
  const { id, domain, draft, grounds, objections } = hire;
  if (!draft) return;
  move(change, hire, { phase: 'registration', accepted: false });
  openDecision(change, {
    subject: { type: 'hire', id },
    agent: null,
    text: `Hire ${draft.role} for ${domain}? ${remark} "yes" writes the files below and gives the role a test task.`,
    detail: paragraphs(
      filesText(draft),
      `## Its trial\n${draft.trial}`,
      `## Why\n${grounds}`,
      `## Its challenge\n${objections}`,
    ),
  });
}

/**
 * Applies the operator's answer. On yes, the role becomes a candidate before its files exist.
 * `hiringRunner` then writes the files, retrying after a crash, and calls `registered`.
 */
export function hireAnswered(change: Change, id: string, yes: boolean): void {
  const hire = change.state.hiring.hires.find((each) => each.id === id);
  if (!hire?.draft) return;
  if (!yes) {
    move(change, hire, { note: 'You declined it.', endedAt: change.context.at });
    return;
  }
  move(change, hire, { accepted: true, asked: true, note: '' });
  enrol(change, { role: hire.draft.role, reason: `The operator accepted ${id}.` });
}

export function stopHire(change: Change, input: { id: string }): string {
  const hire = change.state.hiring.hires.findLast(
    ({ id, domain, endedAt }) => endedAt === null && [id, domain].includes(input.id),
  );
  if (!hire)
    throw new Refusal('hire-not-found', `No hire "${headline(input.id, 40)}" is open. \`hiring\` lists all hires.`);
  const { id, task, accepted, draft } = hire;
  if (accepted)
    throw new Refusal(
      'hire-registered',
      `You have already accepted the hire ${id}. \`trust stage ${draft?.role} retired\` retires its role.`,
    );
  move(change, hire, { task: null, note: 'You stopped it.', endedAt: change.context.at });
  withdraw(change, ({ subject }) => subject.type === 'hire' && subject.id === id);
  if (task) endTask(change, task, { state: 'cancelled', result: `${id} was stopped.` });
  return id;
}

export function toRegister({ hiring }: State): Hire[] {
  return hiring.hires.filter(({ phase, accepted }) => phase === 'registration' && accepted);
}

/** Records that a new role's files were written. If writing failed (`fault`), asks the operator again instead. */
export function registered(change: Change, { id, fault }: { id: string; fault: string | null }): void {
  const hire = toRegister(change.state).find((each) => each.id === id);
  if (!hire?.draft) return;
  if (fault === null) {
    move(change, hire, { phase: 'verification' });
    return;
  }
  change.emit({ type: 'role.struck', role: hire.draft.role });
  offer(change, hire, `Writing the role's files failed, and none was kept. ${fault}`);
}
