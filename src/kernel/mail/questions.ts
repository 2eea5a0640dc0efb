import { MAX_RETURNS } from '../../protocol/limits.ts';
import type { Message, OpenMessage } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import { agentNamed } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { awaited } from '../tasks/waits.ts';
import { awaitedQuestions, post, tell } from './post.ts';

/** Marks a message as answered, but only if its recipient has read it and is replying to its sender. */
export function markAnswered(change: Change, id: string, from: string, to: string): void {
  const original = change.state.mail.find((message) => message.id === id);
  if (original?.to !== from || original.from !== to || original.state === 'queued') return;
  // A reply proves that the message arrived.
  if (original.state === 'handed') change.emit({ type: 'mail.delivered', id });
  change.emit({ type: 'mail.answered', id });
}

export function bounceQuestion(change: Change, { id, from }: Message, reason: string): void {
  change.emit({ type: 'mail.bounced', id, reason });
  tell(change, from, `Your question ${id} bounced: ${reason} Do not wait for it.`);
}

/** The state of an agent's task when a turn ends. `closing` means that the agent has reported the task finished. */
export type ClosingState = 'no task' | 'open' | 'closing';

export function owedBy(state: State, name: string): OpenMessage[] {
  // Require no answers while the agent waits for the operator: it may have passed a question on.
  if (awaited(state, agentNamed(state, name)).operator) return [];
  return awaitedQuestions(state, name);
}

/**
 * Returns a reminder if an agent ends its turn with a question unanswered. After one reminder, the
 * agent's last message is sent as the answer, unless that message is its final report. An agent
 * with a task must also answer the questions that it has not read.
 */
export function remindOfQuestions(
  change: Change,
  name: string,
  lastMessage: string,
  closing: ClosingState,
): string | null {
  for (const question of owedBy(change.state, name)) {
    const { id, from, state, reminders } = question;
    // Bounce an unread question: the agent has ignored every notice of it, and will get no more.
    if (state === 'queued' && closing === 'no task')
      bounceQuestion(change, question, `${name} was notified of the question, but did not read it.`);
    if (state === 'queued' || reminders === 0 || closing === 'closing') continue;
    const text = `(It sent no answer. Its last message follows.)\n\n${lastMessage}`;
    post(change, { from: name, to: from, type: 'answer', replyTo: id, text });
    markAnswered(change, id, name, from);
  }
  const due = owedBy(change.state, name).filter(({ reminders }) => reminders < MAX_RETURNS);
  if (due.length === 0) return null;
  for (const { id } of due) change.emit({ type: 'mail.reminded', id });
  const read = due.some(({ state }) => state === 'queued') ? ' Read it with `inbox`.' : '';
  const held = closing === 'no task' ? '' : ' Your task cannot finish until you have answered.';
  return `[NEXUS] You have not answered ${questionList(due)}.${read} Nobody else sees your terminal: answer with \`send\` and \`replyTo\`, even if only to say that you do not know yet.${held}`;
}

export function questionList(questions: Message[]): string {
  return questions.map(({ id, from }) => `${id} from ${from}`).join(', ');
}
