import { type Agent, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Task, TaskOrder } from '../../protocol/task.ts';
import { FIRST_ATTEMPT, NO_OUTCOME, NOT_STARTED } from '../../protocol/task.ts';
import { type Recruit, recruit } from '../agents/create.ts';
import { restart } from '../agents/restart.ts';
import { wake } from '../agents/stop.ts';
import type { Change } from '../change.ts';
import { withdraw } from '../decisions/open.ts';

export type Order = Pick<TaskOrder, 'text'> & Partial<TaskOrder>;

/** Gives the task's id. What is not in the order comes from its parent, or is empty. */
export function createTask(change: Change, agent: Agent, parent: Task | null, order: Order): string {
  const id = `t${change.state.counters.task + 1}`;
  // Its worktree moves on, so its failed goal can no longer be handed in again.
  withdraw(change, ({ subject, task }) => subject.type === 'waiver' && task === agent.task);
  const site = agent.member ? agent.member.folder : parent?.site;
  const given = Object.fromEntries(Object.entries(order).filter(([, value]) => value !== undefined));
  const environment = order.environment ?? environmentOf(change, agent, parent, order);
  // A process keeps the environment that it started in, so this one must not be given the task.
  if (agent.process && environment && environment !== agent.environment)
    restart(change, agent, { fresh: false, now: true, notes: [] });
  change.emit({
    type: 'task.created',
    record: {
      id,
      parent: parent?.id ?? null,
      goal: parent?.goal ?? id,
      depth: (parent?.depth ?? 0) + 1,
      text: order.text,
      criteria: [],
      context: [],
      files: [],
      output: null,
      priority: parent?.priority ?? 0,
      dependsOn: [],
      skills: [],
      check: null,
      origin: parent?.origin ?? null,
      course: null,
      review: null,
      duty: null,
      source: 'dispatch',
      replaces: false,
      dispatcher: parent?.agent ?? OPERATOR,
      ...given,
      ...(environment && { environment }),
      ...(site && { site, origin: null }),
      role: agent.role,
      access: agent.access,
      agent: agent.name,
      createdAt: change.context.at,
      ...NOT_STARTED,
      ...FIRST_ATTEMPT,
      ...NO_OUTCOME,
    },
  });
  return id;
}

/** Words that are typed in a pane come with no environment, and a goal of ours has no dispatcher's. */
function environmentOf({ context }: Change, agent: Agent, parent: Task | null, order: Order): string | undefined {
  if (parent) return parent.environment;
  const isAsked = (order.dispatcher ?? OPERATOR) === OPERATOR;
  return (isAsked ? context.environments?.caller : undefined) ?? agent.environment;
}

/**
 * A task that the supervisor lays out beneath a goal, for a new agent in a role or for one that has finished. It counts
 * toward no cap and no depth. A review or a duty answers to the supervisor, and any other to the goal's agent.
 */
export function commission(change: Change, goal: Task, who: Recruit | Agent, order: Order): string {
  if ('key' in who && who.stopped !== null) wake(change, who);
  const agent = 'key' in who ? change.agent(who.name) : recruit(change, who, goal.agent);
  return createTask(change, agent, goal, {
    dispatcher: order.review || order.duty ? SUPERVISOR : goal.agent,
    ...order,
  });
}
