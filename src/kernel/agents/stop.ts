import type { Agent } from '../../protocol/agent.ts';
import { OPERATOR } from '../../protocol/agent.ts';
import type { Change } from '../change.ts';
import { withdraw, withdrawPrompts } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';
import { isWaitedOn, unread } from '../mail/queries.ts';
import { requireRoom } from './create.ts';

/** Marks an agent as not to run. A runner ends its process; its mail waits for a revival. */
export function stopAgent(change: Change, name: string, reason: string, byOperator = false): void {
  if (change.agent(name).stopped !== null) return;
  change.emit({ type: 'agent.stopped', agent: name, reason, ...(byOperator && { byOperator }) });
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
  const words = unread(change.state, name).filter(({ from, type }) => from === OPERATOR && type !== 'question');
  if (words.length > 0 && change.context.caller !== OPERATOR) {
    const ids = words.map(({ id }) => id).join(', ');
    tell(change, OPERATOR, `${name} stopped (${reason}) before it read ${ids} from you. It will if you revive it.`);
  }
}

/** Lets a stopped agent run again. */
export function wake(change: Change, agent: Agent): void {
  requireRoom(change.state);
  withdraw(change, (decision) => decision.agent === agent.name && decision.subject.type === 'exit');
  change.emit({ type: 'agent.revived', agent: agent.name });
}
