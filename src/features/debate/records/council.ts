import * as z from 'zod';
import { event } from '../../../protocol/event.ts';
import { Refusal } from '../../../protocol/refusal.ts';
import { EngineName, ModelName } from '../../../protocol/role.ts';
import { headline } from '../../../protocol/text.ts';

export const MAX_SEATS = 9;

/** From the most favourable to the least. */
export const CouncilVerdict = z.enum(['approved', 'approved-with-conditions', 'rejected']);
export type CouncilVerdict = z.infer<typeof CouncilVerdict>;

/** Who is asked to review. With no engine or model it has its role's. */
export const Member = z.object({ role: z.string(), engine: EngineName.optional(), model: ModelName.optional() });
export type Member = z.infer<typeof Member>;

/** Reads `ROLE[@ENGINE][:MODEL]`. A model's name may hold both signs, so it comes last. */
export function parseMember(text: string): Member {
  const [, role, engine, model] = /^([^@:]+)(?:@([^:]*))?(?::(.*))?$/s.exec(text) ?? [];
  const member = Member.safeParse({ role: role?.toLowerCase(), engine: engine?.toLowerCase(), model }).data;
  if (member) return member;
  throw new Refusal(
    'invalid-seat',
    `"${headline(text, 60)}" is no seat. Write ROLE[@ENGINE][:MODEL], such as deep-qa@codex or deep-qa:opus.`,
  );
}

export function memberName({ role, engine, model }: Member): string {
  return `${role}${engine ? `@${engine}` : ''}${model ? `:${model}` : ''}`;
}

const Vote = z.object({ verdict: CouncilVerdict, review: z.string(), conditions: z.array(z.string()) });

export const Seat = Member.extend({
  task: z.string(),
  vote: Vote.nullable(),
  /** Why its task ended with no vote. */
  absence: z.string().nullable(),
});
export type Seat = z.infer<typeof Seat>;

export const Synthesis = z.object({
  verdict: CouncilVerdict,
  /** How many of those who voted gave that verdict: all, more than half, or fewer. The supervisor counts it. */
  consensus: z.enum(['unanimous', 'majority', 'split']),
  /** A member is missing. */
  partial: z.boolean(),
  agreements: z.array(z.string()),
  conditions: z.array(z.string()),
  conflicts: z.array(z.string()),
});
export type Synthesis = z.infer<typeof Synthesis>;

export const Council = z.object({
  /** Its goal, which is the chair's task. */
  id: z.string(),
  file: z.string(),
  seats: z.array(Seat),
  /** Every seat's task is over, and the chair has been sent the reviews. */
  heard: z.boolean(),
  synthesis: Synthesis.nullable(),
});
export type Council = z.infer<typeof Council>;

const shape = { task: z.string(), council: Council };

export const CouncilEvent = z.discriminatedUnion('type', [
  event('council.opened', shape),
  event('council.voted', { task: z.string(), vote: Vote }),
  event('council.heard', shape),
  event('council.concluded', shape),
]);
