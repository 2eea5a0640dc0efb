import type { Entry } from '../../../../protocol/events.ts';
import type { State } from '../../../../protocol/state.ts';
import type { Finding } from '../../records/finding.ts';

/** A finding stays in the live state for as long as its task does. */
export function applyToFindings(state: State, entry: Entry): void {
  if (entry.type === 'finding.filed' && !state.findings.some(({ id }) => id === entry.finding.id))
    state.lastFinding += 1;
  if (entry.type === 'task.archived' && state.findings.length > 0)
    state.findings = state.findings.filter(({ task }) => task !== entry.record.id);
  if (entry.type.startsWith('finding.')) foldFinding(state.findings, entry);
}

/** Also gives the findings that have left the live state, from the journal. */
export function foldFinding(findings: Finding[], entry: Entry): void {
  if (entry.type === 'finding.filed') {
    const index = findings.findLastIndex(({ id }) => id === entry.finding.id);
    findings[index === -1 ? findings.length : index] = { ...entry.finding };
  } else if (entry.type === 'finding.referred') {
    for (const finding of findings.filter(({ id }) => entry.ids.includes(id)))
      Object.assign(finding, { due: false, validator: entry.validator });
  } else if (entry.type === 'finding.judged') {
    const finding = findings.findLast(({ id, task }) => id === entry.id && task === entry.task);
    if (finding) Object.assign(finding, { due: false, ruling: entry.ruling });
  }
}
