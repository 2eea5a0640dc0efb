import { messageOf, Refusal } from '../protocol/refusal.ts';

/** A health check's result. `failed`: the team cannot work. `warning`: it works less well. */
export type Finding = { status: 'ok' | 'warning' | 'failed'; detail: string; remedy: string | null };

export const REINSTALL = 'Install nexus-tui again, with this version of Node and without --ignore-scripts.';

/** The maximum number of items that one check lists, so that the report fits on a screen. */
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

export async function attempt(check: () => Finding | Promise<Finding>, remedy: string): Promise<Finding> {
  try {
    return await check();
  } catch (error) {
    return error instanceof Refusal && error.parts ? failed(...error.parts) : failed(messageOf(error), remedy);
  }
}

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
