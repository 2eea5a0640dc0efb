import type { Agent } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import type { BranchPosition } from '../../protocol/landing.ts';
import { proofLine, proofWarnings } from '../../protocol/proof.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen, type Task } from '../../protocol/task.ts';
import { shortCommit } from '../../protocol/text.ts';
import { run } from '../agents/create.ts';
import { findAgent, freeName } from '../agents/names.ts';
import { wake } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { find } from '../lists.ts';
import { tell, tellLater } from '../mail/post.ts';
import { paragraphs } from '../prose.ts';
import { archiveAgent } from '../tasks/archive.ts';
import { judge } from '../tasks/credit.ts';
import { findTask, titleOf } from '../tasks/queries.ts';
import { buildersOf } from './fixes.ts';
import { proofOf } from './proof.ts';
import { goalOf, updateGoalSettings } from './settings.ts';
import { type Amendment, amend, KEPT_REMARKS } from './steering.ts';

export function canReopen(state: State, goal: Task): boolean {
  const isReady = !goal.parent && goal.state === 'done' && goal.commit !== null && !goal.landed;
  return isReady && findAgent(state, goal.agent)?.task === goal.id;
}

/** The operator may change a goal's files once its agents have finished, even during its check or reviews. */
export function requireEditable(state: State, goal: Task): void {
  const isSubmitted = goal.submission !== null && !findAgent(state, goal.agent)?.link;
  if (goal.origin && (isSubmitted || canReopen(state, goal))) return;
  const why = goal.landed
    ? 'is landed'
    : isOpen(goal)
      ? 'is still being worked on. Comment on it, or wait for it'
      : 'can no longer be changed';
  throw new Refusal('cannot-edit', `${goal.id} ${why}.`);
}

/** Records that the operator changed a goal's files in a review. `what` completes "The operator …". */
export function edited(
  change: Change,
  { id, footing, what }: { id: string; footing: BranchPosition; what: string },
): void {
  const goal = goalOf(change.state, id);
  requireEditable(change.state, goal);
  resubmitEdited(change, id, footing);
  const remark = `The operator ${what}. Keep it that way.`;
  updateGoalSettings(change, id, { remarks: [...goal.course.remarks, remark].slice(-KEPT_REMARKS) });
  const builders = buildersOf(change.state, goal).flatMap(({ agent }) => findAgent(change.state, agent)?.name ?? []);
  for (const agent of new Set([goal.agent, ...builders])) tellLater(change, agent, remark);
}

/** Submits a finished goal again after the operator edited it. This does not count against its agent. */
function resubmitEdited(change: Change, id: string, footing: BranchPosition): void {
  const goal = change.task(id);
  // Revive the agent, since a failed check or review may return the goal to it.
  wake(change, change.agent(goal.agent));
  withdraw(change, (decision) => decision.task === id);
  change.emit({ type: 'goal.moved', task: id, footing });
  updateGoalSettings(change, id, { waived: [], rounds: 0 });
  judge(change, id, null, 'The operator edited it.');
  change.emit({ type: 'task.reopened', task: id, state: 'running' });
  change.emit({ type: 'task.submitted', task: id, submission: change.state.seq + 1 });
}

/** Adds a withheld file (such as a suspected secret) to a goal's commit. `footing` is set if the branch moved. */
export function letIn(
  change: Change,
  { id, path, footing }: { id: string; path: string; footing: BranchPosition | null },
): void {
  const goal = goalOf(change.state, id);
  if (goal.landed || isOpen(goal) || goal.state === 'cancelled')
    throw new Refusal(
      'cannot-let-in',
      `${id} is ${goal.landed ? 'landed' : goal.state}. \`let-in\` adds a withheld file to a goal's commit, and works only on a done or failed goal that is not landed.`,
    );
  updateGoalSettings(change, id, { letIn: [...(goal.course.letIn ?? []), path] });
  if (!footing) return;
  if (findAgent(change.state, goal.agent)?.task !== id)
    throw new Refusal(
      'agent-moved-on',
      `${goal.agent} has gone on to other work, so ${id} can no longer be changed. Copy the file from the agent's worktree yourself.`,
    );
  change.emit({ type: 'goal.held', task: id, files: (goal.held ?? []).filter((file) => file.path !== path) });
  resubmitEdited(change, id, footing);
}

export function requireLanded({ id, parent, goal, landed }: Task): string {
  if (parent)
    throw new Refusal(
      'not-a-goal',
      `${id} is a subtask, and was landed as part of its goal. \`unland ${goal}\` reverts the goal.`,
    );
  if (!landed) throw new Refusal('not-landed', `${id} is not landed, so there is nothing to revert.`);
  return landed;
}

/**
 * Records that a landed goal was reverted, and its work reapplied on its own branch. With a
 * `comment` its agent resumes work; otherwise the operator is asked whether to land it again.
 * `goal` may come from the archive. `within` lists the other goals that were landed with it.
 */
export function unlanded(
  change: Change,
  input: { goal: Task; within: string[]; footing: BranchPosition; comment?: string },
): void {
  const { goal, within, footing, comment } = input;
  const { id } = goal;
  requireLanded(goal);
  if (!findTask(change.state, id)) change.emit({ type: 'task.restored', record: goal });
  for (const task of [id, ...within])
    change.emit({
      type: 'goal.unlanded',
      task,
      revert: footing.base,
      into: task === id ? null : id,
      again: footing.commit,
    });
  change.emit({ type: 'goal.moved', task: id, footing });
  if (comment !== undefined) {
    for (const name of amend(change, { id, text: comment }))
      tellLater(
        change,
        name,
        `${id} was landed and then reverted. Your worktree now has the revert, with the work reapplied on top.`,
      );
    return;
  }
  const proof = proofOf(change.task(id));
  openDecision(change, {
    subject: { type: 'landing' },
    agent: canReopen(change.state, change.task(id)) ? goal.agent : null,
    task: id,
    text: `Land ${id} "${titleOf(goal, 60)}" again? It was reverted in ${shortCommit(footing.base)}.${proof ? ` ${proofLine(proof)}` : ''}`,
    detail: paragraphs(proof && proofWarnings(proof).join('\n'), goal.result),
  });
}

/** Gives a finished goal new instructions, after the operator's branch was merged into it. */
export function caughtUp(change: Change, { footing, ...input }: Amendment & { footing: BranchPosition }): string[] {
  change.emit({ type: 'goal.moved', task: input.id, footing });
  const told = amend(change, { ...input, conflicts: footing.conflicts.length > 0 });
  const conflicts =
    footing.conflicts.length > 0
      ? ` The two conflict in ${footing.conflicts.join(', ')}. Keep both sides' intent there, and leave no conflict marker.`
      : '';
  for (const name of told)
    tell(
      change,
      name,
      `The operator's branch has moved since ${input.id} began, and is now merged into its work.${conflicts}`,
    );
  return told;
}

export function previewOf(state: State, goal: string): Agent | undefined {
  return state.agents.find(({ preview }) => preview?.goal === goal);
}

/** Whether to collect the operator's edits from a `try` checkout: true once its command and its goal have ended. */
export function awaitsSettling(state: State, { preview, stopped, process }: Agent): boolean {
  if (!preview || preview.settled || stopped === null || process) return false;
  return !isOpen(findTask(state, preview.goal) ?? { state: 'done' });
}

/** Runs the operator's `try` command in a checkout of a goal. Returns the new agent's name. */
export function startPreview(
  change: Change,
  input: { goal: string; argv: string[]; path: string; seen: string },
): string {
  const { goal, argv, path, seen } = input;
  const earlier = previewOf(change.state, goal);
  if (earlier) archiveAgent(change, earlier);
  const agent = run(change, { name: freeName(change.state, `try-${goal}`), cmd: argv });
  change.emit({ type: 'agent.housed', agent, workspace: { path, shared: false } });
  change.emit({ type: 'preview.started', agent, goal, seen });
  return agent;
}

/** Records that a `try` checkout was scanned for edits. If it had any, resubmits the goal. */
export function previewSettled(
  change: Change,
  input: { agent: string; seen: string; footing: BranchPosition | null },
): void {
  const { seen, footing } = input;
  const id = findAgent(change.state, input.agent)?.preview?.goal;
  if (!id) return;
  change.emit({ type: 'preview.settled', agent: input.agent, seen });
  if (footing) resubmitEdited(change, id, footing);
}

/** Why the team may still need a task's worktree and branch. Null once it is finished with them. */
export function taskNeed(state: State, task: Task | undefined): string | null {
  const goal = findTask(state, task?.goal ?? null);
  if (!goal) return null;
  const open = state.tasks.find(
    (other) => isOpen(other) && (other.goal === goal.id || other.dependsOn.includes(goal.id)),
  );
  if (open) return `${open.id} is ${open.state}`;
  return state.decisions.some((decision) => decision.task === goal.id) ? `${goal.id} waits for you` : null;
}

export function agentNeed(state: State, agent: Agent): string | null {
  if (agent.stopped === null || agent.process) return `${agent.name} is running`;
  if (agent.preview?.settled === false) return `its edits are not yet added to ${agent.preview.goal}`;
  return taskNeed(state, findTask(state, agent.preview?.goal ?? agent.task));
}

export function applyToLanding(state: State, entry: Entry): void {
  const taskOf = (id: string): Task | undefined => find(state.tasks, (task) => task.id === id);
  const agentOf = (name: string): Agent | undefined => find(state.agents, (agent) => agent.name === name);
  switch (entry.type) {
    case 'task.landed':
      if (entry.onto) Object.assign(taskOf(entry.task) ?? {}, { landedOn: entry.onto });
      break;
    case 'task.restored':
      state.tasks.push({ ...entry.record, restored: true });
      break;
    case 'goal.moved': {
      const goal = taskOf(entry.task);
      if (!goal) break;
      Object.assign(goal, entry.footing);
      if (goal.tip) goal.tip = entry.footing.commit;
      if (goal.verification === 'passed') goal.verification = 'unverified';
      goal.evidence = undefined;
      break;
    }
    case 'goal.unlanded': {
      const goal = taskOf(entry.task);
      if (!goal) break;
      goal.landed = null;
      delete goal.landedOn;
      const proof = proofOf(goal);
      if (proof && entry.again) goal.proof = { ...proof, reappliedAs: entry.again };
      if (entry.into)
        Object.assign(goal, { commit: null, result: `${goal.result}\n\nIts work is now part of ${entry.into}.` });
      break;
    }
    case 'preview.started':
      Object.assign(agentOf(entry.agent) ?? {}, { preview: { goal: entry.goal, seen: entry.seen, settled: false } });
      break;
    case 'agent.launched':
      Object.assign(agentOf(entry.agent)?.preview ?? {}, { settled: false });
      break;
    case 'preview.settled': {
      const agent = agentOf(entry.agent);
      Object.assign(agent?.preview ?? {}, { seen: entry.seen, settled: agent?.process === null });
      break;
    }
    case 'agent.adopted':
      Object.assign(agentOf(entry.agent) ?? {}, { adopted: entry.transcript });
      break;
    case 'turn.ended':
      delete agentOf(entry.agent)?.adopted;
      break;
  }
}
