import { derived } from '../../../kernel/index.ts';
import type { Entry } from '../../../protocol/events.ts';
import type { Finding } from '../records/finding.ts';
import { statusOfFinding } from '../records/finding.ts';
import { foldFinding } from '../rules/findings/apply.ts';

const findingsIn = derived((story: Entry[]): Finding[] => {
  const findings: Finding[] = [];
  for (const entry of story) foldFinding(findings, entry);
  return findings;
});

/** In a trace, a claim is told with the verdict that it got in the end, which a reader might not scroll down to. */
export function trustSentence(entry: Entry, story?: Entry[]): string | null {
  const fate = (id: string): string => {
    const finding = story && findingsIn(story).findLast((each) => each.id === id);
    return `${id} ${finding ? statusOfFinding(finding).toUpperCase() : 'UNVALIDATED'}`;
  };
  if (story && entry.type === 'finding.filed')
    return `${entry.task} files [${fate(entry.finding.id)}] ${entry.finding.claim}`;
  if (story && entry.type === 'task.closed' && entry.doubts)
    return `${entry.task} is closed: [${entry.doubts.map(fate).join(', ')}] ${entry.closing.summary}`;
  switch (entry.type) {
    case 'task.routed':
      return `${entry.task} is routed. ${entry.why}`;
    case 'finding.filed':
      return `${entry.finding.id} is filed in ${entry.task}, unvalidated: ${entry.finding.claim}`;
    case 'finding.judged':
      return `${entry.id}, by ${entry.role}, ${entry.ruling ? `is ${entry.ruling.verdict.toUpperCase()} by ${entry.ruling.by}. ${entry.ruling.reason}` : 'is put right'}`;
    case 'role.staged':
      return `${entry.role} is ${entry.stage}. ${entry.reason}`;
    case 'role.quarantined':
      return `${entry.role} is ${entry.quarantined ? 'put in' : 'out of'} quarantine`;
    default:
      return null;
  }
}
