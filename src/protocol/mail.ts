import * as z from 'zod';
import { event } from './event.ts';
import { OutsideText } from './outside.ts';

export const MessageType = z.enum(['task', 'question', 'answer', 'status', 'info']);
export type MessageType = z.infer<typeof MessageType>;

export const Receipt = z.enum(['queued', 'handed', 'delivered', 'answered', 'bounced']);
export type Receipt = z.infer<typeof Receipt>;

export const Message = z.object({
  id: z.string(),
  at: z.number(),
  /** An agent, `operator`, `nexus` or `external`. */
  from: z.string(),
  /** The sender that a dropped file named. Nothing vouches for it. */
  claimed: z.string().nullable(),
  to: z.string(),
  type: MessageType,
  replyTo: z.string().nullable(),
  text: z.string(),
  /** For a notice of the supervisor's that a later one on the same topic makes needless. */
  topic: z.enum(['restarted', 'carry on']).optional(),
  /** If the operator's message also quotes someone else: the part that they wrote. */
  ownWords: z.string().optional(),
});
export type Message = z.infer<typeof Message>;

/** A message that is not yet delivered, or a question that is not yet answered. */
export const OpenMessage = Message.extend({
  state: z.enum(['queued', 'handed', 'delivered']),
  /** How often its agent has been told that it waits, since the agent last read any of it. */
  notices: z.int(),
  /** How often its agent has been sent back to answer it. If that is another team's, how often its asker has been roused. */
  reminders: z.int(),
  /** How many characters `inbox` has given out so far. */
  offset: z.int(),
  /** What to look for in the transcript, once it is handed over. */
  proof: z.string().nullable(),
});
export type OpenMessage = z.infer<typeof OpenMessage>;

/** The ids of the messages whose proofs a text holds. */
export function mailIn(text: string): string[] {
  return text.match(/(?<=\[\w{8}\] end of |The operator says \()m\d+/g) ?? [];
}

const id = z.string();

export const MailEvent = z.discriminatedUnion('type', [
  event('mail.queued', { message: Message }),
  /** `patterns` names the injections that were redacted. If there are any, `original` is the text as it came. */
  event('outside.admitted', { outside: OutsideText, patterns: z.array(z.string()), original: z.string().nullable() }),
  event('mail.announced', { ids: z.array(id) }),
  event('mail.reminded', { id }),
  event('mail.paged', { id, offset: z.int() }),
  event('mail.handed', { id, proof: z.string() }),
  /** With `message` it starts afresh, even if it had been delivered, since its reader has forgotten it. */
  event('mail.requeued', { id, message: Message.optional() }),
  event('mail.delivered', { id }),
  event('mail.answered', { id }),
  event('mail.bounced', { id, reason: z.string() }),
  /** A dropped file is in the journal, so the copy that a crash leaves behind is not posted again. */
  event('mail.collected', { file: z.string() }),
]);

/** `agent@team`, in its parts. Null for an address within the team. */
export function splitAddress(address: string): { agent: string; team: string } | null {
  const [, agent, team] = /^([\w-]{1,32})@([\w-]{1,32})$/.exec(address.toLowerCase()) ?? [];
  return agent && team ? { agent, team } : null;
}
