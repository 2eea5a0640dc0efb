import * as z from 'zod';
import { ProcessId } from './agent.ts';
import type { Answer } from './answers.ts';
import type { Entry } from './events.ts';
import type { View } from './view.ts';

/** The version fields of the first message on a connection. They must stay the same in every release. */
export const Greeting = z.object({ wire: z.int(), version: z.string() });

export const Hello = Greeting.extend({
  /** What the connection is for: command requests, terminal data, or a link to another team. */
  channel: z.enum(['commands', 'panes', 'link']),
  pid: z.int(),
  env: z.record(z.string(), z.string()),
  folder: z.string().optional(),
});
export type Hello = z.infer<typeof Hello>;

/** The supervisor's first message. If `refusal` is set, it then closes the connection. */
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
  | ({ type: 'entry'; id: number } & Answer<Entry>)
  | { type: 'progress'; id: number; text: string }
  /** The first `view` message has the dashboard's whole view. Later ones have only the changed fields. */
  | { type: 'view'; view: Partial<View> };

/** The running supervisor's process and socket, stored for clients to find. Every release must keep these fields. */
export const Address = ProcessId.extend({ socket: z.string() });
export type Address = z.infer<typeof Address>;
