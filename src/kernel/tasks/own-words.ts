import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { unread } from '../mail/queries.ts';
import { withoutOutside } from '../outside/frame.ts';
import { findTask, openTaskOf } from './queries.ts';

// Auto mode takes consent and limits from user messages alone. So these must hold all that the operator wrote, and
// nothing that an agent, an issue or a linked team did.

type OwnWords = { id: string; text: string; isOrder?: boolean };

/** What the operator wrote that the agent has yet to be handed. With `all`, also for a task that it already has. */
export function ownWords(state: State, agent: Agent, all: boolean): OwnWords[] {
  const task = openTaskOf(state, agent);
  const isDue = task?.state === 'running' && (all || !task.briefed);
  const mail = unread(state, agent.name)
    .filter(({ from, text }) => from === OPERATOR && text !== task?.text)
    .map(({ id, text, ownWords = text }) => ({ id, text: withoutOutside(ownWords) }));
  return [...(isDue ? goalWords(state, agent) : []), ...mail];
}

/** The text and the amendments of the goal that the agent works for. */
function goalWords(state: State, agent: Agent): OwnWords[] {
  const task = openTaskOf(state, agent);
  const goal = task && findTask(state, task.goal);
  if (!task || !goal) return [];
  const amendments = goal.amendments.map((text, index) => ({
    id: `${task.id}.${index}`,
    text: `I have since amended the goal: ${withoutOutside(text)}`,
  }));
  // A duty's text is the supervisor's, even where the operator asked for it.
  if (goal.dispatcher !== OPERATOR || goal.duty) return amendments;
  const text = withoutOutside(goal.text);
  const own =
    task === goal
      ? { id: task.id, text, isOrder: true }
      : {
          id: task.id,
          text: `Do only that task. It is part of this goal of mine, whose limits hold for you too:\n${text}`,
        };
  const criteria = { id: `${task.id}.met`, text: ['The goal is met when:', ...goal.criteria].join('\n') };
  return [own, ...(goal.criteria.length > 0 ? [criteria] : []), ...amendments];
}
