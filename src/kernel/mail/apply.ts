import { EXTERNAL, OPERATOR } from '../../protocol/agent.ts';
import type { Entry } from '../../protocol/events.ts';
import { type OpenMessage, splitAddress } from '../../protocol/mail.ts';
import type { State } from '../../protocol/state.ts';
import { find, findAll, update, without } from '../lists.ts';

const UNREAD = { state: 'queued', notices: 0, reminders: 0, offset: 0, proof: null } as const;

export function applyToMail(state: State, entry: Entry): void {
  const set = (id: string, fields: Partial<OpenMessage>): void =>
    update(state.mail, (message) => message.id === id, fields);
  const withId = (id: string): OpenMessage | undefined => find(state.mail, (message) => message.id === id);
  const close = (id: string): void => {
    state.mail = without(state.mail, (message) => message.id === id);
  };
  switch (entry.type) {
    case 'mail.queued':
      state.counters.message += 1;
      // A spread would give each message a hidden class of its own, which makes a search of the mail many times slower.
      state.mail.push(Object.assign({}, entry.message, UNREAD));
      break;
    case 'mail.announced':
      for (const message of findAll(state.mail, ({ id }) => entry.ids.includes(id))) message.notices += 1;
      break;
    case 'agent.launched':
      for (const message of findAll(state.mail, ({ to }) => to === entry.agent)) message.notices = 0;
      break;
    case 'mail.reminded':
      set(entry.id, { reminders: (withId(entry.id)?.reminders ?? 0) + 1 });
      break;
    case 'mail.paged':
      set(entry.id, { offset: entry.offset, notices: 1 });
      break;
    case 'mail.handed':
      set(entry.id, { state: 'handed', proof: entry.proof });
      break;
    case 'mail.requeued': {
      if (entry.message) {
        const mail = [...without(state.mail, ({ id }) => id === entry.id), { ...entry.message, ...UNREAD }];
        state.mail = mail.sort((one, other) => Number(one.id.slice(1)) - Number(other.id.slice(1)));
        break;
      }
      // Count a requeue toward the limit on wake-ups, so that unconfirmed mail cannot wake an agent for ever.
      const notices = (withId(entry.id)?.notices ?? 0) + 1;
      set(entry.id, { state: 'queued', offset: 0, proof: null, notices });
      break;
    }
    case 'mail.delivered': {
      const message = withId(entry.id);
      const reader = message && (splitAddress(message.to)?.agent ?? message.to);
      const awaitsAnswer = message?.type === 'question' && message.from !== EXTERNAL && reader !== OPERATOR;
      if (awaitsAnswer) set(entry.id, { state: 'delivered', text: '' });
      else close(entry.id);
      break;
    }
    case 'mail.answered':
    case 'mail.bounced':
      close(entry.id);
      break;
    case 'mail.collected':
      state.lastCollected = entry.file;
      break;
  }
}
