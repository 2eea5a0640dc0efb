import type { Input } from '../../protocol/commands.ts';
import { CHECK_GATE, type Gate } from '../../protocol/goal.ts';
import { heldLines, SUBMODULE_GATE } from '../../protocol/held.ts';
import { MAX_RETURNS, MAX_ROUNDS } from '../../protocol/limits.ts';
import { PROOF_GATE, proofLine, proofText } from '../../protocol/proof.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Submission } from '../../protocol/task.ts';
import { count, headline } from '../../protocol/text.ts';
import { hasRoom } from '../agents/create.ts';
import { wake } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { features } from '../extensions.ts';
import { tell } from '../mail/post.ts';
import { paragraphs, withCaveats, withMarkedNotes } from '../prose.ts';
import { whyUnfit } from '../roles.ts';
import { fileList } from '../tasks/concerns.ts';
import { endTask } from '../tasks/ending.ts';
import { fixText, returnForChanges } from './fixes.ts';
import { classesOf, currentReview, gatesOf, ROUTING_GATE, reviewsAgainst, unfinishedSources } from './gates.ts';
import { inheritSettings, raiseMode } from './modes.ts';
import { type Stop, stopsOf } from './points.ts';
import { isProving, proofOrNone } from './proof.ts';
import { startReview } from './reviews.ts';
import { type Goal, goalOf } from './settings.ts';
import { amend } from './steering.ts';

/** Advances a goal's gates (conditions such as reviews). Returns the gates if all are settled, and otherwise null. */
export function passGates(change: Change, id: string, submission: Submission): Gate[] | null {
  for (const { course } of unfinishedSources(change.state, goalOf(change.state, id)))
    inheritSettings(change, id, course);
  raiseMode(change, id, classesOf(change.context, goalOf(change.state, id), submission.files));
  const goal = goalOf(change.state, id);
  const gates = gatesOf(change.state, change.context, goal);
  const open = gates.filter(({ state }) => state === 'open' || state === 'reviewing' || state === 'changes');
  if (open.length === 0) return gates;
  if (goal.state !== 'reviewing') change.emit({ type: 'task.reviewing', task: id });
  withdraw(
    change,
    ({ subject, task }) =>
      task === id && subject.type === 'gate' && !subject.gates.every((name) => open.some((gate) => gate.name === name)),
  );
  if (!isAsked(change.state, id)) advance(change, goal, open, false);
  return null;
}

export function waive(change: Change, { id, gate }: Input<'waive'>): string {
  const goal = goalOf(change.state, id);
  if (!isOpen(goal))
    throw new Refusal(
      'task-ended',
      `${goal.id} is ${goal.state}, so it has no open gate (required check or review) to waive.`,
    );
  const names = gatesOf(change.state, change.context, goal).map(({ name }) => name);
  if (!names.includes(gate))
    throw new Refusal(
      'gate-not-found',
      `${goal.id} has no gate "${headline(gate, 40)}" now${names.length > 0 ? `, only ${names.join(', ')}` : ''}. A check can be waived only after its last try has failed.`,
    );
  change.emit({ type: 'goal.waived', task: goal.id, gate });
  return goal.id;
}

export function waiveCheck(change: Change, id: string): void {
  // Revive the agent, since a review or `amend` may still return the goal to it.
  wake(change, change.agent(change.task(id).agent));
  change.emit({ type: 'goal.waived', task: id, gate: CHECK_GATE });
  change.emit({ type: 'task.reopened', task: id, state: 'running' });
  change.emit({ type: 'task.submitted', task: id, submission: change.state.seq + 1 });
}

export function gateAnswered(change: Change, id: string, names: string[], choice: string): void {
  const goal = goalOf(change.state, id);
  const gates = gatesOf(change.state, change.context, goal).filter(({ name }) => names.includes(name));
  const result = `The operator cancelled the goal at the gate ${names.join(', ')}.`;
  if (choice === 'cancel') endTask(change, id, { state: 'cancelled', result, quiet: true });
  else if (choice === 'fallback') followFallback(change, goal, names);
  else if (choice === 'waive') for (const gate of names) change.emit({ type: 'goal.waived', task: id, gate });
  else if (gates.length > 0) advance(change, goal, gates, true);
}

/** Amends a stopped goal with its fallback. The conditions stay true, so they are waived, or they would stop it again. */
function followFallback(change: Change, goal: Goal, names: string[]): void {
  const stops = stopsOf(goal);
  const met = stops.filter(({ name }) => names.includes(name));
  const text = paragraphs(
    ...met.map(({ condition }) => `This stop condition is met: ${condition}`),
    ...new Set(met.map(({ fallback }) => `Follow the fallback: ${fallback}`)),
  );
  amend(change, { id: goal.id, text });
  // An amendment clears every waiver, so those of conditions that were answered earlier are given again.
  for (const { name } of stops)
    if (names.includes(name) || goal.course.waived.includes(name))
      change.emit({ type: 'goal.waived', task: goal.id, gate: name });
}

/**
 * Takes the next step on a goal's open gates. Sections that the result must contain come first,
 * since they cost no review. Features' gates come last, since a review may change the result.
 * `retry` allows one attempt beyond the limit.
 */
function advance(change: Change, goal: Goal, gates: Gate[], retry: boolean): void {
  // A statement that the result has needs no step of its own, since its reviewers rule on it.
  const open = gates.filter(
    ({ type, state }) => ['operator', 'review'].includes(type) || (type === 'stated' && state === 'open'),
  );
  const stops = stopsOf(goal).filter(({ name }) => gates.some((gate) => gate.type === 'stop' && gate.name === name));
  const unstated = open.filter(({ type }) => type === 'stated').map(({ name }) => name);
  if (stops.length > 0) askAboutStops(change, goal, stops);
  else if (open.some(({ type }) => type === 'operator')) askAboutSubmodule(change, goal);
  else if (unstated.length > 0) demandStatements(change, goal, unstated, retry);
  else if (open.length === 0 && gates.some(({ type }) => type === 'proof')) askAboutProof(change, goal);
  else if (open.length === 0) openLastGates(change, goal, gates, retry);
  else if (open.every(({ state }) => state === 'changes'))
    demandChanges(
      change,
      goal,
      open.map(({ name }) => name),
      retry,
    );
  else for (const { name, state } of open) if (state === 'open') demandReview(change, goal, name, retry);
}

function askAboutStops(change: Change, goal: Goal, stops: Stop[]): void {
  const reviews = [...new Set(stops.flatMap(({ name }) => reviewsAgainst(change.state, goal, name)))];
  const conditions = stops.map(({ condition }) => `"${headline(condition, 200).replace(/\.$/, '')}"`).join(' and ');
  openDecision(change, {
    subject: { type: 'gate', gates: stops.map(({ name }) => name) },
    task: goal.id,
    text: `${goal.id} has stopped, because ${reviews.map(({ role }) => role).join(' and ')} ruled that a stop condition is met: ${conditions}. Follow the fallback, waive the condition and keep the work, or cancel the goal?`,
    detail: paragraphs(
      ...new Set(stops.map(({ fallback }) => `Fallback: ${fallback}`)),
      ...reviews.map((task) => `${task.role} (${task.id}):\n${withMarkedNotes(change.state, task).review?.notes}`),
      `\`amend ${goal.id} TEXT\` returns the goal to its agent with other instructions.`,
    ),
    options: ['fallback', 'waive', 'cancel'],
  });
}

function askAboutSubmodule(change: Change, { id, held = [] }: Goal): void {
  const inside = held.filter(({ submodule }) => submodule);
  openDecision(change, {
    subject: { type: 'gate', gates: [SUBMODULE_GATE] },
    task: id,
    text: `${id} has work inside the submodule ${fileList(inside.map(({ path }) => path))}, which cannot be checked or landed with it. Waive this gate and continue without that work, or cancel the goal?`,
    detail: `${heldLines(inside).join('\n')}\n\nThe submodule's changes stay in the worktree. \`amend ${id} TEXT\` returns the goal to its agent with new instructions.`,
    options: ['waive', 'cancel'],
  });
}

function askAboutProof(change: Change, goal: Goal): void {
  if (isProving(goal)) return;
  const proof = proofOrNone(goal);
  openDecision(change, {
    subject: { type: 'gate', gates: [PROOF_GATE] },
    task: goal.id,
    text: `${goal.id} is not proven, and the config requires proof. ${proofLine(proof)} Waive the proof, or cancel the goal?`,
    detail: `${proofText(proof)}\n\n\`amend ${goal.id} TEXT\` returns the goal to its agent with new instructions.`,
    options: ['waive', 'cancel'],
  });
}

function demandStatements(change: Change, goal: Goal, names: string[], retry: boolean): void {
  if (goal.returns >= MAX_RETURNS && !retry) {
    const text = `${goal.id} has had its last try, and its result still lacks these required sections: ${names.join(', ')}.`;
    askOperator(change, goal, names, text, withCaveats(change.state, goal, goal.closing?.summary ?? ''));
    return;
  }
  change.emit({ type: 'task.returned', task: goal.id, returns: goal.returns + 1, conflicts: [] });
  tell(
    change,
    goal.agent,
    `The result of ${goal.id} needs a section with each of these headings: ${names.join(', ')}. Give your whole final report again, with those sections under ### RESULT.`,
  );
}

function demandChanges(change: Change, goal: Goal, roles: string[], retry: boolean): void {
  const reviews = roles
    .flatMap((role) => currentReview(change.state, goal, role) ?? [])
    .map((task) => withMarkedNotes(change.state, task));
  const text = `After ${count(goal.course.rounds, 'round')} of changes, ${roles.join(' and ')} would still not approve ${goal.id}.`;
  if (goal.course.rounds >= MAX_ROUNDS && !retry) askOperator(change, goal, roles, text, fixText(reviews));
  else returnForChanges(change, goal, reviews);
}

function demandReview(change: Change, goal: Goal, name: string, retry: boolean): void {
  const { state, context } = change;
  // A ticket may name a reviewer whose role has write access. It reviews with read access only.
  const isTickets = goal.course.reviewers?.includes(name);
  const found = context.roles.find(
    (candidate) => candidate.name === name && (isTickets || candidate.access !== 'write'),
  );
  const role = found?.access === 'write' ? { name, access: 'read' as const } : found;
  const last = currentReview(state, goal, name);
  const ask = (text: string): void => askOperator(change, goal, [name], text, last?.result ?? '');
  if (name === ROUTING_GATE && context.routing.fault)
    ask(`${goal.id} may be missing a gate, because a routing file is invalid. ${context.routing.fault}`);
  else if (!role) ask(`${goal.id} needs a review by ${name}, which ${whyUnfit(state, context, name)}.`);
  // A review that approved before the proof found a broken test is simply asked again.
  else if (last && !retry && !(last.state === 'done' && last.review?.verdict))
    ask(`The review of ${goal.id} by ${name} ended with no verdict.`);
  else if (hasRoom(state)) startReview(change, goal, role);
  // The team is full. Ask the operator only if no task is under way whose end would make room.
  else if (
    !state.tasks.some((task) => task.state === 'running' || task.state === 'checking' || (task.review && isOpen(task)))
  )
    ask(`${goal.id} needs a review by ${name}, and the team is full until you kill an agent.`);
}

function openLastGates(change: Change, goal: Goal, open: Gate[], retry: boolean): void {
  for (const { gate } of features()) {
    const name = gate?.of(change.state, goal)?.name;
    const question = open.some((each) => each.name === name) && gate?.open(change, goal, retry);
    if (name && question) askOperator(change, goal, [name], question.text, question.detail);
  }
}

function askOperator(change: Change, goal: Goal, gates: string[], text: string, detail: string): void {
  if (isAsked(change.state, goal.id)) return;
  openDecision(change, {
    subject: { type: 'gate', gates },
    task: goal.id,
    text: `${text} Try once more, waive the gate (skip this requirement), or cancel the goal?`,
    detail,
    options: ['retry', 'waive', 'cancel'],
  });
}

function isAsked(state: State, id: string): boolean {
  return state.decisions.some(({ subject, task }) => task === id && subject.type === 'gate');
}
