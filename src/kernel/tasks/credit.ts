import type { FindingVerdict } from '../../protocol/standing.ts';
import type { Change } from '../change.ts';

/** Counts a task toward its role's trust score. Only the first verdict on a task counts, and null changes no score. */
export function judge(change: Change, id: string, verdict: FindingVerdict | null, reason: string): void {
  const { judged, role } = change.task(id);
  if (!judged) change.emit({ type: 'task.judged', task: id, role, verdict, reason });
}

/** Work that is sent back earns its role nothing. If its pass has already counted, that is taken back. */
export function withholdCredit(change: Change, id: string): void {
  const { credited, role } = change.task(id);
  if (credited)
    change.emit({ type: 'finding.judged', id, task: id, role, ruling: null, replaces: 'confirmed', counts: true });
  else judge(change, id, null, 'The work was sent back.');
}
