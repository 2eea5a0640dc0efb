import { type Agent, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import { FIRST_ATTEMPT, NO_OUTCOME, NOT_STARTED, type Task, type TaskOrder } from '../../protocol/task.ts';
import { type Recruit, recruit } from '../agents/create.ts';
import { restart, wake } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { withdraw } from '../decisions/open.ts';

export type Order = Pick<TaskOrder, 'text'> & Partial<TaskOrder>;

export function createTask(change: Change, agent: Agent, parent: Task | null, order: Order): string {
  const id = `t${change.state.counters.task + 1}`;
  // Withdraw any offer to waive the agent's last failed check: its worktree is about to change.
  withdraw(change, ({ subject, task }) => subject.type === 'waiver' && task === agent.task);
  const site = agent.member ? agent.member.folder : parent?.site;
  const given = Object.fromEntries(Object.entries(order).filter(([, value]) => value !== undefined));
  const environment = order.environment ?? environmentOf(change, agent, parent, order);
  // A process cannot change its environment variables, so restart the agent before it gets the task.
  if (agent.process && environment && environment !== agent.environment) restart(change, agent, { now: true });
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

function environmentOf({ context }: Change, agent: Agent, parent: Task | null, order: Order): string | undefined {
  if (parent) return parent.environment;
  const isAsked = (order.dispatcher ?? OPERATOR) === OPERATOR;
  return (isAsked ? context.environments?.caller : undefined) ?? agent.environment;
}

/**
 * Creates a subtask on the supervisor's behalf, exempt from the limits on task count and depth. A
 * review or a `duty` task reports to the supervisor, and any other task to the goal's agent.
 */
export function commission(change: Change, goal: Task, who: Recruit | Agent, order: Order): string {
  if ('key' in who) wake(change, who);
  const agent = 'key' in who ? change.agent(who.name) : recruit(change, who, goal.agent);
  return createTask(change, agent, goal, {
    dispatcher: order.review || order.duty ? SUPERVISOR : goal.agent,
    ...order,
  });
}
