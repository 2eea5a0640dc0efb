import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import { MAX_RETURNS } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, reportsToSupervisor } from '../../protocol/task.ts';
import { spentBudget } from '../budget/enforce.ts';
import { isDaily } from '../budget/meters.ts';
import type { Change } from '../change.ts';
import { withdraw } from '../decisions/open.ts';
import { dutyKind } from '../extensions.ts';
import { updateGoalSettings } from '../goals/settings.ts';
import { tell } from '../mail/post.ts';
import { requireAvailable } from '../roles.ts';
import { shortenBackoff } from '../supervision/backoff.ts';
import { endTask, retract } from '../tasks/ending.ts';
import { findTask, lostDependency, openTaskOf, requireNoSuccessor } from '../tasks/queries.ts';
import { hasRoom } from './create.ts';
import { agentUnder, liveAgents } from './names.ts';
import { stopAgent, wake } from './restart.ts';

export function kill(change: Change, input: Input<'kill'>): string {
  const { caller } = change.context;
  const agent = agentUnder(change.state, caller, input.agent);
  const task = openTaskOf(change.state, agent);
  if (agent.stopped !== null && !task)
    throw new Refusal('agent-stopped', `${agent.name} is already stopped: ${agent.stopped}.`);
  if (caller !== OPERATOR && task && reportsToSupervisor(task))
    throw new Refusal('operator-only', `${agent.name} works for the supervisor, so only the operator may kill it.`);
  const reason = `killed by ${callerOf(change)}`;
  stopAgent(change, agent.name, reason, caller === OPERATOR);
  // Cancel the task, unless its merge has begun: that may already have moved the goal's branch.
  if (task && !task.submission?.merge) {
    const advice = caller === OPERATOR ? ' Do not replace it unless the operator asks.' : '';
    endTask(change, task.id, {
      state: 'cancelled',
      result: `${agent.name} was ${reason}.${advice}`,
      keepSubtasks: true,
      quiet: task.dispatcher === caller,
    });
    if (caller === OPERATOR && task.parent && !reportsToSupervisor(task))
      updateGoalSettings(change, task.id, { bereaved: task.dispatcher });
  }
  return agent.name;
}

export function revive(change: Change, input: Input<'revive'>): string {
  const agent = agentUnder(change.state, change.context.caller, input.agent);
  if (agent.stopped === null)
    throw new Refusal('agent-running', `${agent.name} is not stopped, so there is nothing to revive.`);
  if (change.context.caller !== OPERATOR) requireNotKilledByOperator(agent);
  wake(change, agent);
  const task = findTask(change.state, agent.task);
  if (task && isOpen(task)) return agent.name;
  const parent = findTask(change.state, task?.parent ?? null);
  if (!task || task.state === 'done' || (parent && !isOpen(parent))) {
    if (!agent.link) return agent.name;
    throw new Refusal(
      'no-task-to-reopen',
      `${agent.name} represented the team ${agent.link}, and has no task to reopen. Use \`dispatch\` to give that team a new one.`,
    );
  }
  requireNoSuccessor(task);
  if (!task.duty) requireAvailable(change, task.role);
  if (change.context.caller !== OPERATOR && task.revivals >= MAX_RETURNS)
    throw new Refusal(
      'revival-limit',
      `${task.id} has already been revived twice. \`reassign\` it, or \`ask\` the operator.`,
    );
  const lost = lostDependency(change.state, task);
  if (lost)
    throw new Refusal(
      'dependency-lost',
      `${task.id} depends on ${lost.id}, which is ${lost.state}. Revive ${lost.agent} first.`,
    );
  withdraw(change, (decision) => decision.task === task.id);
  if (task.review)
    throw new Refusal(
      'is-a-review',
      `${task.id} was a goal's required review, and cannot be revived. A new review starts when the operator answers the goal's open question, or its agent resubmits the goal.`,
    );
  if (task.duty && reportsToSupervisor(task))
    throw new Refusal('is-a-duty', `${task.id} was created by the supervisor, which no longer needs it.`);
  dutyKind(task)?.requireRevivable?.(change.state, task);
  if (change.context.caller === OPERATOR) updateGoalSettings(change, task.id, { bereaved: null });
  // The parent task may have been submitted without this subtask's work, so withdraw the parent's submission.
  if (parent) retract(change, parent);
  change.emit({ type: 'task.reopened', task: task.id, state: 'queued' });
  if (task.briefed)
    tell(
      change,
      agent.name,
      `You were stopped and are now back. Task ${task.id} is open again, and your files are as you left them. Carry on.`,
    );
  if (parent && parent.agent !== change.context.caller) {
    tell(
      change,
      parent.agent,
      `${agent.name} was revived by ${callerOf(change)}, and task ${task.id} is open again. Its result will come as mail.`,
    );
  }
  return agent.name;
}

export function requireNotKilledByOperator({ name, killedByOperator }: Agent): void {
  if (killedByOperator)
    throw new Refusal(
      'killed-by-operator',
      `The operator killed ${name}, so only the operator can revive it. If you need that agent, \`ask\` the operator.`,
    );
}

function callerOf({ context: { caller } }: Change): string {
  return caller === OPERATOR ? 'the operator' : caller;
}

export function setDown(change: Change, { down }: { down: boolean }): void {
  if (change.state.down === down) return;
  change.emit({ type: 'team.down', down });
  for (const agent of change.state.agents) if (!down && agent.member && hasRoom(change.state)) wake(change, agent);
}

export function pause(change: Change, input: { agent: string; paused: boolean }): string[] {
  const agents = liveAgents(change.state, input.agent);
  for (const { name, paused } of agents) {
    if (paused !== input.paused) change.emit({ type: 'agent.paused', agent: name, paused: input.paused });
    if (!input.paused) shortenBackoff(change, name);
  }
  if (input.paused) return agents.map(({ name }) => name);
  const [budget] = agents.flatMap((agent) => spentBudget(change.state, agent) ?? []);
  if (budget && change.events.length === 0)
    throw new Refusal(
      'budget-spent',
      `That work is paused because its budget is spent. Raise the cap to resume it: budget ${isDaily(budget) ? budget.scope : budget.key} --usd N, or --tokens N.`,
    );
  return agents.filter((agent) => !spentBudget(change.state, agent)).map(({ name }) => name);
}
