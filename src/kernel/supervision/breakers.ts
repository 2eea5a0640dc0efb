import { OPERATOR } from '../../protocol/agent.ts';
import { splitAddress } from '../../protocol/mail.ts';
import type { Breaker } from '../../protocol/supervision.ts';
import { headline } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { post, tell } from '../mail/post.ts';
import { endRest } from './rests.ts';
import { vitalsOf } from './vitals.ts';

/** A breaker's first step: the agent may mend its ways by itself. */
export function warn(change: Change, agent: string, breaker: Breaker, text: string): void {
  change.emit({ type: 'breaker.tripped', agent, breaker, told: 'agent' });
  tell(change, agent, text);
}

/** Its second. An agent that loops is spending, so it is paused; one that is stuck is only reported. */
export function escalate(change: Change, agent: string, breaker: Breaker, text: string, detail: string): void {
  change.emit({ type: 'breaker.tripped', agent, breaker, told: 'operator' });
  withdraw(change, (decision) => decision.agent === agent && decision.subject.type === 'breaker');
  const loops = breaker === 'replies' || breaker === 'repeats';
  if (loops) change.emit({ type: 'rest.began', agent, cause: 'breaker', until: null });
  openDecision(change, {
    subject: { type: 'breaker' },
    agent,
    text: `${text}${loops ? ', and is paused' : ''}. Let it continue, tell it what to do, or kill it.`,
    detail,
    options: ['continue'],
  });
}

export function breakerAnswered(change: Change, agent: string, choice: string): void {
  const isSilent = (vitalsOf(change.state, agent)?.silence ?? 0) > 1;
  endRest(change, agent);
  if (choice !== 'continue') post(change, { from: OPERATOR, to: agent, type: 'answer', text: choice });
  // One that waits for its job is woken by the job's end.
  else if (change.agent(agent).activity === 'idle' && !isSilent)
    post(change, { from: OPERATOR, to: agent, type: 'answer', text: 'Carry on.' });
}

/** A decision goes once its agent is neither paused, silent nor stuck any more. */
export function withdrawBreakers(change: Change): void {
  withdraw(change, ({ agent, subject }) => {
    if (subject.type !== 'breaker' || subject.questions || !agent) return false;
    const vitals = vitalsOf(change.state, agent);
    const isStuck = vitals?.deadlock === 2 && change.agent(agent).activity !== 'working';
    return vitals?.rest?.cause !== 'breaker' && (vitals?.silence ?? 0) < 2 && !isStuck;
  });
}

/** Looks at the mail that this command has posted. */
export function breakRallies(change: Change): void {
  const limit = change.context.config.breakers.replies;
  for (const { from, to, text } of change.events.flatMap((each) => (each.type === 'mail.queued' ? each.message : []))) {
    const vitals = vitalsOf(change.state, from);
    const rally = vitals?.rallies.find((each) => each.to === to);
    if (!rally || vitals?.rest) continue;
    // It takes two: the receiver must be doing the same. To another team, only replies to its own mail were counted.
    const theirs = Math.max(0, ...(vitalsOf(change.state, to)?.rallies ?? []).map((each) => each.replies));
    const replies = splitAddress(to) ? rally.replies : Math.min(rally.replies, 1 + theirs);
    const fact = `replied to ${to} ${rally.replies} times, with no new file changed and no task begun or ended`;
    if (replies >= 2 * limit) escalate(change, from, 'replies', `${from} has ${fact}`, `Its last:\n${text}`);
    else if (replies >= limit && !rally.told)
      warn(change, from, 'replies', `You have ${fact}. Stop replying: decide and act, or \`ask\` the operator.`);
  }
}

/** A command has failed `times` times in the same way, with no edit between. */
export function commandRepeated(
  change: Change,
  { agent, command, failure, times }: { agent: string; command: string; failure: string; times: number },
): void {
  const limit = change.context.config.breakers.repeats;
  if (vitalsOf(change.state, agent)?.rest !== null || times % limit !== 0) return;
  const fact = `run \`${headline(command, 100)}\` ${times} times, and it failed in the same way each time`;
  if (times % (2 * limit) === 0) escalate(change, agent, 'repeats', `${agent} has ${fact}`, failure);
  else
    warn(
      change,
      agent,
      'repeats',
      `You have ${fact}. Do not run it again unchanged: find the cause, try \`intuit\`, \`ask\`, or \`give-up\`.`,
    );
}
