import { OPERATOR } from '../../protocol/agent.ts';
import { headline } from '../../protocol/text.ts';
import type { Change } from '../change.ts';
import { post, tell } from '../mail/post.ts';
import { findAgent } from './names.ts';

/**
 * The operator has answered about a call that auto mode refused. With no `choice` the question lapsed, and a note is left.
 * The call is the agent's own text, so it is never quoted in the operator's name.
 */
export function refusalSettled(change: Change, input: { agent: string; call: string; choice: string | null }): void {
  const { agent, choice } = input;
  const call = headline(input.call, 300);
  if (choice === null)
    tell(change, OPERATOR, `Auto mode refused ${agent} a call, and the question about it has lapsed: ${call}`);
  if (choice === null || choice === 'no' || findAgent(change.state, agent)?.stopped !== null) return;
  if (['yes', 'goal', 'project'].includes(choice))
    tell(
      change,
      agent,
      `The operator allows this call, which auto mode refused. If you still need it, make it again unchanged: ${call}`,
    );
  else
    post(change, { from: OPERATOR, to: agent, type: 'answer', text: `On the call that auto mode refused: ${choice}` });
}
