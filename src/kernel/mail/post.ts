import { EXTERNAL, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import { type Message, type OpenMessage, splitAddress } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { updateGoalSettings } from '../goals/settings.ts';
import { derived } from '../lists.ts';
import { hasOutside, markCopies } from '../outside/frame.ts';
import { withSendersCaveats } from '../prose.ts';
import { findTeam } from '../teams.ts';

export type MailDraft = Pick<Message, 'from' | 'to' | 'type' | 'text'> &
  Partial<Pick<Message, 'replyTo' | 'claimed' | 'topic' | 'task' | 'quiet' | 'ownWords'>>;

export function post(change: Change, draft: MailDraft): string {
  const id = `m${change.state.counters.message + 1}`;
  // Mark passages copied from untrusted outside text, except in the operator's own messages.
  const said = [OPERATOR, EXTERNAL].includes(draft.from) ? draft.text : markCopies(change.state, draft.text);
  const text = draft.type === 'task' ? said : withSendersCaveats(change.state, draft.from, said);
  change.emit({
    type: 'mail.queued',
    message: { id, at: change.context.at, claimed: null, replyTo: null, ...draft, text },
  });
  // After the operator kills a worker, a replacement needs approval. Any mail from the operator to
  // that worker's dispatcher ends this requirement.
  const heldGoal =
    draft.from === OPERATOR && change.state.tasks.findLast(({ course }) => course?.bereaved === draft.to);
  if (heldGoal) updateGoalSettings(change, heldGoal.id, { bereaved: null });
  return id;
}

export function tell(change: Change, to: string, text: string, topic?: Message['topic']): void {
  post(change, { from: SUPERVISOR, to, type: 'status', text, ...(topic && { topic }) });
}

/** Tells an agent something that can wait for its next turn. */
export function tellLater(change: Change, to: string, text: string): void {
  post(change, { from: SUPERVISOR, to, type: 'status', text, quiet: true });
}

export function postAnswer(change: Change, to: string, text: string): void {
  post(change, { from: OPERATOR, to, type: 'answer', text });
}

export function note(change: Change, input: Pick<Message, 'to' | 'text' | 'topic'>): void {
  tell(change, input.to, input.text, input.topic);
}

export function noteOnce(change: Change, { to, text }: { to: string; text: string }): void {
  const texts = [text, markCopies(change.state, text)];
  if (!unread(change.state, to).some((message) => texts.includes(message.text))) tell(change, to, text);
}

/** Claude Code replaces hook text over 10,000 characters with a file path. This limit leaves room for the supervisor's lines. */
export const HOOK_TEXT_LIMIT = 7_500;

/** Sorts the open mail in one pass. Every command looks through it many times, and it can hold thousands. */
export const sortedMail = derived((mail: OpenMessage[]) => {
  const queued = new Map<string, OpenMessage[]>();
  const [handed, questions]: [OpenMessage[], OpenMessage[]] = [[], []];
  for (const message of mail) {
    if (message.state === 'queued' && !queued.get(message.to)?.push(message)) queued.set(message.to, [message]);
    if (message.state === 'handed') handed.push(message);
    if (message.type === 'question') questions.push(message);
  }
  return { queued, handed, questions };
});

export function unread(state: State, name: string): OpenMessage[] {
  return sortedMail(state.mail).queued.get(name) ?? [];
}

/** Whether a hook delivers the message. The model takes hook text as the user's own words. */
export function goesByHook(message: OpenMessage): boolean {
  return message.from === OPERATOR && message.text.length <= HOOK_TEXT_LIMIT && !hasOutside(message.text);
}

export function isWaitedOn(state: State, message: OpenMessage): boolean {
  const { type, from } = message;
  if (type !== 'question') return false;
  const team = splitAddress(from)?.team;
  return team ? findTeam(state, team) !== undefined : from === OPERATOR || findAgent(state, from)?.stopped === null;
}

export function hasNewOperatorMail(state: State, name: string): boolean {
  return unread(state, name).some(({ from, notices }) => from === OPERATOR && notices === 0);
}

export function awaitedQuestions(state: State, to: string): OpenMessage[] {
  return state.mail.filter((message) => message.to === to && isWaitedOn(state, message));
}
