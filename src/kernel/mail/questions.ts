import type { Message } from '../../protocol/mail.ts';
import { awaited } from '../agents/status.ts';
import type { Change } from '../change.ts';
import { post, tell } from './post.ts';
import { isWaitedOn, unread } from './queries.ts';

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

/**
 * An asker sleeps until the answer comes. So an agent that would stop with a question unanswered is sent back once, and
 * after that its last message goes as the answer. Gives the text that sends it back.
 */
export function chaseQuestions(change: Change, name: string, lastMessage: string): string | null {
  // It may have passed the question up to the operator.
  if (awaited(change.state, change.agent(name)).operator) return null;
  // By now it has ignored every notice of these, and will get no more.
  for (const question of unread(change.state, name).filter((message) => isWaitedOn(change.state, message)))
    bounceQuestion(change, question, `${name} was told of it, and did not read it.`);
  const owed = change.state.mail.filter(
    (message) => message.to === name && message.state !== 'queued' && isWaitedOn(change.state, message),
  );
  for (const { id, from } of owed.filter(({ reminded }) => reminded)) {
    post(change, {
      from: name,
      to: from,
      type: 'answer',
      replyTo: id,
      text: `(It sent no answer. Its last message follows.)\n\n${lastMessage}`,
    });
    markAnswered(change, id, name, from);
  }
  const fresh = owed.filter(({ reminded }) => !reminded);
  if (fresh.length === 0) return null;
  for (const { id } of fresh) change.emit({ type: 'mail.reminded', id });
  const list = fresh.map(({ id, from }) => `${id} from ${from}`).join(', ');
  return `[NEXUS] You have not answered ${list}. Nobody else sees your terminal: answer with \`send\` and \`replyTo\`, even if only to say that you do not know yet.`;
}
