import { EXTERNAL, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Message } from '../../protocol/mail.ts';
import type { Change } from '../change.ts';
import { steer } from '../goals/course.ts';
import { markCopies } from '../outside/recognise.ts';
import { withSendersCaveats } from '../tasks/caveats.ts';
import { unread } from './queries.ts';

export type Draft = Pick<Message, 'from' | 'to' | 'type' | 'text'> &
  Partial<Pick<Message, 'replyTo' | 'claimed' | 'topic' | 'ownWords'>>;

/** Queues a message, and gives its id. */
export function post(change: Change, draft: Draft): string {
  const id = `m${change.state.counters.message + 1}`;
  // What the operator writes is their own, even where it repeats what someone else wrote.
  const said = [OPERATOR, EXTERNAL].includes(draft.from) ? draft.text : markCopies(change.state, draft.text);
  const text = draft.type === 'task' ? said : withSendersCaveats(change.state, draft.from, said);
  change.emit({
    type: 'mail.queued',
    message: { id, at: change.context.at, claimed: null, replyTo: null, ...draft, text },
  });
  // Whatever the operator says to a dispatcher after a kill, it has now heard from them.
  const bereft = draft.from === OPERATOR && change.state.tasks.findLast(({ course }) => course?.bereaved === draft.to);
  if (bereft) steer(change, bereft.id, { bereaved: null });
  return id;
}

/** Mail from the supervisor. */
export function tell(change: Change, to: string, text: string, topic?: Message['topic']): void {
  post(change, { from: SUPERVISOR, to, type: 'status', text, ...(topic && { topic }) });
}

export function note(change: Change, input: { to: string; text: string }): void {
  tell(change, input.to, input.text);
}

/** Mail from the supervisor, unless the same still waits to be read. */
export function noteOnce(change: Change, { to, text }: { to: string; text: string }): void {
  if (!unread(change.state, to).some((message) => message.text === text)) tell(change, to, text);
}
