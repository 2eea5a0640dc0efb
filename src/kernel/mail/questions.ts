import { MAX_RETURNS } from '../../protocol/limits.ts';
import type { Message, OpenMessage } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import { agentNamed } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { awaited } from '../tasks/waits.ts';
import { post, tell } from './post.ts';
import { isWaitedOn } from './queries.ts';

/** Only whoever was handed a message can answer it, and only to its sender. */
export function markAnswered(change: Change, id: string, from: string, to: string): void {
  const original = change.state.mail.find((message) => message.id === id);
  if (original?.to !== from || original.from !== to || original.state === 'queued') return;
  // The reply is proof enough that it arrived.
  if (original.state === 'handed') change.emit({ type: 'mail.delivered', id });
  change.emit({ type: 'mail.answered', id });
}

export function bounceQuestion(change: Change, { id, from }: Message, reason: string): void {
  change.emit({ type: 'mail.bounced', id, reason });
  tell(change, from, `Your question ${id} bounced: ${reason} Do not wait for it.`);
}

/** Where an agent that ends its turn stands with its task. */
export type Footing = 'no task' | 'open' | 'closing';

/** The questions that an agent must answer before it stops. */
export function owedBy(state: State, name: string): OpenMessage[] {
  // It may have passed the question up to the operator, and cannot close until they answer.
  if (awaited(state, agentNamed(state, name)).operator) return [];
  return state.mail.filter((message) => message.to === name && isWaitedOn(state, message));
}

/**
 * An asker sleeps until the answer comes. So an agent that would stop with a question unanswered is sent back, and what
 * it says then goes as the answer. A closing answers nothing, and an agent with a task cannot shed a question by not
 * reading it: those stay owed. Gives the text that sends it back.
 */
export function chaseQuestions(change: Change, name: string, lastMessage: string, footing: Footing): string | null {
  for (const question of owedBy(change.state, name)) {
    const { id, from, state, reminders } = question;
    // By now it has ignored every notice of one that is unread, and will get no more.
    if (state === 'queued' && footing === 'no task')
      bounceQuestion(change, question, `${name} was told of it, and did not read it.`);
    if (state === 'queued' || reminders === 0 || footing === 'closing') continue;
    const text = `(It sent no answer. Its last message follows.)\n\n${lastMessage}`;
    post(change, { from: name, to: from, type: 'answer', replyTo: id, text });
    markAnswered(change, id, name, from);
  }
  const due = owedBy(change.state, name).filter(({ reminders }) => reminders < MAX_RETURNS);
  if (due.length === 0) return null;
  for (const { id } of due) change.emit({ type: 'mail.reminded', id });
  const read = due.some(({ state }) => state === 'queued') ? ' Read it with `inbox`.' : '';
  const held = footing === 'no task' ? '' : ' Your task cannot close until you have.';
  return `[NEXUS] You have not answered ${questionList(due)}.${read} Nobody else sees your terminal: answer with \`send\` and \`replyTo\`, even if only to say that you do not know yet.${held}`;
}

export function questionList(questions: Message[]): string {
  return questions.map(({ id, from }) => `${id} from ${from}`).join(', ');
}
