import { type Change, findAgent, findTask, markAnswered, post, tell, unknownAgent } from '../../../kernel/index.ts';
import { EVERYONE, OPERATOR } from '../../../protocol/agent.ts';
import type { OpenMessage } from '../../../protocol/mail.ts';
import { splitAddress } from '../../../protocol/mail.ts';
import type { State } from '../../../protocol/state.ts';
import { headline } from '../../../protocol/text.ts';
import type { Link, Parcel } from '../records.ts';
import { findLink } from './queries.ts';

type Of<Kind> = Extract<Parcel, { kind: Kind }>;

/** Not a part of `unlink`, since the tasks that it cancels leave more mail for that team. */
export function bounceCutOff(change: Change): void {
  for (const message of change.state.mail) {
    const team = splitAddress(message.to)?.team;
    if (team && !findLink(change.state, team)) bounceAbroad(change, message, `The link to ${team} was ended.`);
  }
}

/** Mail to an agent that stands for a task of ours over there goes to whoever has that task. */
export function forwardMail(change: Change, link: Link): void {
  const { state } = change;
  for (const { id, from, to, type, replyTo, text, notices, state: receipt } of state.mail) {
    if (receipt !== 'queued' || notices > 0) continue;
    const address = splitAddress(to);
    const given = link.given.find(({ task, back }) => !back && findTask(state, task)?.agent === to);
    if (address?.team !== link.name && !given) continue;
    const taken = link.taken.find(({ task }) => findTask(state, task)?.agent === from);
    change.emit({ type: 'mail.announced', ids: [id] });
    change.emit({
      type: 'link.posted',
      link: link.name,
      parcel: {
        kind: 'mail',
        id,
        from: splitAddress(from)?.agent ?? from,
        to: address?.agent ?? to,
        ref: (given ?? taken)?.ref ?? null,
        type,
        replyTo: link.letters.find(({ ours }) => ours === replyTo)?.theirs ?? null,
        text,
      },
    });
  }
}

/** The sender is `agent@team`, so not even the other team's operator speaks with the authority of ours. */
export function mailArrived(change: Change, link: Link, parcel: Of<'mail'>): void {
  const { state } = change;
  const agentOf = (tasks: { task: string; ref: number }[]): string | undefined =>
    findTask(state, tasks.find(({ ref }) => ref === parcel.ref)?.task ?? null)?.agent;
  const isForTask = !link.place && parcel.ref !== null;
  const agent = findAgent(state, isForTask ? (agentOf(link.taken) ?? '') : parcel.to);
  const to = parcel.to === OPERATOR ? OPERATOR : agent && !agent.argv && agent.name;
  if (!to) {
    const bounce = isForTask ? 'Its task has ended.' : noReader(state, parcel.to);
    change.emit({ type: 'link.posted', link: link.name, parcel: { kind: 'receipt', id: parcel.id, bounce } });
    return;
  }
  const from = agentOf(link.given) ?? `${parcel.from.toLowerCase()}@${link.name}`;
  const { type, replyTo, text } = parcel;
  const ours = post(change, { from, to, type, replyTo, text });
  change.emit({ type: 'link.lettered', link: link.name, ours, theirs: parcel.id });
  if (replyTo) markAnswered(change, replyTo, from, to);
}

function noReader(state: State, name: string): string {
  return name === EVERYONE ? 'A broadcast stays within its own team.' : unknownAgent(state, name);
}

export function sendReceipts(change: Change, link: Link): void {
  for (const event of [...change.events]) {
    if (event.type !== 'mail.delivered' && event.type !== 'mail.bounced') continue;
    const id = link.letters.find(({ ours }) => ours === event.id)?.theirs;
    const bounce = event.type === 'mail.bounced' ? event.reason : null;
    if (id) change.emit({ type: 'link.posted', link: link.name, parcel: { kind: 'receipt', id, bounce } });
  }
}

export function receiptArrived(change: Change, link: Link, { id, bounce }: Of<'receipt'>): void {
  const message = change.state.mail.find((open) => open.id === id);
  if (!message || (splitAddress(message.to)?.team ?? findAgent(change.state, message.to)?.link) !== link.name) return;
  // The operator's words that came too late for a task wait here, and send it out again.
  if (bounce !== null && message.from === OPERATOR && !splitAddress(message.to)) return;
  if (bounce !== null) bounceAbroad(change, message, headline(bounce, 300));
  else if (message.state !== 'delivered') change.emit({ type: 'mail.delivered', id });
}

/** By now the sender has gone on, so it hears by mail. */
export function bounceAbroad(change: Change, { id, from, to }: OpenMessage, reason: string): void {
  change.emit({ type: 'mail.bounced', id, reason });
  if (from === OPERATOR || findAgent(change.state, from))
    tell(change, from, `Your message ${id} to ${to} bounced: ${reason}`);
}
