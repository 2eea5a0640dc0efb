import { OPERATOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Scale } from '../../protocol/decision.ts';
import { MAX_UNASKED_COPIES } from '../../protocol/limits.ts';
import type { GoalPlace } from '../../protocol/place.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { BOSS_ROLE, WORKER_ROLE } from '../../protocol/role.ts';
import type { Playbook } from '../../protocol/routing.ts';
import { usualMode } from '../../protocol/routing.ts';
import { leadOf, sizesWithoutGit } from '../../protocol/sizing.ts';
import { type Issue, isOpen, type Origin, type Task } from '../../protocol/task.ts';
import { callersTask } from '../agents/create.ts';
import { wake } from '../agents/restart.ts';
import { Change } from '../change.ts';
import { approve } from '../decisions/approvals.ts';
import { openDecision } from '../decisions/open.ts';
import { autonomyOf } from '../decisions/permissions.ts';
import { features } from '../extensions.ts';
import { isReplacement } from '../goals/holds.ts';
import { goalSettingsFor, isQuestion, raiseMode, readQuick, setClass } from '../goals/modes.ts';
import { tell } from '../mail/post.ts';
import { admit, type Quotation, withQuote } from '../outside/admit.ts';
import { markCopies } from '../outside/frame.ts';
import { paragraphs } from '../prose.ts';
import { findRole, whyUnavailable } from '../roles.ts';
import { type Assignment, assignee } from './assignee.ts';
import { commission, createTask, type Order } from './create.ts';
import { findTask, isBeneath, openTaskOf, placeOfGoal, unlandedWork } from './queries.ts';

type Start = { origin: Origin | null; place?: GoalPlace };

/** `playbook` holds the preset steps that `pattern` names. `link` is a GitHub issue, and `quotations` is its text. */
export type Dispatch = Assignment &
  Start & {
    playbook?: Playbook;
    link?: Issue;
    quotations?: Quotation[];
  };

/** Creates a goal if the operator calls it, or a subtask if an agent does. Returns its id. */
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
      `${role} edits no files, so it takes neither \`output\` nor \`files\`. List what it should read in \`context\`.`,
    );
  }
  return id;
}

/** Makes the operator's words a new goal for an agent with no open task. Returns the goal's id, or null if it has a task. */
export function address(change: Change, input: { agent: string; text: string; origin: Origin | null }): string | null {
  const agent = change.agent(input.agent);
  if (openTaskOf(change.state, agent)) return null;
  const handed = agent.task === null ? findTask(change.state, agent.handedOver ?? null) : undefined;
  if (handed && isOpen(handed))
    throw new Refusal(
      'cannot-hand-over',
      `${agent.name} handed ${handed.id} over. Write to ${handed.agent}, which leads it now.`,
    );
  wake(change, agent);
  const earlier = unlandedWork(change.state, agent.name);
  const { text, mode } = readQuick(input.text);
  const course = {
    ...goalSettingsFor(change, agent.access, mode, false),
    question: isQuestion(change, text),
    autonomy: autonomyOf(change.state, agent),
    place: placeOfGoal(change.state, findTask(change.state, agent.task)),
  };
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
  const isSized = input.role === undefined && input.to === undefined;
  if (input.lead && !isSized)
    throw new Refusal('conflicting-options', 'The role or agent that you named leads the goal. Leave `lead` out.');
  const role = isSized ? leadingRole(change, input, text, mode) : input.role;
  const agent = assignee(change, { ...input, role }, null, input.origin === null);
  if (playbook && agent.access !== 'plan')
    throw new Refusal(
      'needs-planner',
      `A pattern (a preset series of tasks) needs a planner to lead it, and ${agent.role} is not a planner. Leave the role out.`,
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
    course: {
      ...goalSettingsFor(change, agent.access, mode, input.plan),
      ...(input.autonomy && { autonomy: input.autonomy }),
      ...(input.place && { place: input.place }),
      question: !playbook && isQuestion(change, text),
    },
  });
  // Who leads changes no gate, so a goal that went to one agent by its size is reviewed as a boss's is.
  if (isSized && change.context.config.mode === undefined) raiseMode(change, id, [], usualMode(true));
  const named = input.class ?? playbook?.class;
  if (named) setClass(change, id, named);
  if (playbook) expand(change, change.task(id), text, playbook);
  return id;
}

function leadingRole({ context }: Change, input: Dispatch, text: string, mode = context.config.mode): string {
  const { lead, plan, playbook, link, team } = input;
  // An issue's text, or another team's roster, may hold more work than the goal's words show.
  const all = link || team || !findRole(context, WORKER_ROLE) ? {} : context.routing.sizes;
  const sizes = input.origin ? all : sizesWithoutGit(all);
  return leadOf(sizes, text, { lead, mode, plan, pattern: playbook?.name }) === 'one' ? WORKER_ROLE : BOSS_ROLE;
}

function orderOf(input: Dispatch): Order {
  const { task: text, title, criteria, context, output, priority } = input;
  const files = [...new Set(output === undefined || !input.files ? input.files : [...input.files, output])];
  const [dependsOn, skills] = [[...new Set(input.dependsOn)], [...new Set(input.skills)]];
  return { text, title, criteria, context, files, output, priority, dependsOn, skills, check: input.check?.trim() };
}

/** A task may depend only on an earlier sibling, which rules out cycles, including through an ancestor. */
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
      `A task can depend only on ${parent ? 'another task that you dispatched' : 'a recent goal'}, and "${id}" is not one.`,
    );
  }
  if (!isOpen(task) && task.state !== 'done')
    throw new Refusal('dependency-lost', `${id} is ${task.state}, so a task that depends on it would never start.`);
}

export function expand(change: Change, goal: Task, text: string, playbook: Playbook): void {
  // Send the pattern's advice as mail. Adding it to the goal's text would affect the goal's title and reviews.
  if (playbook.text) tell(change, goal.agent, `On the pattern ${playbook.name}: ${playbook.text}`);
  const ids = new Map<string, string>();
  for (const step of playbook.steps) {
    const role = findRole(change.context, step.role);
    if (!role)
      throw new Refusal(
        'role-unavailable',
        `The pattern ${playbook.name} needs the role ${step.role}, which ${whyUnavailable(change.state, step.role)}.`,
      );
    const dependsOn = step.after.flatMap((id) => ids.get(id) ?? []);
    ids.set(
      step.id,
      commission(change, goal, role, {
        text: `${step.task}\n\nThe goal:\n${text}`,
        context: goal.context,
        dependsOn,
        source: 'pattern',
      }),
    );
  }
}

type Scaled = { ids: string[]; decision: string | null };

/** Splits work among copies of a role, one task per entry in `shares`. Creates all or none. */
export function scale(change: Change, { origin, place, ...input }: Input<'scale'> & Start): Scaled {
  const { caller } = change.context;
  if (caller === OPERATOR || input.shares.length <= MAX_UNASKED_COPIES)
    return { ids: dispatchShares(change, input, { origin, place }), decision: null };
  // Do a dry run first, so that the operator is not asked to approve what would be refused.
  dispatchShares(new Change(change.state, change.context), input, { origin });
  const decision = openDecision(change, {
    subject: { type: 'scale', scale: input },
    agent: caller,
    text: `Let ${caller} start ${input.shares.length} copies of ${input.role}? Each is a Claude Code process that costs money.`,
    detail: paragraphs(input.task, ...input.shares.map((share, index) => `${index + 1}. ${share}`)),
  });
  return { ids: [], decision };
}

export function scaleAnswered(change: Change, agent: string, input: Scale, yes: boolean): void {
  const copies = `${input.shares.length} copies of ${input.role}`;
  if (!yes)
    return void tell(change, agent, `The operator declined ${copies}. Use ${MAX_UNASKED_COPIES} copies at most.`);
  const ids = change.onBehalfOf(agent, () => dispatchShares(change, input, { origin: null }));
  tell(
    change,
    agent,
    `The operator approved ${copies}: ${ids.map((id) => `${id} (${change.task(id).agent})`).join(', ')}. Their results will come as mail.`,
  );
}

function dispatchShares(change: Change, { role, task, shares, name, skills }: Scale, start: Start): string[] {
  return shares.map((share, index) => {
    const place = `You are copy ${index + 1} of ${shares.length}. Do only your part; other copies do the rest.`;
    return dispatch(change, { task: paragraphs(share, task, place), role, name, skills, ...start });
  });
}
