import type { Entry } from '../../../protocol/events.ts';
import type { Team } from '../../../supervisor/team.ts';
import type { Finding } from '../records/finding.ts';
import { foldFinding } from '../rules/findings/apply.ts';
import type { Judged } from '../rules/findings/verdicts.ts';

/** Every finding ever filed, and everything that has a verdict. Both are oldest first. */
export type Ledger = { findings: Finding[]; judged: (Judged & { seq: number; at: number })[] };

/**
 * Gives `use` the ledger as it stands at that very moment, with what was journalled while the disk was read. So a
 * command that `use` decides cannot miss an earlier verdict, however many arrive together.
 */
export async function withLedger<Value>(team: Team, use: (ledger: Ledger) => Value): Promise<Value> {
  const { seq } = team.state;
  const fresh: Entry[] = [];
  const dispose = team.entries.add((entry) => fresh.push(entry));
  const stored: Entry[] = [];
  try {
    for await (const entry of team.journal.ofKind('finding.', 'task.judged')) if (entry.seq <= seq) stored.push(entry);
  } finally {
    dispose();
  }
  return use(ledgerOf([...stored, ...fresh]));
}

function ledgerOf(entries: Entry[]): Ledger {
  const findings: Finding[] = [];
  const judged = new Map<string, Ledger['judged'][number]>();
  const enter = ({ seq, at }: Entry, row: Judged): void => {
    const key = JSON.stringify([row.role, row.task, row.id]);
    judged.delete(key);
    if (row.ruling) judged.set(key, { ...row, seq, at });
  };
  for (const entry of entries) {
    foldFinding(findings, entry);
    if (entry.type === 'task.judged' && entry.verdict) {
      const { task, role, verdict, reason } = entry;
      enter(entry, { id: task, task, role, repeats: null, ruling: { verdict, by: 'check', reason } });
    } else if (entry.type === 'finding.judged') {
      const { id, task, role, ruling, counts } = entry;
      const repeats = counts ? null : (findings.findLast((finding) => finding.id === id)?.repeats ?? null);
      enter(entry, { id, task, role, ruling, repeats });
    }
  }
  return { findings, judged: [...judged.values()] };
}
