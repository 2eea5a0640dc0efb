import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { MessageType } from '../../protocol/mail.ts';
import { Place } from '../../protocol/remote.ts';

/** A team's name is restricted because it is used in mail addresses, folder names and git refs. */
export const TeamName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,31}$/, 'expected up to 32 lower-case letters, digits, - and _');

/** The `duty.kind` of a task that a linked team sent. `duty.ref` then holds that team's name. */
export const LINKED = 'linked';

const Commit = z.string().regex(/^[0-9a-f]{40,64}$/);

/** A message between linked teams. `ref` identifies a task by the number of the message that assigned it. */
export const Parcel = z.discriminatedUnion('kind', [
  /**
   * `id` is the sending team's id for this mail, and `replyTo` is the receiving team's id for an
   * earlier mail. If `ref` is set, the mail is to or from the agent of that task.
   */
  z.object({
    kind: z.literal('mail'),
    id: z.string(),
    from: z.string().regex(/^[\w-]{1,32}$/),
    to: z.string(),
    ref: z.int().nullable(),
    type: MessageType,
    replyTo: z.string().nullable(),
    text: z.string(),
  }),
  z.object({ kind: z.literal('receipt'), id: z.string(), bounce: z.string().nullable() }),
  /** `budgetUsd` is the remaining budget of the goal that the task belongs to. */
  z.object({
    kind: z.literal('task'),
    role: z.string(),
    text: z.string(),
    base: Commit,
    budgetUsd: z.number().positive().optional(),
  }),
  z.object({ kind: z.literal('cancel'), ref: z.int() }),
  z.object({ kind: z.literal('blocked'), ref: z.int(), text: z.string() }),
  z.object({
    kind: z.literal('result'),
    ref: z.int(),
    done: z.boolean(),
    text: z.string(),
    commit: Commit.nullable(),
    costUsd: z.number().nonnegative(),
    tokens: z.number().nonnegative().optional(),
  }),
]);
export type Parcel = z.infer<typeof Parcel>;

export const Numbered = z.object({ number: z.int(), parcel: Parcel });
export type Numbered = z.infer<typeof Numbered>;

/** A task that we sent to the other team. `back` holds its result until the result's commit has been fetched. */
const SentTask = z.object({
  task: z.string(),
  ref: z.int(),
  back: z.object({ commit: Commit.nullable(), text: z.string() }).nullable(),
});

/** A task from the other team. `told` is the id of the last pending decision reported to them. */
const ReceivedTask = z.object({ task: z.string(), ref: z.int(), told: z.string().nullable() });

export const Link = z.object({
  name: TeamName,
  /** A random id that both teams share. It changes each time that they are linked. */
  key: z.string(),
  /** Where the other team is. Null on the side that accepts the connection. */
  place: Place.nullable(),
  /** The numbers of the last messages sent and received. A message stays in `outbox` until it is acknowledged. */
  sent: z.int(),
  received: z.int(),
  outbox: z.array(Numbered),
  /** Pairs our id with the other team's id for each open or recent message from that team. */
  letters: z.array(z.object({ ours: z.string(), theirs: z.string() })),
  given: z.array(SentTask),
  taken: z.array(ReceivedTask),
  /** Tasks that we cancelled, and whose cost the other team has yet to report. */
  recalled: z.array(SentTask.pick({ task: true, ref: true })).default([]),
});
export type Link = z.infer<typeof Link>;

const link = z.string();

export const LinkEvent = z.discriminatedUnion('type', [
  event('link.made', Link.pick({ name: true, key: true, place: true }).shape),
  event('link.removed', { link }),
  event('link.posted', { link, parcel: Parcel }),
  event('link.acknowledged', { link, number: z.int() }),
  event('link.received', { link, number: z.int() }),
  event('link.lettered', { link, ours: z.string(), theirs: z.string() }),
  event('link.given', { link, given: SentTask }),
  event('link.recalled', { link, task: z.string(), ref: z.int() }),
  event('link.charged', { link, ref: z.int() }),
  event('link.taken', { link, taken: ReceivedTask }),
  /** The two teams have nothing more to send each other about this task. */
  event('link.settled', { link, task: z.string() }),
]);

/** The first line that the connecting team sends. `name` is its own name, sent only when the link is created. */
export const Opening = z.object({ key: z.string(), name: TeamName.optional(), ending: z.boolean().optional() });
export type Opening = z.infer<typeof Opening>;

export const Acceptance = z.object({ refusal: z.string().nullable(), code: z.string().optional(), root: z.string() });
export type Acceptance = z.infer<typeof Acceptance>;

/** One line sent after the handshake, in either direction: a message or an acknowledgement. */
export const Frame = z.union([Numbered, z.object({ received: z.int() })]);
export type Frame = z.infer<typeof Frame>;

export type LinkRow = Pick<Link, 'name' | 'place'> & { connected: boolean; fault: string | null; waiting: number };

export type LinkData = {
  bridge: { id: string; ids: string[] };
  link: { name: string; as: string };
  unlink: { name: string };
  links: LinkRow[];
};
