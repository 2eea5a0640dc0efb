import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import type { Standing, Tally } from '../../protocol/trust.ts';

const NO_VERDICTS: Tally = { confirmed: 0, partial: 0, refuted: 0 };

/** A new role starts as if it had five verdicts at 90%, so that one result moves it without deciding it. */
export function weight({ confirmed, partial, refuted }: Tally): number {
  return (confirmed + partial / 2 + 4.5) / (confirmed + partial + refuted + 5);
}

/** Every role that exists or has a verdict, best first. */
export function standings(state: State, roles: { name: string }[]): Standing[] {
  const names = new Set([...roles.map(({ name }) => name), ...state.trust.map(({ role }) => role)]);
  return [...names]
    .map((role) => {
      const tally = state.trust.find((row) => row.role === role) ?? { role, ...NO_VERDICTS };
      return { ...tally, weight: weight(tally) };
    })
    .sort((a, b) => b.weight - a.weight || a.role.localeCompare(b.role));
}

export function applyToTrust(state: State, entry: Entry): void {
  if (entry.type !== 'task.judged' || entry.verdict === null || entry.verdict === 'unverifiable') return;
  const row = state.trust.find(({ role }) => role === entry.role);
  if (row) row[entry.verdict] += 1;
  else state.trust.push({ role: entry.role, ...NO_VERDICTS, [entry.verdict]: 1 });
}
