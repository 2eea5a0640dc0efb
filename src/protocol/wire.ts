import * as z from 'zod';
import { ProcessId } from './agent.ts';
import type { Answer } from './answers.ts';
import type { Entry } from './events.ts';
import type { View } from './view.ts';

/** Every version of the product sends these two first and reads them the same way. */
export const Greeting = z.object({ wire: z.int(), version: z.string() });

/** A client's first line. */
export const Hello = Greeting.extend({
  /** After the welcome, `commands` carries the JSON lines below, `panes` terminals, and `link` another team's parcels. */
  channel: z.enum(['commands', 'panes', 'link']),
  pid: z.int(),
  env: z.record(z.string(), z.string()),
  folder: z.string().optional(),
});
export type Hello = z.infer<typeof Hello>;

/** The supervisor's first line. It closes the connection after a refusal. */
export const Welcome = Greeting.extend({ refusal: z.string().nullable() });
export type Welcome = z.infer<typeof Welcome>;

export const Request = z.discriminatedUnion('type', [
  z.object({ type: z.literal('call'), id: z.int(), name: z.string(), input: z.unknown() }),
  z.object({ type: z.literal('watch') }),
]);
export type Request = z.infer<typeof Request>;

export type Reply =
  | ({ type: 'answer'; id: number } & Answer<unknown>)
  | { type: 'refusal'; id: number; code: string; reason: string }
  /** Part of a streamed answer. */
  | ({ type: 'entry'; id: number } & Answer<Entry>)
  | { type: 'progress'; id: number; text: string }
  /** The whole view first, then the fields that changed. */
  | { type: 'view'; view: Partial<View> };

/** Where a running supervisor says who it is and how to reach it. Every version keeps these fields. */
export const Address = ProcessId.extend({ socket: z.string() });
export type Address = z.infer<typeof Address>;
