import * as z from 'zod';

/** Each may do all that the one before it may. */
export const Tier = z.enum(['review', 'maintain', 'develop']);
export type Tier = z.infer<typeof Tier>;

const ADDS: Record<Tier, { syscalls: string[]; leave: string }> = {
  review: {
    syscalls: ['inbox', 'status', 'recall', 'intuit', 'board', 'diff', 'proposals', 'propose', 'give-up'],
    leave: 'read the project and file proposals',
  },
  maintain: {
    syscalls: ['chores', 'tidy'],
    leave: 'prune spent worktrees, forget learned memory, and warn and close stale GitHub issues',
  },
  develop: { syscalls: ['tickets', 'start-ticket'], leave: 'start approved tickets without asking' },
};

export function dutyFor(tier: Tier): string {
  return `cron-${tier}`;
}

/** The kinds of duty of that tier and those above it. */
export function dutiesFrom(tier: Tier): string[] {
  return Tier.options.slice(Tier.options.indexOf(tier)).map(dutyFor);
}

export function isScheduled({ duty }: { duty: string | null }): boolean {
  return Tier.options.some((tier) => dutyFor(tier) === duty);
}

export function leaveOf(tier: Tier): string {
  return upTo(tier)
    .map(({ leave }) => leave)
    .join('; ');
}

/** All that a run may call. None of them reaches another agent, which could edit on its behalf. */
export function syscallsFor(tier: Tier): string[] {
  return upTo(tier).flatMap(({ syscalls }) => syscalls);
}

function upTo(tier: Tier): (typeof ADDS)[Tier][] {
  return Tier.options.slice(0, Tier.options.indexOf(tier) + 1).map((each) => ADDS[each]);
}
