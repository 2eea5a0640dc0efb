import * as z from 'zod';
import { event } from '../../protocol/event.ts';
import { MessageType } from '../../protocol/mail.ts';
import { Place } from '../../protocol/remote.ts';

/** It ends a mail address, which is a folder on the bus, and is part of git refs. */
export const TeamName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,31}$/, 'expected up to 32 lower-case letters, digits, - and _');

/** The kind of duty of a task that another team gave. Its `ref` is the link. */
export const LINKED = 'linked';

const Commit = z.string().regex(/^[0-9a-f]{40,64}$/);

/** What one team hands another. A task is known to both by `ref`, the number of the parcel that carried it. */
export const Parcel = z.discriminatedUnion('kind', [
  /** `id` is the sender's, and `replyTo` the receiver's. With `ref` it is to or from the agent that has that task. */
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
  /** `budgetUsd` is what is left of its goal's budget. */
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

/** A task of ours that the other team has. `back` is its result, whose commit is still to be fetched. */
const Given = z.object({
  task: z.string(),
  ref: z.int(),
  back: z.object({ commit: Commit.nullable(), text: z.string() }).nullable(),
});

/** A task of theirs that we have. `told` is the last of its decisions that they have heard of. */
const Taken = z.object({ task: z.string(), ref: z.int(), told: z.string().nullable() });

/** Another team, which the operator has joined to this one. */
export const Link = z.object({
  name: TeamName,
  /** The same on both sides, and new each time that they are linked. */
  key: z.string(),
  /** Null on the side that is called. */
  place: Place.nullable(),
  /** The numbers of the last parcels. Each is kept in `outbox` until the other side has it in its journal. */
  sent: z.int(),
  received: z.int(),
  outbox: z.array(Numbered),
  /** The two ids of their open and recent messages. */
  letters: z.array(z.object({ ours: z.string(), theirs: z.string() })),
  given: z.array(Given),
  taken: z.array(Taken),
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
  event('link.given', { link, given: Given }),
  event('link.taken', { link, taken: Taken }),
  /** Neither side has more to say of that task. */
  event('link.settled', { link, task: z.string() }),
]);

/** The caller's first line. `name` is what to call it, and is given only as the link is made. */
export const Opening = z.object({ key: z.string(), name: TeamName.optional(), ending: z.boolean().optional() });
export type Opening = z.infer<typeof Opening>;

/** The answer to it. */
export const Acceptance = z.object({ refusal: z.string().nullable(), root: z.string() });
export type Acceptance = z.infer<typeof Acceptance>;

/** Every later line, in either direction. */
export const Frame = z.union([Numbered, z.object({ received: z.int() })]);
export type Frame = z.infer<typeof Frame>;

export type LinkRow = Pick<Link, 'name' | 'place'> & { connected: boolean; fault: string | null; waiting: number };

/** What the links' commands print with `--json`. */
export type LinkData = {
  bridge: { id: string; ids: string[] };
  link: { name: string; as: string };
  unlink: { name: string };
  links: LinkRow[];
};
