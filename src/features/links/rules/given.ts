import {
  type Change,
  capOf,
  dependenciesOf,
  endTask,
  findTask,
  haltOf,
  isCutOff,
  markCopies,
  meterOf,
  openTaskOf,
  spent,
  tell,
  wording,
} from '../../../kernel/index.ts';
import { type Agent, OPERATOR } from '../../../protocol/agent.ts';
import type { OpenMessage } from '../../../protocol/mail.ts';
import { placeText } from '../../../protocol/remote.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import type { Link, Parcel } from '../records.ts';
import { findLink, linkNamed } from './queries.ts';

/** What the agent that stands here for another team's needs of git next. */
export function nextTransfer(state: State, agent: Agent): 'push' | 'fetch' | null {
  const [task, link] = [openTaskOf(state, agent), findLink(state, agent.link)];
  if (!link || agent.stopped !== null || agent.paused || task?.state !== 'running' || task.base === null) return null;
  const given = link.given.find((each) => each.task === task.id);
  if (!given) return haltOf(state, agent) ? null : 'push';
  return given.back ? 'fetch' : null;
}

/** The other repository has `base`. A task that was sent back goes out again, with the mail that says why. */
export function pushed(change: Change, input: { agent: string; base: string }): void {
  const agent = change.agent(input.agent);
  if (nextTransfer(change.state, agent) !== 'push') return;
  const [task, link] = [change.task(agent.task ?? ''), linkNamed(change.state, agent.link ?? '')];
  const mail = unheard(change.state, agent);
  const text = [
    task.parent ? markCopies(change.state, wording(change, task)) : wording(change, task),
    ...dependenciesOf(change.state, task).map(
      ({ id, result }) => `It comes after ${id}, which ended with:\n${markCopies(change.state, result ?? '')}`,
    ),
    ...(task.briefed ? ['Your files hold an earlier attempt at it.'] : []),
    ...mail.map((message) => `From ${message.from}:\n${message.text}`),
  ].join('\n\n');
  for (const { id } of mail) change.emit({ type: 'mail.delivered', id });
  change.emit({ type: 'task.briefed', task: task.id, briefed: true });
  change.emit({
    type: 'link.posted',
    link: link.name,
    parcel: { kind: 'task', role: task.role, text, base: input.base, budgetUsd: budgetLeft(change, task) },
  });
  change.emit({ type: 'link.given', link: link.name, given: { task: task.id, ref: link.sent + 1, back: null } });
}

export function resultArrived(change: Change, link: Link, result: Extract<Parcel, { kind: 'result' }>): void {
  const task = givenAs(change.state, link, result.ref);
  if (!task) return;
  const { ref, commit, text, costUsd, tokens = 0 } = result;
  spent(change, { agent: task.agent, costUsd, tokens, contextPercent: null });
  if (result.done) {
    change.emit({ type: 'link.given', link: link.name, given: { task: task.id, ref, back: { commit, text } } });
    return;
  }
  change.emit({ type: 'link.settled', link: link.name, task: task.id });
  endTask(change, task.id, { state: 'failed', result: `The team ${link.name} did not finish it. ${text}` });
}

/** Its worktree now holds what came back, which is a claim like any closing: our own check and merge follow. */
export function fetched(change: Change, input: { agent: string; tree: string }): void {
  const agent = change.agent(input.agent);
  if (nextTransfer(change.state, agent) !== 'fetch') return;
  const [task, link] = [change.task(agent.task ?? ''), linkNamed(change.state, agent.link ?? '')];
  const summary = link.given.find((given) => given.task === task.id)?.back?.text ?? '';
  const signals = { memory: null, evolution: null, flag: null, recommendation: null };
  change.emit({ type: 'link.settled', link: link.name, task: task.id });
  // An amendment crossed the result on its way, so the task goes out again with it.
  if (unheard(change.state, agent).some(({ from }) => from === OPERATOR)) return;
  change.emit({ type: 'task.closed', task: task.id, role: task.role, closing: { summary, signals, tree: input.tree } });
  change.emit({ type: 'task.submitted', task: task.id, submission: change.state.seq + 1 });
}

/** A decision over there would otherwise wait unseen. */
export function blocked(change: Change, link: Link, { ref, text }: Extract<Parcel, { kind: 'blocked' }>): void {
  const task = givenAs(change.state, link, ref);
  if (!task || !link.place) return;
  const where = `${link.name} (${placeText(link.place)})`;
  tell(change, OPERATOR, `${task.id} waits for you in the dashboard of ${where}: ${headline(text, 300)}`);
}

export function recallTasks(change: Change, link: Link): void {
  for (const { task, ref } of link.given.filter(({ task }) => findTask(change.state, task)?.state !== 'running')) {
    change.emit({ type: 'link.posted', link: link.name, parcel: { kind: 'cancel', ref } });
    change.emit({ type: 'link.settled', link: link.name, task });
  }
}

/** A send-back, an amendment or a revival can open a task long after `unlink`. One that is back needs no link. */
export function failCutOff(change: Change): void {
  for (const { link, task: id } of change.state.agents.filter((agent) => isCutOff(change.state, agent))) {
    const task = findTask(change.state, id);
    if (task && isOpen(task) && !task.submission)
      endTask(change, task.id, { state: 'failed', result: `The link to ${link} was ended.` });
  }
}

function unheard({ mail }: State, { name }: Agent): OpenMessage[] {
  return mail.filter(({ to, state }) => to === name && state !== 'delivered');
}

function budgetLeft({ state, context }: Change, { goal }: Task): number | undefined {
  const meter = meterOf(state, { scope: 'goal', key: goal });
  const { usd } = capOf(state, context.config, meter);
  return usd === null ? undefined : Math.max(usd - meter.usd, 0.01);
}

function givenAs(state: State, link: Link, ref: number): Task | undefined {
  return findTask(state, link.given.find((given) => given.ref === ref)?.task ?? null);
}
