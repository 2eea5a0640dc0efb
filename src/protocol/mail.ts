import * as z from 'zod';
import { event } from './event.ts';

/** Text that came from outside the team, as agents were shown it. */
export const OutsideText = z.object({
  /** The id in the frame's start and end markers. It does not occur in the text. */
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
  /** The sender named in a file from `bus/drop/`. It is not verified. */
  claimed: z.string().nullable(),
  to: z.string(),
  type: MessageType,
  replyTo: z.string().nullable(),
  text: z.string(),
  /** Marks a supervisor's notice that a later notice on the same topic supersedes. */
  topic: z.enum(['restarted', 'carry on']).optional(),
  /** The part that the operator wrote, if their message also quotes someone else. */
  ownWords: z.string().optional(),
});
export type Message = z.infer<typeof Message>;

/** A message that is not yet delivered, or a question that is not yet answered. */
export const OpenMessage = Message.extend({
  state: z.enum(['queued', 'handed', 'delivered']),
  /** How often the recipient has been notified of this message since it last read any of it. */
  notices: z.int(),
  /** How often the recipient has been reminded to answer. For a remote recipient, how often the asker has been woken. */
  reminders: z.int(),
  /** How many characters `inbox` has given out so far. */
  offset: z.int(),
  /** The text whose presence in the recipient's transcript proves delivery. */
  proof: z.string().nullable(),
});
export type OpenMessage = z.infer<typeof OpenMessage>;

/** The ids of the messages whose proof of delivery appears in a text. */
export function mailIn(text: string): string[] {
  return text.match(/(?<=\[\w{8}\] end of |The operator says \()m\d+/g) ?? [];
}

const id = z.string();

export const MailEvent = z.discriminatedUnion('type', [
  event('mail.queued', { message: Message }),
  /** `patterns` names the injections that were redacted. If there are any, `original` is the unredacted text. */
  event('outside.admitted', { outside: OutsideText, patterns: z.array(z.string()), original: z.string().nullable() }),
  event('mail.announced', { ids: z.array(id) }),
  event('mail.reminded', { id }),
  event('mail.paged', { id, offset: z.int() }),
  event('mail.handed', { id, proof: z.string() }),
  /** With `message`, it is queued afresh even if it was delivered, because its reader has forgotten it. */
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
