import { messageOf, Refusal } from '../protocol/refusal.ts';

/** `failed` stops a team from working. With a `warning` it works, but not as well as it could. */
export type Finding = { status: 'ok' | 'warning' | 'failed'; detail: string; remedy: string | null };

export const REINSTALL = 'Install nexus-tui again, with this version of Node and with install scripts allowed.';

/** Enough to show the kind of trouble, on a screen that holds the other checks too. */
const NAMED = 5;

export function ok(detail: string): Finding {
  return { status: 'ok', detail, remedy: null };
}

export function warning(detail: string, remedy: string): Finding {
  return { status: 'warning', detail, remedy };
}

export function failed(detail: string, remedy: string): Finding {
  return { status: 'failed', detail, remedy };
}

/** What `look` finds, or a failure if it throws. A refusal has its remedy after its cause; any other gets `remedy`. */
export async function attempt(look: () => Finding | Promise<Finding>, remedy: string): Promise<Finding> {
  try {
    return await look();
  } catch (error) {
    const sentences = error instanceof Refusal ? /^(.+?\.) ([A-Z].*)$/s.exec(error.message) : null;
    return failed(sentences?.[1] ?? messageOf(error), sentences?.[2] ?? remedy);
  }
}

/** One finding for several: every trouble among them, under the worst status. */
export function combine(findings: Finding[]): Finding {
  const troubles = findings.filter(({ status }) => status !== 'ok');
  if (troubles.length === 0) return ok(findings.map(({ detail }) => detail).join('; '));
  return (troubles.some(({ status }) => status === 'failed') ? failed : warning)(
    troubles.map(({ detail }) => detail).join('\n'),
    [...new Set(troubles.map(({ remedy }) => remedy))].join('\n'),
  );
}

export function firstFew(items: string[], separator: string): string {
  const rest = items.length > NAMED ? [`and ${items.length - NAMED} more`] : [];
  return [...items.slice(0, NAMED), ...rest].join(separator);
}
