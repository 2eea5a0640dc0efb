import { type Change, recordFrames } from '../../../kernel/index.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import type { Link, Numbered } from '../records.ts';
import { blocked, recallTasks, resultArrived } from './given.ts';
import { forwardMail, mailArrived, receiptArrived, sendReceipts } from './mail.ts';
import { findLink, linkNamed } from './queries.ts';
import { cancelTaken, reportTaken, take } from './taken.ts';

export function link(change: Change, input: Pick<Link, 'name' | 'key' | 'place'>): void {
  if (findLink(change.state, input.name))
    throw new Refusal(
      'name-taken',
      `A team named ${input.name} is linked already. Choose another name, or \`unlink\` that one.`,
    );
  change.emit({ type: 'link.made', ...input });
}

export function unlink(change: Change, input: { name: string }): void {
  const link = linkNamed(change.state, input.name);
  for (const { ref } of link.taken) cancelTaken(change, link, ref);
  change.emit({ type: 'link.removed', link: link.name });
}

/** Its effect and its number are journalled together, so a parcel that is sent again does nothing. */
export function parcelArrived(change: Change, { link: name, number, parcel }: Numbered & { link: string }): void {
  const link = linkNamed(change.state, name);
  if (number <= link.received) return;
  change.emit({ type: 'link.received', link: name, number });
  if ('text' in parcel) recordFrames(change, { source: `a text that the team ${name} quotes`, text: parcel.text });
  if (parcel.kind === 'mail') mailArrived(change, link, parcel);
  else if (parcel.kind === 'receipt') receiptArrived(change, link, parcel);
  else if (parcel.kind === 'task') take(change, link, number, parcel);
  else if (parcel.kind === 'cancel') cancelTaken(change, link, parcel.ref);
  else if (parcel.kind === 'blocked') blocked(change, link, parcel);
  else resultArrived(change, link, parcel);
}

/** The other team has every parcel up to that number in its journal. */
export function acknowledged(change: Change, input: { link: string; number: number }): void {
  const arrived = linkNamed(change.state, input.link).outbox.filter(({ number }) => number <= input.number);
  if (arrived.length > 0) change.emit({ type: 'link.acknowledged', ...input });
  for (const { parcel } of arrived) {
    if (parcel.kind === 'mail' && change.state.mail.some(({ id, state }) => id === parcel.id && state === 'queued'))
      change.emit({ type: 'mail.handed', id: parcel.id, proof: '' });
  }
}

/** Packs whatever this command has left for another team to hear. */
export function packParcels(change: Change): void {
  for (const { name } of change.state.links)
    for (const step of [sendReceipts, forwardMail, recallTasks, reportTaken])
      step(change, linkNamed(change.state, name));
}
