import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { reportsToSupervisor, type Signals, type Task } from '../../protocol/task.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { post } from '../mail/post.ts';
import { paragraphs } from '../prose.ts';
import { openTaskOf } from './queries.ts';

/**
 * Mails a final report's new flag and recommendation to whoever dispatched the task. A flag also goes to each agent at
 * work that it names. If it names none, it goes to the operator's feed, since it may be outside the goal altogether.
 */
export function passOnSignals(change: Change, task: Task, signals: Signals, before: Signals | undefined): void {
  const fresh = (key: keyof Signals, title: string): string =>
    signals[key] && signals[key] !== before?.[key] ? `${title} on ${task.id}: ${signals[key]}` : '';
  const [flag, recommendation] = [fresh('flag', 'Flag'), fresh('recommendation', 'Recommendation')];
  const draft = { from: task.agent, type: 'info' } as const;
  // The supervisor reads no mail, and a boss may never be woken for a fix, so the operator gets those.
  const to = reportsToSupervisor(task) || task.source === 'gate' ? OPERATOR : task.dispatcher;
  const named = flag ? namedIn(change.state, signals.flag ?? '', task).filter(({ name }) => name !== to) : [];
  for (const { name } of named) post(change, { ...draft, to: name, text: flag });
  if (flag && (to === OPERATOR || named.length === 0))
    post(change, { ...draft, to: OPERATOR, text: flag, topic: 'flag', task: task.id });
  if (to === OPERATOR && recommendation) post(change, { ...draft, to, text: recommendation, task: task.id });
  if (to !== OPERATOR && (flag || recommendation) && findAgent(change.state, to))
    post(change, { ...draft, to, text: paragraphs(flag, recommendation), quiet: true });
}

/** The other agents with a running task that a text names, by their name, their role or that task. A path names none. */
function namedIn(state: State, text: string, own: Task): Agent[] {
  const words = new Set(text.toLowerCase().match(/[\w-]+(?:[./][\w-]+)*/g));
  return state.agents.filter((agent) => {
    const task = openTaskOf(state, agent);
    if (task?.state !== 'running' || agent.name === own.agent || agent.stopped !== null) return false;
    return words.has(agent.name) || words.has(task.id) || (agent.role !== own.role && words.has(agent.role));
  });
}
