import type { Change } from '../change.ts';
import { withdrawPrompts } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';
import { isWaitedOn } from '../mail/queries.ts';

/** Marks an agent as not to run. A runner ends its process; its mail waits for a revival. */
export function stopAgent(change: Change, name: string, reason: string): void {
  if (change.agent(name).stopped !== null) return;
  change.emit({ type: 'agent.stopped', agent: name, reason });
  withdrawPrompts(change, name);
  for (const question of change.state.mail.filter(
    (message) => message.to === name && isWaitedOn(change.state, message),
  )) {
    tell(
      change,
      question.from,
      `${name} stopped (${reason}) without answering your question ${question.id}. Do not wait for it.`,
    );
  }
}
