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
  /**
   * Tags a notice, so that notices on one topic do not pile up, or are read together. In the operator's feed, a `flag` is
   * a fault that an agent noticed, and `trouble` is news of work that has failed or stopped.
   */
  topic: z.enum(['restarted', 'carry on', 'result', 'flag', 'trouble']).optional(),
  /** The task that a note to the operator is about. */
  task: z.string().optional(),
  /** The message wakes nobody and prolongs no turn. It is read in its recipient's next turn, if there is one. */
  quiet: z.boolean().optional(),
  /** The part that the operator wrote, if their message also quotes someone else. */
  ownWords: z.string().optional(),
});
export type Message = z.infer<typeof Message>;

/** A message that is not yet delivered, or a question that is not yet answered. */
export const OpenMessage = Message.extend({
  state: z.enum(['queued', 'handed', 'delivered']),
  /** How many times the recipient was told of this message since it last read any part of it. */
  notices: z.int(),
  /** How often the recipient was reminded to answer. For a question to another team, how often the asker was woken. */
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
  /** Untrusted text was received. `patterns` names the prompt injections removed from it; `original` still has them. */
  event('outside.admitted', { outside: OutsideText, patterns: z.array(z.string()), original: z.string().nullable() }),
  event('mail.announced', { ids: z.array(id) }),
  event('mail.reminded', { id }),
  event('mail.paged', { id, offset: z.int() }),
  event('mail.handed', { id, proof: z.string() }),
  /** Queues mail again. `message` is set for mail that was already delivered, but that its reader has forgotten. */
  event('mail.requeued', { id, message: Message.optional() }),
  event('mail.delivered', { id }),
  event('mail.answered', { id }),
  event('mail.bounced', { id, reason: z.string() }),
  /** A mail file in `bus/drop/` was sent. If a crash leaves the file behind, this event stops it being sent twice. */
  event('mail.collected', { file: z.string() }),
]);

/** Splits `agent@team`. Null for an address within the team. */
export function splitAddress(address: string): { agent: string; team: string } | null {
  const [, agent, team] = /^([\w-]{1,32})@([\w-]{1,32})$/.exec(address.toLowerCase()) ?? [];
  return agent && team ? { agent, team } : null;
}
