import { find, remove } from '../../../kernel/index.ts';
import type { Entry } from '../../../protocol/events.ts';
import type { State } from '../../../protocol/state.ts';
import type { Link } from '../records.ts';

/** A reply to an older message still arrives, but not as a reply. */
const RECENT_LETTERS = 200;

export function applyToLinks(state: State, entry: Entry): void {
  if (entry.type === 'link.made') {
    const { name, key, place } = entry;
    state.links.push({ name, key, place, sent: 0, received: 0, outbox: [], letters: [], given: [], taken: [] });
  }
  const link = 'link' in entry ? find(state.links, ({ name }) => name === entry.link) : undefined;
  if (link) applyToLink(state, link, entry);
}

function applyToLink(state: State, link: Link, entry: Entry): void {
  switch (entry.type) {
    case 'link.removed':
      remove(state.links, ({ name }) => name === entry.link);
      break;
    case 'link.posted':
      link.sent += 1;
      link.outbox.push({ number: link.sent, parcel: entry.parcel });
      break;
    case 'link.acknowledged':
      link.outbox = link.outbox.filter(({ number }) => number > entry.number);
      break;
    case 'link.received':
      link.received = entry.number;
      break;
    case 'link.lettered':
      link.letters.push({ ours: entry.ours, theirs: entry.theirs });
      if (link.letters.length > RECENT_LETTERS)
        remove(link.letters, ({ ours }) => !state.mail.some(({ id }) => id === ours));
      break;
    case 'link.given':
      link.given = [...link.given.filter(({ task }) => task !== entry.given.task), entry.given];
      break;
    case 'link.taken':
      link.taken = [...link.taken.filter(({ task }) => task !== entry.taken.task), entry.taken];
      break;
    case 'link.settled':
      remove(link.given, ({ task }) => task === entry.task);
      remove(link.taken, ({ task }) => task === entry.task);
      break;
  }
}
