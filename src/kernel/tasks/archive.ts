import { type Agent, OPERATOR } from '../../protocol/agent.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { releaseCheck } from '../decisions/approvals.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { dutyKind, features } from '../extensions.ts';
import { derived } from '../lists.ts';
import { tell } from '../mail/post.ts';

/**
 * How many finished goals stay visible and can be revived: the operator's (`own`), the supervisor's
 * (`duty`) and unattended jobs (`run`). Separate limits keep the last two from crowding out `own`.
 */
const RECENT_GOALS = { own: 10, duty: 5, run: 3 };
const RECENT_AGENTS = 10;

const oldGoals = derived((tasks: Task[]): Task[] => {
  const ended = tasks.filter((task) => !task.parent && !isOpen(task));
  return Object.entries(RECENT_GOALS).flatMap(([sort, kept]) => {
    const goals = ended.length > kept ? ended.filter((goal) => sortOf(goal) === sort) : [];
    return goals.length > kept
      ? goals.sort((one, other) => (one.endedAt ?? 0) - (other.endedAt ?? 0)).slice(0, -kept)
      : [];
  });
});

export function archive(change: Change): void {
  for (const goal of oldGoals(change.state.tasks).filter((task) => canArchive(change.state, task))) {
    for (const record of change.state.tasks.filter((task) => task.goal === goal.id)) {
      change.emit({ type: 'task.archived', record });
      releaseCheck(change, record.check);
    }
    for (const { id } of change.state.grants.filter((grant) => grant.goal === goal.id))
      change.emit({ type: 'grant.revoked', id });
  }
}

/** Archives old stopped agents. Call this before `schedule`: their unread mail bounces, which wakes its senders. */
export function archiveAgents(change: Change): void {
  const { agents, tasks } = change.state;
  const spent = agents.filter(
    (agent) => agent.stopped !== null && !agent.process && agent.task === null && !agent.member,
  );
  for (const agent of spent.slice(0, -RECENT_AGENTS)) {
    // Keep an agent that has children or tasks, or the next agent with its name would inherit them.
    const remembered =
      agents.some(({ parent }) => parent === agent.name) || tasks.some((task) => task.agent === agent.name);
    if (!remembered) archiveAgent(change, agent);
  }
}

function sortOf({ duty, dispatcher }: Task): keyof typeof RECENT_GOALS {
  if (!duty || dispatcher === OPERATOR) return 'own';
  return dutyKind({ duty })?.unattended ? 'run' : 'duty';
}

/** Archives an agent. Its "Land?" questions stay open but drop its name, which may be reused. */
export function archiveAgent(change: Change, { name, task }: Agent): void {
  for (const { id, from, state, quiet } of change.state.mail.filter(({ to }) => to === name)) {
    const reason = `${name} was stopped, and never ${state === 'delivered' ? 'answered' : 'read'} it.`;
    change.emit({ type: 'mail.bounced', id, reason });
    if (!quiet && findAgent(change.state, from)?.stopped === null)
      tell(change, from, `Your message ${id} bounced: ${reason}`);
  }
  const landings = change.state.decisions.filter(({ agent, subject }) => agent === name && subject.type === 'landing');
  // Also withdraw any offer to waive the agent's failed check. Accepting that offer later would resubmit the goal from
  // the worktree of a new agent with the same name.
  withdraw(
    change,
    (decision) => decision.agent === name || (decision.subject.type === 'waiver' && decision.task === task),
  );
  for (const { subject, task: goal, text, detail } of landings)
    openDecision(change, { subject, task: goal, text, detail });
  change.emit({ type: 'agent.archived', record: change.agent(name) });
}

function canArchive(state: State, goal: Task): boolean {
  // Test this first for speed: many goals may wait to be landed, and each is examined after every command.
  if (state.decisions.some(({ task }) => task === goal.id)) return false;
  const ids = new Set<string | null>(state.tasks.filter((task) => task.goal === goal.id).map(({ id }) => id));
  // A task that was cancelled before it started can be revived, so its dependencies must stay in the state.
  const mayRun = (task: Task): boolean => isOpen(task) || (task.base === null && !ids.has(task.id));
  const awaited = state.tasks.some((task) => mayRun(task) && [task.id, ...task.dependsOn].some((id) => ids.has(id)));
  const unsaved = state.agents.some((agent) => agent.stopped !== null && agent.process && ids.has(agent.task));
  const isDelayed = features().some(({ delays }) => delays?.archiving?.(state, goal));
  return !awaited && !unsaved && !isDelayed && !state.decisions.some(({ task }) => ids.has(task));
}
