import type { Intuition } from '../protocol/oracle.ts';
import { count, headline } from '../protocol/text.ts';
import type { Case, Claim, Fix } from './history.ts';

const DAY_MS = 86_400_000;
const HALF_LIFE_DAYS = 30;

/** An answer is read in a pane or by a model in mid-task, so it cites a few of each. */
const MAX_CITED = 5;
const MAX_CLAIMS = 2;
const MAX_FILES = 20;

export const NO_ANSWER: Intuition = {
  intent: 'PATTERN_RETRIEVAL',
  confidence: 'INSUFFICIENT_DATA',
  answer: "not seen before\nNo failed check or closing in this team's history matches.",
  evidenceIds: [],
  files: [],
};

export function fixOf({ outcome }: Case): Fix | null {
  return typeof outcome === 'string' ? null : outcome;
}

/** `best` is the case to tell, and `cases` all those of its failure, best first. */
export function answerFromCases(best: Case, cases: Case[], claims: Claim[], caveats: string[], now: number): Intuition {
  const fix = fixOf(best);
  const cited = fix ? [] : claims.slice(0, MAX_CLAIMS);
  const { text, test } = best.symptom;
  const lines = [
    `seen ${cases.length}×; ${verdict(best)}`,
    `Failure: ${test ? `${test}: ` : ''}${text}`,
    ...(fix ? fixLines(best, fix, cases) : [`\`${headline(best.command)}\` failed with it in ${best.task}.`]),
    ...cited.map(claimLine),
    ...caveats,
  ];
  const seqs = cases.slice(0, MAX_CITED).flatMap((each) => [each.seq, ...(fixOf(each)?.seqs ?? [])]);
  return {
    intent: 'PATTERN_RETRIEVAL',
    confidence: confidenceOf(cases, fix !== null, now),
    answer: lines.join('\n'),
    evidenceIds: evidence([...seqs, ...cited.map(({ seq }) => seq)]),
    files: fix?.files.slice(0, MAX_FILES) ?? [],
  };
}

/** However many agents say a thing, no check has shown it, so the confidence stays low. */
export function answerFromClaims(claims: Claim[]): Intuition {
  const cited = claims.slice(0, MAX_CLAIMS);
  const [newest] = cited;
  if (!newest) return NO_ANSWER;
  return {
    ...NO_ANSWER,
    confidence: 'LOW',
    answer: [`unverified claim in ${newest.task}: ${headline(newest.text, 60)}`, ...cited.map(claimLine)].join('\n'),
    evidenceIds: evidence(cited.map(({ seq }) => seq)),
  };
}

function verdict(best: Case): string {
  const fix = fixOf(best);
  if (!fix) return best.outcome === 'flaky' ? `no fix; passed unchanged in ${best.task}` : 'no fix known';
  const how = fix.summary || (fix.files.length > 0 ? `changing ${fix.files.join(', ')}` : '');
  return `fixed in ${fix.task}${how && ` by: ${headline(how, 60)}`}`;
}

function fixLines(best: Case, fix: Fix, cases: Case[]): string[] {
  const files = fix.files.slice(0, MAX_FILES).map((file) => headline(file, 200));
  const more = fix.files.length - files.length;
  const against = cases.filter(disagrees).length;
  return [
    `\`${headline(best.command)}\` failed in ${best.task}, then passed${fix.task === best.task ? '' : ` in ${fix.task}`}.`,
    fix.summary && `Closing: ${fix.summary}`,
    fix.handoff && `Handoff: ${fix.handoff}`,
    files.length > 0 && `Files: ${files.join(', ')}${more > 0 ? ` and ${more} more` : ''}`,
    against > 0 && `In ${count(against, 'other case')} it was left unfixed, or passed with no change.`,
  ].filter((line): line is string => Boolean(line));
}

function claimLine({ task, source, text }: Claim): string {
  return `Claim, unverified (${task}'s ${source}): ${text}`;
}

/** A case that is still being worked on, as the asker's own often is, counts neither for a fix nor against it. */
function confidenceOf(cases: Case[], fixed: boolean, now: number): Intuition['confidence'] {
  const settled = cases.filter(({ outcome }) => outcome !== 'open');
  const total = weight(settled, now);
  const against = fixed ? weight(settled.filter(disagrees), now) : 0;
  if (total >= 10 && against < total * 0.2) return 'HIGH';
  return total >= 3 && against < total * 0.5 ? 'MEDIUM' : 'LOW';
}

function disagrees({ outcome }: Case): boolean {
  return outcome === 'unfixed' || outcome === 'flaky';
}

/** Age is in whole days, or three cases from this morning would weigh just under three. */
function weight(cases: Case[], now: number): number {
  const days = cases.map(({ at }) => Math.max(0, Math.floor((now - at) / DAY_MS)));
  return days.reduce((sum, age) => sum + 0.5 ** (age / HALF_LIFE_DAYS), 0);
}

function evidence(seqs: number[]): string[] {
  return [...new Set(seqs)].map((seq) => `e${seq}`);
}
