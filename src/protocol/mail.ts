import * as z from 'zod';
import { event } from './event.ts';

/** Untrusted text from outside the team, such as a web page, in the form that agents saw. */
export const OutsideText = z.object({
  /** The id in the markers that enclose the text. It never occurs in the text itself. */
  mark: z.string(),
  /** Where the text came from, in the supervisor's words, such as "issue #12". */
  source: z.string(),
  text: z.string(),
});
export type OutsideText = z.infer<typeof OutsideText>;

export const MessageType = z.enum(['task', 'question', 'answer', 'status', 'info']);
export type MessageType = z.infer<typeof MessageType>;

export const Receipt = z.enum(['queued', 'handed', 'delivered', 'answered', 'bounced']);
export type Receipt = z.infer<typeof Receipt>;

export const Message = z.object({
  id: z.string(),
  at: z.number(),
  /** An agent, `operator`, `nexus` or `external`. */
  from: z.string(),
  /** The unverified sender, for mail that a script left as a file in `bus/drop/`. */
  claimed: z.string().nullable(),
  to: z.string(),
  type: MessageType,
  replyTo: z.string().nullable(),
  text: z.string(),
  /** Tags a notice from the supervisor, so that unread notices on one topic do not pile up. */
  topic: z.enum(['restarted', 'carry on']).optional(),
  /** The part that the operator wrote, if their message also quotes someone else. */
  ownWords: z.string().optional(),
});
export type Message = z.infer<typeof Message>;

/** A message that is not yet delivered, or a question that is not yet answered. */
export const OpenMessage = Message.extend({
  state: z.enum(['queued', 'handed', 'delivered']),
  /** How many times the recipient was told of this message since it last read any part of it. */
  notices: z.int(),
  /** Counts reminders to answer or, if the recipient is on another team, wake-ups of the asker. */
  reminders: z.int(),
  /** How many characters of the message the recipient has fetched so far. */
  offset: z.int(),
  /** Delivery is confirmed once this text appears in the recipient's transcript. */
  proof: z.string().nullable(),
});
export type OpenMessage = z.infer<typeof OpenMessage>;

/** Finds the ids of the messages that a piece of transcript shows as delivered. */
export function mailIn(text: string): string[] {
  return text.match(/(?<=\[\w{8}\] end of |The operator says \()m\d+/g) ?? [];
}

const id = z.string();

export const MailEvent = z.discriminatedUnion('type', [
  event('mail.queued', { message: Message }),
  /** `patterns` names any prompt injections removed. If so, `original` is the text before that. */
  event('outside.admitted', { outside: OutsideText, patterns: z.array(z.string()), original: z.string().nullable() }),
  event('mail.announced', { ids: z.array(id) }),
  event('mail.reminded', { id }),
  event('mail.paged', { id, offset: z.int() }),
  event('mail.handed', { id, proof: z.string() }),
  /** If `message` is set, even delivered mail is queued again, as its reader has forgotten it. */
  event('mail.requeued', { id, message: Message.optional() }),
  event('mail.delivered', { id }),
  event('mail.answered', { id }),
  event('mail.bounced', { id, reason: z.string() }),
  /** Records that a file from `bus/drop/` was posted, so that a copy left by a crash is not posted again. */
  event('mail.collected', { file: z.string() }),
]);

/** Splits `agent@team`. Null for an address within the team. */
export function splitAddress(address: string): { agent: string; team: string } | null {
  const [, agent, team] = /^([\w-]{1,32})@([\w-]{1,32})$/.exec(address.toLowerCase()) ?? [];
  return agent && team ? { agent, team } : null;
}
