import * as z from 'zod';
import { event } from './event.ts';

export const DocumentKind = z.enum(['plan', 'review', 'report']);

/** A shared document's metadata. Its text is stored only in the journal. */
export const DocumentRow = z.object({
  id: z.string(),
  at: z.number(),
  author: z.string(),
  task: z.string().nullable(),
  kind: DocumentKind,
  title: z.string(),
});
export type DocumentRow = z.infer<typeof DocumentRow>;

/** A key and value that the `persist` command stores for the whole team. */
export const Value = z.object({ key: z.string(), value: z.string(), author: z.string(), at: z.number() });
export type Value = z.infer<typeof Value>;

export const BoardEvent = z.discriminatedUnion('type', [
  event('board.posted', { document: DocumentRow, text: z.string() }),
  event('value.set', { key: z.string(), value: z.string().nullable(), author: z.string() }),
]);

export type BoardData = {
  post: { id: string };
  board: (DocumentRow & { text?: string })[];
  persist: Value[];
};
