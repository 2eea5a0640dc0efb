import { OPERATOR } from '../../protocol/agent.ts';
import type { Decision } from '../../protocol/decision.ts';
import type { OpenMessage } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { news } from '../mail/notices.ts';
import { post, tell } from '../mail/post.ts';
import { isWaitedOn } from '../mail/queries.ts';
import { bounceQuestion, questionList } from '../mail/questions.ts';

/** The second step for an agent that was sent back to answer and would not. It idles, at no cost, with its task open. */
export function holdClosing(change: Change, agent: string, questions: OpenMessage[], lastMessage: string): void {
  reportUnanswered(change, agent, questions, {
    text: `${agent} cannot close ${change.agent(agent).task}: it has not answered ${questionList(questions)}. Waive the answer, let it try again, or tell it what to do.`,
    detail: `Its last message:\n${lastMessage}`,
  });
}

/** `agent` is held up by these questions, whether it owes their answers or waits for them. */
export function reportUnanswered(
  change: Change,
  agent: string,
  questions: OpenMessage[],
  { text, detail }: Pick<Decision, 'text' | 'detail'>,
): void {
  const ids = questions.map(({ id }) => id);
  openDecision(change, {
    subject: { type: 'breaker', questions: ids },
    agent,
    text,
    detail: `\`mail --thread ${ids[0]}\` shows the question. ${detail}`,
    options: ['waive', 'continue'],
  });
}

export function unansweredDecided(change: Change, agent: string, ids: string[], choice: string): void {
  const questions = stillOpen(change.state, ids);
  const owed = questions.filter(({ to }) => to === agent);
  if (choice === 'waive') {
    for (const question of questions) bounceQuestion(change, question, 'The operator waived its answer.');
    if (owed.length > 0) release(change, agent, ids);
  } else if (choice !== 'continue') post(change, { from: OPERATOR, to: agent, type: 'answer', text: choice });
  else if (owed.length > 0)
    post(change, { from: OPERATOR, to: agent, type: 'answer', text: `Answer ${questionList(owed)} with \`send\`.` });
}

/** A decision goes when its agent is at work again, or nobody waits for the answers any more. */
export function withdrawUnanswered(change: Change): void {
  for (const { id, agent, subject } of change.state.decisions) {
    if (!agent || subject.type !== 'breaker' || !subject.questions) continue;
    const isWorking = change.agent(agent).activity === 'working';
    if (!isWorking && stillOpen(change.state, subject.questions).length > 0) continue;
    withdraw(change, (decision) => decision.id === id);
    // Its asker has gone, and nothing else would wake it to close.
    if (!isWorking && news(change.state, agent).length === 0) release(change, agent, subject.questions);
  }
}

function release(change: Change, agent: string, ids: string[]): void {
  tell(change, agent, `You need no longer answer ${ids.join(', ')}. If your task is finished, close it.`);
}

function stillOpen(state: State, ids: string[]): OpenMessage[] {
  return state.mail.filter((message) => ids.includes(message.id) && isWaitedOn(state, message));
}
