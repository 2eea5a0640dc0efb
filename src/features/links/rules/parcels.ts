import {
  type Change,
  capOf,
  dependenciesOf,
  endTask,
  findAgent,
  findRole,
  findTask,
  haltOf,
  hasRoom,
  isCutOff,
  markAnswered,
  markCopies,
  meterOf,
  openTaskOf,
  post,
  spent,
  startDuty,
  tell,
  unknownAgent,
  unknownTeam,
  whyUnavailable,
  wording,
} from '../../../kernel/index.ts';
import { type Agent, EVERYONE, OPERATOR } from '../../../protocol/agent.ts';
import type { Event } from '../../../protocol/events.ts';
import { type OpenMessage, splitAddress } from '../../../protocol/mail.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { placeText } from '../../../protocol/remote.ts';
import type { State } from '../../../protocol/state.ts';
import { isOpen, type Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { LINKED, type Link, type Parcel } from '../records.ts';

export function findLink(state: State, name: string | null): Link | undefined {
  return state.links.find((link) => link.name === name?.toLowerCase());
}

export function linkNamed(state: State, name: string): Link {
  const link = findLink(state, name);
  if (!link) throw new Refusal('team-not-found', unknownTeam(state, name));
  return link;
}

export function isAwaited(state: State, name: string): boolean {
  const hasTask = state.agents.some((agent) => agent.link === name && openTaskOf(state, agent)?.state === 'running');
  return hasTask || (findLink(state, name)?.outbox.length ?? 0) > 0;
}

type Of<Kind> = Extract<Parcel, { kind: Kind }>;

/** Bounces mail addressed to a team that is no longer linked, including mail sent as `unlink` cancels tasks. */
export function bounceUnlinked(change: Change): void {
  for (const message of change.state.mail) {
    const team = splitAddress(message.to)?.team;
    if (team && !findLink(change.state, team)) bounceRemote(change, message, `The link to ${team} was ended.`);
  }
}

/** Forwards mail to the linked team, including mail for the agent of a task that we sent there. */
export function forwardMail(change: Change, link: Link): void {
  const { state } = change;
  for (const { id, from, to, type, replyTo, text, notices, state: receipt } of state.mail) {
    if (receipt !== 'queued' || notices > 0) continue;
    const address = splitAddress(to);
    const given = link.given.find(({ task, back }) => !back && findTask(state, task)?.agent === to);
    if (address?.team !== link.name && !given) continue;
    const taken = link.taken.find(({ task }) => findTask(state, task)?.agent === from);
    change.emit({ type: 'mail.announced', ids: [id] });
    send(change, link, {
      kind: 'mail',
      id,
      from: splitAddress(from)?.agent ?? from,
      to: address?.agent ?? to,
      ref: (given ?? taken)?.ref ?? null,
      type,
      replyTo: link.letters.find(({ ours }) => ours === replyTo)?.theirs ?? null,
      text,
    });
  }
}

/** Delivers a linked team's mail. The sender becomes `agent@team`, so even its operator has no authority here. */
export function mailArrived(change: Change, link: Link, parcel: Of<'mail'>): void {
  const { state } = change;
  const agentOf = (tasks: { task: string; ref: number }[]): string | undefined =>
    findTask(state, tasks.find(({ ref }) => ref === parcel.ref)?.task ?? null)?.agent;
  const isForTask = !link.place && parcel.ref !== null;
  const agent = findAgent(state, isForTask ? (agentOf(link.taken) ?? '') : parcel.to);
  const to = parcel.to === OPERATOR ? OPERATOR : agent && !agent.argv && agent.name;
  if (!to) {
    const bounce = isForTask ? 'Its task has ended.' : noReader(state, parcel.to);
    send(change, link, { kind: 'receipt', id: parcel.id, bounce });
    return;
  }
  const from = agentOf(link.given) ?? `${parcel.from.toLowerCase()}@${link.name}`;
  const { type, replyTo, text } = parcel;
  const ours = post(change, { from, to, type, replyTo, text });
  change.emit({ type: 'link.lettered', link: link.name, ours, theirs: parcel.id });
  if (replyTo) markAnswered(change, replyTo, from, to);
}

function noReader(state: State, name: string): string {
  return name === EVERYONE ? 'A broadcast cannot be sent to a linked team.' : unknownAgent(state, name);
}

export function sendReceipt(change: Change, event: Event): void {
  if (event.type !== 'mail.delivered' && event.type !== 'mail.bounced') return;
  for (const link of change.state.links) {
    const id = link.letters.find(({ ours }) => ours === event.id)?.theirs;
    const bounce = event.type === 'mail.bounced' ? event.reason : null;
    if (id) send(change, link, { kind: 'receipt', id, bounce });
  }
}

export function receiptArrived(change: Change, link: Link, { id, bounce }: Of<'receipt'>): void {
  const message = change.state.mail.find((open) => open.id === id);
  if (!message || (splitAddress(message.to)?.team ?? findAgent(change.state, message.to)?.link) !== link.name) return;
  // If the operator's message reached a remote task too late, it stays queued here and the task is sent out again.
  if (bounce !== null && message.from === OPERATOR && !splitAddress(message.to)) return;
  if (bounce !== null) bounceRemote(change, message, headline(bounce, 300));
  else if (message.state !== 'delivered') change.emit({ type: 'mail.delivered', id });
}

/** Bounces mail meant for a linked team. The sender is told by mail, since its `send` call has already returned. */
function bounceRemote(change: Change, { id, from, to }: OpenMessage, reason: string): void {
  change.emit({ type: 'mail.bounced', id, reason });
  if (from === OPERATOR || findAgent(change.state, from))
    tell(change, from, `Your message ${id} to ${to} bounced: ${reason}`);
}

/** The next git transfer for a task given to a linked team. `agent` is the local stand-in for the remote agent. */
export function nextTransfer(state: State, agent: Agent): 'push' | 'fetch' | null {
  const [task, link] = [openTaskOf(state, agent), findLink(state, agent.link)];
  if (!link || agent.stopped !== null || agent.paused || task?.state !== 'running' || task.base === null) return null;
  const given = link.given.find((each) => each.task === task.id);
  if (!given) return haltOf(state, agent) ? null : 'push';
  return given.back ? 'fetch' : null;
}

/** Sends a task to the linked team once its `base` commit is pushed. A retried task includes the mail that says why. */
export function pushed(change: Change, input: { agent: string; base: string }): void {
  const agent = change.agent(input.agent);
  if (nextTransfer(change.state, agent) !== 'push') return;
  const [task, link] = [change.task(agent.task ?? ''), linkNamed(change.state, agent.link ?? '')];
  const mail = undelivered(change.state, agent);
  const text = [
    task.parent ? markCopies(change.state, wording(change, task)) : wording(change, task),
    ...dependenciesOf(change.state, task).map(
      ({ id, result }) => `It comes after ${id}, which ended with:\n${markCopies(change.state, result ?? '')}`,
    ),
    ...(task.briefed ? ['Your files contain an earlier attempt at this task.'] : []),
    ...mail.map((message) => `From ${message.from}:\n${message.text}`),
  ].join('\n\n');
  for (const { id } of mail) change.emit({ type: 'mail.delivered', id });
  change.emit({ type: 'task.briefed', task: task.id, briefed: true });
  send(change, link, { kind: 'task', role: task.role, text, base: input.base, budgetUsd: budgetLeft(change, task) });
  // Read the number anew, since receipts for the mail may have gone first.
  const ref = linkNamed(change.state, link.name).sent;
  change.emit({ type: 'link.given', link: link.name, given: { task: task.id, ref, back: null } });
}

export function resultArrived(change: Change, link: Link, result: Of<'result'>): void {
  const { ref, commit, text, costUsd, tokens = 0 } = result;
  const recalled = link.recalled.find((each) => each.ref === ref);
  const task = givenAs(change.state, link, ref) ?? findTask(change.state, recalled?.task ?? null);
  if (recalled) change.emit({ type: 'link.charged', link: link.name, ref });
  if (task && findAgent(change.state, task.agent))
    spent(change, { agent: task.agent, costUsd, tokens, contextPercent: null });
  if (!task || recalled) return;
  if (result.done) {
    change.emit({ type: 'link.given', link: link.name, given: { task: task.id, ref, back: { commit, text } } });
    return;
  }
  change.emit({ type: 'link.settled', link: link.name, task: task.id });
  endTask(change, task.id, { state: 'failed', result: `The team ${link.name} did not finish it. ${text}` });
}

/** Submits the fetched result like any local result, so that this team's own check and merge still run. */
export function fetched(change: Change, input: { agent: string; tree: string }): void {
  const agent = change.agent(input.agent);
  if (nextTransfer(change.state, agent) !== 'fetch') return;
  const [task, link] = [change.task(agent.task ?? ''), linkNamed(change.state, agent.link ?? '')];
  const summary = link.given.find((given) => given.task === task.id)?.back?.text ?? '';
  const signals = { memory: null, evolution: null, flag: null, recommendation: null };
  change.emit({ type: 'link.settled', link: link.name, task: task.id });
  // The operator amended the task while the result was in transit, so the task is sent out again with the amendment.
  if (undelivered(change.state, agent).some(({ from }) => from === OPERATOR)) return;
  change.emit({ type: 'task.closed', task: task.id, role: task.role, closing: { summary, signals, tree: input.tree } });
  change.emit({ type: 'task.submitted', task: task.id, submission: change.state.seq + 1 });
}

export function blocked(change: Change, link: Link, { ref, text }: Of<'blocked'>): void {
  const task = givenAs(change.state, link, ref);
  if (!task || !link.place) return;
  const where = `${link.name} (${placeText(link.place)})`;
  tell(change, OPERATOR, `${task.id} waits for you in the dashboard of ${where}: ${headline(text, 300)}`);
}

export function cancelRemoteTasks(change: Change, link: Link): void {
  for (const { task, ref, back } of link.given.filter(
    ({ task }) => findTask(change.state, task)?.state !== 'running',
  )) {
    send(change, link, { kind: 'cancel', ref });
    if (!back) change.emit({ type: 'link.recalled', link: link.name, task, ref });
    change.emit({ type: 'link.settled', link: link.name, task });
  }
}

/** Fails unsubmitted tasks whose link is gone, such as a task reopened after `unlink`. */
export function failUnlinked(change: Change): void {
  for (const { link, task: id } of change.state.agents.filter((agent) => isCutOff(change.state, agent))) {
    const task = findTask(change.state, id);
    if (task && isOpen(task) && !task.submission)
      endTask(change, task.id, { state: 'failed', result: `The link to ${link} was ended.` });
  }
}

function undelivered({ mail }: State, { name }: Agent): OpenMessage[] {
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

/** Turns a linked team's task into a local goal, under this team's own roles, permissions, check and budget. */
export function take(change: Change, link: Link, ref: number, order: Of<'task'>): void {
  const role = findRole(change.context, order.role);
  if (!role || !hasRoom(change.state)) {
    const text = role
      ? 'The linked team is at its limit of agents.'
      : `The linked team's role "${headline(order.role, 40)}" ${whyUnavailable(change.state, order.role)}.`;
    send(change, link, { kind: 'result', ref, done: false, text, commit: null, costUsd: 0 });
    return;
  }
  const { goalUsd } = change.context.config.budget;
  const task = startDuty(change, role, {
    text: `${order.text}\n\nThis task is from the linked team ${link.name}.`,
    origin: { commit: order.base, branch: null, snapshot: null },
    duty: { kind: LINKED, ref: link.name, asked: true },
    budgetUsd: order.budgetUsd && Math.min(order.budgetUsd, goalUsd ?? order.budgetUsd),
  });
  change.emit({ type: 'link.taken', link: link.name, taken: { task, ref, told: null } });
}

export function cancelTaken(change: Change, link: Link, ref: number): void {
  const task = findTask(change.state, link.taken.find((taken) => taken.ref === ref)?.task ?? null);
  if (task && isOpen(task))
    endTask(change, task.id, { state: 'cancelled', result: `${link.name} cancelled the task.` });
}

export function reportTaken(change: Change, link: Link): void {
  for (const { task: id, ref, told } of link.taken) {
    const task = change.task(id);
    const decision = change.state.decisions.findLast(
      (open) => findTask(change.state, open.task ?? (open.agent && change.agent(open.agent).task))?.goal === id,
    );
    if (!isOpen(task)) {
      const [done, text] = [task.state === 'done', markCopies(change.state, task.result ?? '')];
      const { usd: costUsd, tokens } = meterOf(change.state, { scope: 'goal', key: id });
      send(change, link, { kind: 'result', ref, done, text, commit: task.commit, costUsd, tokens });
      change.emit({ type: 'link.settled', link: link.name, task: id });
    } else if (decision && Number(decision.id.slice(1)) > Number(told?.slice(1) ?? 0)) {
      send(change, link, { kind: 'blocked', ref, text: decision.text });
      change.emit({ type: 'link.taken', link: link.name, taken: { task: id, ref, told: decision.id } });
    }
  }
}

function send(change: Change, { name }: Link, parcel: Parcel): void {
  change.emit({ type: 'link.posted', link: name, parcel });
}
