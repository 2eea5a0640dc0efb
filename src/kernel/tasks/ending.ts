import { type Agent, OPERATOR, SUPERVISOR } from '../../protocol/agent.ts';
import type { Input } from '../../protocol/commands.ts';
import type { Event } from '../../protocol/events.ts';
import { heldLines } from '../../protocol/held.ts';
import { proofLine, proofWarnings } from '../../protocol/proof.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { isOpen, type Origin, reportsToSupervisor, type Task, type Verification } from '../../protocol/task.ts';
import { count } from '../../protocol/text.ts';
import { restart, stopAgent } from '../agents/restart.ts';
import type { Change } from '../change.ts';
import { openDecision, withdraw } from '../decisions/open.ts';
import { features } from '../extensions.ts';
import { proofOf } from '../goals/proof.ts';
import { isWaitedOn, post, tell, tellLater, unread } from '../mail/post.ts';
import { bounceQuestion } from '../mail/questions.ts';
import { paragraphs, withCaveats } from '../prose.ts';
import { concernsOf, evidenceOf, fileList, warningsOf } from './concerns.ts';
import { inheritedWork, openTaskOf, subtasksOf, titleOf } from './queries.ts';

export type Ending = {
  state: 'done' | 'failed' | 'cancelled';
  result: string;
  commit?: string | null;
  verification?: Verification;
  /** What the supervisor itself verified, as opposed to what the agent claimed. */
  evidence?: string;
  /** Leave the subtasks running, because a killed agent can be revived. */
  keepSubtasks?: boolean;
  /** Do not report the end, as when the dispatcher itself ended the task. */
  quiet?: boolean;
  /** The failure is not the role's fault, so it does not count toward suspending the role. */
  blameless?: boolean;
};

export function giveUp(change: Change, input: Input<'give-up'>): string {
  const agent = change.agent(change.context.caller);
  const task = openTaskOf(change.state, agent);
  if (task?.state !== 'running')
    throw new Refusal('no-open-task', 'You have no open task to give up. Just end your turn.');
  const blameless = change.state.baseChecks.some(({ commit, passed }) => commit === task.base && !passed);
  endTask(change, task.id, { state: 'failed', result: `${agent.name} gave up: ${input.reason}`, blameless });
  return task.id;
}

export function endTask(change: Change, id: string, ending: Ending): void {
  const { state, commit = null, verification = null } = ending;
  const result = withCaveats(change.state, change.task(id), ending.result);
  const { submission, touched } = change.task(id);
  change.emit({
    type: 'task.ended',
    task: id,
    state,
    result,
    commit,
    verification,
    ...(ending.evidence && { evidence: ending.evidence }),
  });
  // Keep a budget decision open, because it still applies to any subtasks that go on.
  withdraw(change, (decision) => decision.task === id && decision.subject.type !== 'budget');
  const task = change.task(id);
  if (state === 'failed' && !ending.blameless) for (const { roles } of features()) roles?.failed(change, task);
  const agent = change.agent(task.agent);
  if (!agent.standing && agent.task === id) stopAgent(change, agent.name, `${id} is ${state}`);
  if (agent.member && agent.task === id) releaseMember(change, agent);
  if (!ending.keepSubtasks) endBeneath(change, task);
  if (agent.standing && agent.task === id && state === 'cancelled') dropCancelledTask(change, agent, id);
  if (!ending.quiet && !reportsToSupervisor(task))
    report(change, task, submission?.commit ? submission.files : touched);
}

export function landed(change: Change, input: Omit<Extract<Event, { type: 'task.landed' }>, 'type'>): void {
  change.emit({ type: 'task.landed', ...input });
  withdraw(change, (decision) => decision.task === input.task);
  for (const { name, preview } of change.state.agents)
    if (preview?.goal === input.task) stopAgent(change, name, `${input.task} is landed`);
}

export function requireLandable(task: Task): { commit: string; origin: Origin } {
  if (task.parent)
    throw new Refusal('not-a-goal', `${task.id} is a subtask, and lands as part of its goal. Land ${task.goal}.`);
  if (task.landed) throw new Refusal('already-landed', `${task.id} is already landed.`);
  if (task.state !== 'done')
    throw new Refusal('not-done', `${task.id} is ${task.state}, and only a goal that is done can be landed.`);
  if (!task.origin)
    throw new Refusal(
      'shared-folder',
      `${task.id} was worked on in the project folder itself, so there is nothing to land.`,
    );
  if (!task.commit)
    throw new Refusal(
      'nothing-changed',
      paragraphs(
        `${task.id} changed nothing, so no check was run, and there is nothing to land.`,
        warningsOf(task, []),
      ),
    );
  return { commit: task.commit, origin: task.origin };
}

/** After a member (a permanent agent) ends a task, clears its parent and ends its process. */
function releaseMember(change: Change, { name, process }: Agent): void {
  change.emit({ type: 'agent.reassigned', agent: name, parent: null, model: null });
  if (process) restart(change, change.agent(name));
}

/** Tells a long-lived agent to stop a cancelled task. Otherwise it would keep working outside any goal's budget. */
function dropCancelledTask(change: Change, { name, stopped, activity }: Agent, id: string): void {
  if (stopped !== null) return;
  const reason = `${name}'s task ${id} was cancelled.`;
  for (const message of change.state.mail.filter(({ to }) => to === name)) {
    // Discard the task's text and any "carry on" message, because reading them would make the agent resume the task.
    if (message.from === SUPERVISOR || message.type === 'task')
      change.emit({ type: 'mail.bounced', id: message.id, reason });
    else if (message.state === 'delivered' && isWaitedOn(change.state, message))
      bounceQuestion(change, message, reason);
  }
  if (unread(change.state, name).length > 0) tell(change, name, `Your task ${id} was cancelled. Do no more of it.`);
  if (activity === 'working') restart(change, change.agent(name), { now: true });
}

function endBeneath(change: Change, task: Task): void {
  for (const { id } of subtasksOf(change.state, task.id)) {
    const subtask = change.task(id);
    if (!isOpen(subtask)) endBeneath(change, subtask);
    else if (!subtask.submission?.merge)
      endTask(change, id, { state: 'cancelled', result: `Its parent ${task.id} is ${task.state}.` });
  }
  for (const agent of change.state.agents) {
    if (agent.parent === task.agent && agent.standing && !openTaskOf(change.state, agent))
      stopAgent(change, agent.name, `${task.id} is ${task.state}`);
  }
}

function report(change: Change, task: Task, files: string[]): void {
  const evidence = evidenceOf(task);
  const concerns = task.state === 'done' ? concernsOf(task, subtasksOf(change.state, task.id)) : [];
  const own = change.agent(task.agent).key;
  const held = change.task(task.goal).held?.filter(({ worktree }) => task.parent && worktree === own) ?? [];
  const noticed = paragraphs(
    held.length > 0 && `Held back from its commit, for the operator to decide about: ${heldLines(held).join(' ')}`,
    warningsOf(task, subtasksOf(change.state, task.id)),
  );
  if (!task.parent && task.state === 'done' && task.origin && task.commit) {
    if (features().some(({ pull }) => pull?.asks(change.state, task))) return;
    const earlier = inheritedWork(change.state, task).filter((work) => !change.task(work.task.goal).landed);
    const also =
      earlier.length > 0 ? ` It brings in the work of ${earlier.map((work) => work.task.id).join(', ')} too.` : '';
    const proof = proofOf(task);
    const flags = concerns.length > 0 ? `${count(concerns.length, 'point')} flagged. ` : '';
    const left = task.held?.length ? `${count(task.held.length, 'file')} held back. ` : '';
    const text = `Land ${task.id} "${titleOf(task, 60)}"? ${proof ? `${proofLine(proof)} ` : ''}${flags}${left}${evidence}${also}`;
    openDecision(change, {
      subject: { type: 'landing' },
      agent: task.agent,
      task: task.id,
      text,
      detail: paragraphs(proof && proofWarnings(proof).join('\n'), noticed, task.result),
    });
    return;
  }
  // Report to a cancelled parent too, since it may be revived and will need the result.
  if (task.parent && ['done', 'failed'].includes(change.task(task.parent).state)) return;
  const said = task.state === 'done' ? `${task.agent} says:\n${task.result}` : task.result;
  const isAnswer = task.dispatcher === OPERATOR && task.state === 'done' && !task.commit;
  const changed = changesText(task, files);
  const summary = task.state === 'failed' && task.closing?.summary;
  const claimed = summary ? `${task.agent} had closed with:\n${withCaveats(change.state, task, summary)}` : '';
  const text = isAnswer
    ? paragraphs(
        `Answer to ${task.id}:${/^[#`|>*\d-]/.test(task.result ?? '') ? '\n\n' : ' '}${task.result}`,
        evidence,
        noticed,
      )
    : paragraphs(outcome(task, change.agent(task.agent), evidence), changed, noticed, said, claimed);
  if (task.dispatcher === OPERATOR) {
    const topic = task.state === 'failed' ? 'trouble' : 'result';
    post(change, { from: SUPERVISOR, to: OPERATOR, type: 'status', text, topic, task: task.id });
    return;
  }
  const isPart = task.parent !== null && task.state === 'done';
  if (isPart && change.task(task.goal).course?.fixing?.fixes.includes(task.id))
    tellLater(change, task.dispatcher, text);
  else tell(change, task.dispatcher, text, isPart ? 'result' : undefined);
}

/** A failed task may have changes that are missing from `files`. */
function changesText({ id, origin, branch, access, state }: Task, files: string[]): string {
  if (origin && files.length > 0) return `It changed ${fileList(files)}. \`diff ${id}\` shows how.`;
  return branch && access === 'write' && state === 'failed' ? `\`diff ${id}\` shows anything that it changed.` : '';
}

function outcome(task: Task, { stopped }: Agent, evidence: string): string {
  const name = `${task.id} (${task.agent}${task.source === 'gate' && task.parent ? ', whom the supervisor sent back for changes' : ''})`;
  if (task.state !== 'done') {
    const kept = task.branch ? ` Its work is not merged, and is kept on the branch ${task.branch}.` : '';
    const command = stopped === null ? `reassign ${task.id}` : `revive ${task.agent}`;
    const retry = task.state === 'failed' ? ` \`${command}\` opens it again.` : '';
    return `${name} ${task.state === 'failed' ? 'failed' : 'was cancelled'}.${kept}${retry}`;
  }
  if (task.commit)
    return `${name} is done${task.origin ? " and merged into the goal's branch, so your worktree has its work" : ''}. ${evidence}`;
  return task.access === 'write' ? `${name} is done, but changed no file, so no check was run.` : `${name} is done.`;
}

/** Returns a submitted task to `running` with no penalty, unless its merge has already begun. */
export function retract(change: Change, task: Task): void {
  if (task.submission && !task.submission.merge)
    change.emit({ type: 'task.reopened', task: task.id, state: 'running' });
}
