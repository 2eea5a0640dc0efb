import { Refusal } from '../../protocol/refusal.ts';
import { BOSS_ROLE, WORKER_ROLE } from '../../protocol/role.ts';
import type { Playbook } from '../../protocol/routing.ts';
import type { Issue } from '../../protocol/task.ts';
import { isOpen, type Origin, type Task } from '../../protocol/task.ts';
import { callersTask } from '../agents/create.ts';
import { wake } from '../agents/stop.ts';
import type { Change } from '../change.ts';
import { approve } from '../decisions/approvals.ts';
import { features } from '../extensions.ts';
import { isReplacement } from '../goals/holds.ts';
import { courseFor, readQuick, setClass } from '../goals/modes.ts';
import { expand } from '../goals/patterns.ts';
import { admit, type Quotation, withQuote } from '../outside/admit.ts';
import { markCopies } from '../outside/recognise.ts';
import { type Assignment, assignee } from './assignee.ts';
import { createTask, type Order } from './create.ts';
import { findTask, isBeneath, openTaskOf, unlandedWork } from './queries.ts';

/** `playbook` is the one that `pattern` names, with a role in place of each `language`. `link` is a goal's issue, and `quotations` what that says. */
export type Dispatch = Assignment & {
  origin: Origin | null;
  playbook?: Playbook;
  link?: Issue;
  quotations?: Quotation[];
};

/** A goal from the operator, starting at `origin`, or a subtask from an agent. Gives the task's id. */
export function dispatch(change: Change, given: Dispatch): string {
  const parent = callersTask(change);
  const own = withQuote(change, parent ? markCopies(change.state, given.task) : given.task, given.quote);
  const quoted = (given.quotations ?? []).map((quotation) => admit(change, quotation));
  const choices = features().flatMap(({ roles }) => roles?.choose(change, given) ?? []);
  const chosen = choices.find(({ role }) => role)?.role;
  if (given.domain !== undefined && !chosen)
    throw new Refusal('domain-not-found', 'This build cannot choose a role by domain. Name a role.');
  const input = { ...given, role: chosen ?? given.role, task: [own, ...quoted].join('\n\n') };
  for (const id of input.dependsOn ?? []) requireDependable(change, id, parent);
  const id = parent ? dispatchSubtask(change, input, parent) : dispatchGoal(change, input);
  const { access, role, output, files } = change.task(id);
  for (const { created } of choices) created(change.task(id));
  if (access !== 'write' && (parent || access === 'read') && (output !== null || files.length > 0)) {
    throw new Refusal(
      'edits-no-files',
      `${role} edits no files, so it takes neither output nor files. Give what it should read as context.`,
    );
  }
  return id;
}

/** The operator has spoken to an agent. If it has no open task, their words are its new goal, whose id this gives. */
export function address(change: Change, input: { agent: string; text: string; origin: Origin | null }): string | null {
  const agent = change.agent(input.agent);
  if (openTaskOf(change.state, agent)) return null;
  if (agent.stopped !== null) wake(change, agent);
  const earlier = unlandedWork(change.state, agent.name);
  const course = courseFor(change, agent.access, readQuick(input.text).mode, false);
  return createTask(change, agent, null, {
    text: input.text,
    dependsOn: earlier ? [earlier.id] : [],
    origin: earlier?.origin ?? input.origin,
    issue: earlier?.issue,
    course,
  });
}

function dispatchSubtask(change: Change, input: Dispatch, parent: Task): string {
  const agent = assignee(change, input, parent, parent.origin === null);
  const replaces = isReplacement(change.state, parent, agent.access);
  return createTask(change, agent, parent, { ...orderOf(input), replaces });
}

function dispatchGoal(change: Change, input: Dispatch): string {
  const { text, mode = input.mode } = readQuick(input.task);
  const { playbook } = input;
  const isFast = (mode ?? change.context.config.mode) === 'fast' && !playbook;
  const role = input.role ?? (input.to === undefined ? (isFast ? WORKER_ROLE : BOSS_ROLE) : undefined);
  const agent = assignee(change, { ...input, role }, null, input.origin === null);
  if (playbook && agent.access !== 'plan')
    throw new Refusal(
      'needs-planner',
      `A pattern needs a planner to lead it, and ${agent.role} is none. Leave the role out.`,
    );
  const order = orderOf(input);
  if (order.check) approve(change, { text: order.check, approved: true });
  const earlier = unlandedWork(change.state, agent.name);
  const id = createTask(change, agent, null, {
    ...order,
    text,
    dependsOn: [...new Set([...(input.dependsOn ?? []), ...(earlier ? [earlier.id] : [])])],
    origin: earlier && !input.origin?.snapshot ? earlier.origin : input.origin,
    budgetUsd: input.budgetUsd,
    issue: input.link ?? earlier?.issue,
    course: courseFor(change, agent.access, mode, input.plan),
  });
  const named = input.class ?? playbook?.class;
  if (named) setClass(change, id, named);
  if (playbook) expand(change, change.task(id), text, playbook);
  return id;
}

function orderOf({
  task: text,
  title,
  criteria,
  context,
  files,
  output,
  priority,
  dependsOn,
  skills,
  check,
}: Dispatch): Order {
  const expected = output === undefined || files === undefined ? files : [...files, output];
  return {
    text,
    title,
    criteria,
    context,
    files: [...new Set(expected)],
    output,
    priority,
    dependsOn: [...new Set(dependsOn)],
    skills: [...new Set(skills)],
    check: check?.trim(),
  };
}

/** Only an earlier sibling will do, which rules out a cycle, and a wait for an ancestor that itself waits for us. */
function requireDependable(change: Change, id: string, parent: Task | null): void {
  const task = findTask(change.state, id);
  if (id === `t${change.state.counters.task + 1}` || isBeneath(change.state, parent ?? undefined, id)) {
    throw new Refusal(
      'dependency-cycle',
      `Depending on ${id} would make a cycle: ${id} cannot end before this task has. Depend only on earlier tasks of your own.`,
    );
  }
  if (!task || task.parent !== (parent?.id ?? null)) {
    throw new Refusal(
      'invalid-dependency',
      `A task can depend only on ${parent ? 'another that you dispatched' : 'a recent goal'}, and "${id}" is not one.`,
    );
  }
  if (!isOpen(task) && task.state !== 'done')
    throw new Refusal('dependency-lost', `${id} is ${task.state}, so a task that depends on it would never start.`);
}
