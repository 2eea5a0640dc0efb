import type { Agent } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Gate } from '../../protocol/course.ts';
import { MAX_RETURNS, MAX_ROUNDS } from '../../protocol/limits.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Submission, type Task } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import { wake } from '../agents/control.ts';
import { hasRoom } from '../agents/create.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { tell } from '../mail/post.ts';
import { commission } from '../tasks/create.ts';
import { endTask } from '../tasks/ending.ts';
import { findTask, openTaskOf, subtasksOf } from '../tasks/queries.ts';
import { type Goal, goalOf, steer } from './course.ts';
import { classesOf, currentReview, gatesOf, subjectOf } from './gates.ts';
import { raiseMode } from './modes.ts';
import { fixText, reviewText } from './review-text.ts';

/** Takes a goal that has passed its check through its gates. Gives them once none is open, and until then null. */
export function passGates(change: Change, id: string, submission: Submission): Gate[] | null {
  raiseMode(change, id, classesOf(change.context, goalOf(change.state, id), submission.files));
  const goal = goalOf(change.state, id);
  const gates = gatesOf(change.state, change.context, goal);
  const open = gates.filter(({ state }) => state !== 'passed' && state !== 'waived');
  withdraw(
    change,
    ({ subject, task }) =>
      task === id && subject.type === 'gate' && !subject.gates.every((name) => open.some((gate) => gate.name === name)),
  );
  if (open.length === 0) return gates;
  if (goal.state !== 'reviewing') change.emit({ type: 'task.reviewing', task: id });
  if (change.state.decisions.some(({ subject, task }) => task === id && subject.type === 'gate')) return null;
  const names = (matches: (gate: Gate) => boolean): string[] => open.filter(matches).map(({ name }) => name);
  const unstated = names(({ type }) => type === 'stated');
  const unreviewed = names(({ state }) => state === 'open');
  if (unstated.length > 0) demandStatements(change, goal, unstated, goal.returns < MAX_RETURNS);
  else if (unreviewed.length > 0)
    for (const role of unreviewed) startReview(change, goal, role, !currentReview(change.state, goal, role));
  else if (open.every(({ state }) => state === 'changes'))
    returnForChanges(
      change,
      goal,
      names(() => true),
      goal.course.rounds < MAX_ROUNDS,
    );
  return null;
}

/** A reviewer's verdict. It counts once the reviewer has closed. */
export function review(change: Change, { verdict, notes, builder }: Input<'review'>): string {
  const task = openTaskOf(change.state, change.agent(change.context.caller));
  if (!task?.review)
    throw new Refusal("Your task is not a gate's review, so it takes no verdict. Put what you found in your result.");
  const built = findTask(change.state, builder ?? null);
  if (builder !== undefined && (built?.goal !== task.goal || built.access !== 'write'))
    throw new Refusal(`${headline(builder, 20)} is not a writer's task in ${task.goal}. Leave builder out if unsure.`);
  change.emit({
    type: 'task.reviewed',
    task: task.id,
    review: { ...task.review, verdict, notes, builder: builder ?? null },
  });
  return task.review.commit;
}

export function waive(change: Change, { id, gate }: Input<'waive'>): string {
  const goal = goalOf(change.state, id);
  if (!isOpen(goal)) throw new Refusal(`${goal.id} is ${goal.state}, so it has no open gate.`);
  const names = gatesOf(change.state, change.context, goal).map(({ name }) => name);
  if (!names.includes(gate))
    throw new Refusal(
      `${goal.id} has no gate "${headline(gate, 40)}" now${names.length > 0 ? `, only ${names.join(', ')}` : ''}. A check is waived once it has failed for good.`,
    );
  change.emit({ type: 'goal.waived', task: goal.id, gate });
  return goal.id;
}

export function gateAnswered(change: Change, id: string, gates: string[], choice: string): void {
  const goal = goalOf(change.state, id);
  if (choice === 'cancel')
    endTask(change, id, {
      state: 'cancelled',
      result: `The operator cancelled it at the gate ${gates.join(', ')}.`,
      quiet: true,
    });
  else if (choice === 'waive') for (const gate of gates) change.emit({ type: 'goal.waived', task: id, gate });
  else {
    const [first] = gatesOf(change.state, change.context, goal).filter(({ name }) => gates.includes(name));
    if (first?.type === 'stated') demandStatements(change, goal, gates, true);
    else if (first?.state === 'changes') returnForChanges(change, goal, gates, true);
    else if (first) startReview(change, goal, first.name, true);
  }
}

/** A review of what is no longer handed in, or of a gate that is no longer open, would be money spent for nothing. */
export function dropStaleReviews(change: Change): void {
  for (const { id, goal: goalId, role, review } of change.state.tasks.filter((task) => task.review && isOpen(task))) {
    const goal = goalOf(change.state, goalId);
    const isWanted =
      goal.submission?.id === review?.submission &&
      gatesOf(change.state, change.context, goal).some(({ name, state }) => name === role && state === 'reviewing');
    if (!isWanted && isOpen(change.task(id)))
      endTask(change, id, { state: 'cancelled', result: `${goalId} no longer waits for this review.` });
  }
}

function demandStatements(change: Change, goal: Goal, names: string[], may: boolean): void {
  if (!may) {
    askOperator(
      change,
      goal,
      names,
      `${goal.id} was sent back twice, and its result still does not state: ${names.join(', ')}.`,
      goal.closing?.summary ?? '',
    );
    return;
  }
  rouse(change, goal);
  change.emit({ type: 'task.returned', task: goal.id, returns: goal.returns + 1, conflicts: [] });
  tell(
    change,
    goal.agent,
    `The result of ${goal.id} must state, each under a heading of that name: ${names.join(', ')}. Close again with your whole result, and those before the four closing headings.`,
  );
}

function startReview(change: Change, goal: Goal, name: string, may: boolean): void {
  const { state, context } = change;
  const role = context.roles.find((candidate) => candidate.name === name && candidate.access !== 'write');
  const last = currentReview(state, goal, name);
  if (!role) {
    askOperator(
      change,
      goal,
      [name],
      `${goal.id} needs a review by ${name}, which is missing, disabled or a writer.`,
      '',
    );
    return;
  }
  if (!may) {
    askOperator(change, goal, [name], `The review of ${goal.id} by ${name} ended with no verdict.`, last?.result ?? '');
    return;
  }
  if (!hasRoom(state) || !goal.submission?.commit) return;
  // Whoever asked for changes knows best whether they were made. Nobody else in the goal will do: it had a hand in the work.
  const earlier = subtasksOf(state, goal.id).findLast(
    (task) => task.review && task.role === name && task.state === 'done',
  );
  const { commit, id: submission } = goal.submission;
  commission(change, goal, freeAgent(state, earlier) ?? role, {
    text: reviewText(state, goal, commit, earlier),
    source: 'gate',
    review: { commit, subject: subjectOf(goal), submission, verdict: null, notes: '', builder: null },
  });
}

function returnForChanges(change: Change, goal: Goal, roles: string[], may: boolean): void {
  const reviews = roles.flatMap((role) => currentReview(change.state, goal, role) ?? []);
  if (!may) {
    askOperator(
      change,
      goal,
      roles,
      `After ${goal.course.rounds} rounds of changes, ${roles.join(' and ')} would still not approve ${goal.id}.`,
      fixText(reviews),
    );
    return;
  }
  steer(change, goal.id, { rounds: goal.course.rounds + 1 });
  rouse(change, goal);
  change.emit({ type: 'task.returned', task: goal.id, returns: goal.returns, conflicts: [] });
  // Its closing said "done", and must not be handed in again unchanged.
  change.emit({ type: 'task.unclosed', task: goal.id });
  const byBuilder = new Map<Agent | undefined, Task[]>();
  for (const task of reviews) {
    const builder = hasRoom(change.state) ? freeAgent(change.state, builderFor(change.state, goal, task)) : undefined;
    byBuilder.set(builder, [...(byBuilder.get(builder) ?? []), task]);
  }
  for (const [builder, own] of byBuilder) {
    if (builder)
      commission(change, goal, builder, {
        text: `Make the changes that the review of ${goal.id} asks for. If one is wrong, say why in your result.\n\n${fixText(own)}`,
        source: 'gate',
      });
    else
      tell(
        change,
        goal.agent,
        `${fixText(own)}\n\n${goal.access === 'write' ? 'Make these changes' : 'See to these changes'}, or say in your result why one is wrong, and close again.`,
      );
  }
}

/** The writer that the review names, or else the last that changed a file that it mentions, or else the last of all. */
function builderFor(state: State, goal: Goal, { review }: Task): Task | undefined {
  const built = state.tasks.filter(
    (task) => task.goal === goal.id && task.parent && task.access === 'write' && task.state === 'done' && task.commit,
  );
  return (
    built.find(({ id }) => id === review?.builder) ??
    built.findLast(({ touched }) => touched.some((file) => review?.notes.includes(file))) ??
    built.at(-1)
  );
}

/** The agent of a finished task, if it has taken no other since. */
function freeAgent(state: State, task: Task | undefined): Agent | undefined {
  const agent = task && findAgent(state, task.agent);
  const last = findTask(state, agent?.task ?? null);
  return last?.goal === task?.goal && last?.state === 'done' ? agent : undefined;
}

/** A goal whose check was waived had failed, and its agent was stopped then. */
function rouse(change: Change, goal: Goal): void {
  const agent = change.agent(goal.agent);
  if (agent.stopped !== null && hasRoom(change.state)) wake(change, agent);
}

function askOperator(change: Change, goal: Goal, gates: string[], text: string, detail: string): void {
  if (change.state.decisions.some(({ subject, task }) => task === goal.id && subject.type === 'gate')) return;
  openDecision(change, {
    subject: { type: 'gate', gates },
    agent: null,
    task: goal.id,
    text: `${text} Try once more, waive the gate, or cancel the goal?`,
    detail,
    options: ['retry', 'waive', 'cancel'],
  });
}
