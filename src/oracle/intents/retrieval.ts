import type { Match } from '../../protocol/oracle.ts';
import { count, headline } from '../../protocol/text.ts';
import type { Claim } from '../claims.ts';
import { type Case, type Failures, type Fix, fixOf } from '../failures.ts';
import { asksAbout, isSameFailure, type Reading, searchFor } from '../question.ts';
import { confidenceOf, entryId, MAX_MATCHES, noData, type Question, type Reply } from '../reply.ts';

const MAX_CLAIMS = 2;
const MAX_FILES = 20;

/** `best` is the case to report, and `cases` are all cases of the same failure, best first. */
export type Precedent = { best: Case; cases: Case[]; caveats: string[] };

/** Finds the past failure that a question asks about. `files` only rank its fixes, and never cause a match. */
export function precedentFor(failures: Failures, readings: Reading[], files: string[]): Precedent | null {
  const matches = readings.map((reading) => casesFor(failures, reading, files));
  // Prefer an error with a known fix. An unfixed match may be just the asker's own failure.
  const found = matches.find((cases) => cases.some(fixOf)) ?? matches.find((cases) => cases.length > 0) ?? [];
  const [best] = found;
  if (!best) return null;
  const same = found.filter(cachedByKey(({ symptom }) => isSameFailure(symptom, best.symptom)));
  const caveats = [];
  if (same.length < found.length)
    caveats.push('Other past failures also match. Paste the exact error to narrow the search.');
  if (readings.filter(({ kind }) => kind === 'printed').length > 1)
    caveats.push('Your text has several errors. This answer covers only the error quoted above.');
  // Keep one case for each check run, since a run can print the same error in two forms.
  return { best, cases: [...new Map(same.map((each) => [each.seq, each])).values()], caveats };
}

export function fromPrecedent(
  { best, cases, caveats }: Precedent,
  claims: Claim[],
  { now }: Pick<Question, 'now'>,
): Reply {
  const fix = fixOf(best);
  const cited = fix ? [] : claims.slice(0, MAX_CLAIMS);
  const lines = [
    `seen ${cases.length}×; ${verdictOn(best)}`,
    `Failure: ${failureText(best)}`,
    ...(fix ? fixLines(best, fix) : [`\`${headline(best.command)}\` failed with it in ${best.task}.`]),
    ...cited.map(claimLine),
  ];
  // Leave open cases, such as the asker's own, out of the confidence: they have no outcome yet.
  const settled = cases.filter(({ outcome }) => outcome !== 'open');
  const disagrees = (each: Case): boolean => fix !== null && !fixOf(each);
  const against = settled.filter(disagrees).length;
  const dissent = `In ${count(against, 'other case')} this failure was left unfixed, or went away with no change.`;
  return {
    confidence: settled.length > 0 ? confidenceOf(settled, disagrees, now) : 'LOW',
    sampleSize: cases.length,
    answer: lines.join('\n'),
    matches: [...cases.slice(0, MAX_MATCHES).map(caseMatch), ...cited.map(claimMatch)],
    files: fix?.files.slice(0, MAX_FILES) ?? [],
    caveats: against > 0 ? [dissent, ...caveats] : caveats,
  };
}

/** Answers from unverified claims. The confidence is low however many there are. */
export function fromClaims(claims: Claim[]): Reply {
  const cited = claims.slice(0, MAX_CLAIMS);
  const [newest] = cited;
  if (!newest) return noData("not seen before\nNo failed check, closing or commit in this team's history matches.");
  return {
    confidence: 'LOW',
    sampleSize: claims.length,
    answer: [`unverified claim in ${newest.where}: ${headline(newest.text, 60)}`, ...cited.map(claimLine)].join('\n'),
    matches: claims.slice(0, MAX_MATCHES).map(claimMatch),
    files: [],
    caveats: ['No check has confirmed this claim.'],
  };
}

export function failureText({ symptom: { test, text } }: Case): string {
  return `${test ? `${test}: ` : ''}${text}`;
}

export function verdictOn(best: Case): string {
  const fix = fixOf(best);
  if (best.outcome === 'deleted') return `no fix; its test was deleted in ${best.task}`;
  if (!fix) return best.outcome === 'flaky' ? `no fix; passed unchanged in ${best.task}` : 'no fix known';
  const how = fix.summary || (fix.files.length > 0 ? `changing ${fix.files.join(', ')}` : '');
  return `fixed in ${fix.task}${how && ` by: ${headline(how, 60)}`}`;
}

export function evidenceOf(each: Case): string[] {
  return [each.seq, ...(fixOf(each)?.seqs ?? [])].map(entryId);
}

/** Finds matching cases, fixed ones first. A fix that touched one of `files` ranks highest. */
function casesFor(failures: Failures, reading: Reading, files: string[]): Case[] {
  const asked = new Set(files);
  const rank = (each: Case): number => {
    const fix = fixOf(each);
    if (!fix) return each.outcome === 'flaky' ? 1 : 0;
    return asked.size > 0 && fix.files.some((file) => asked.has(file)) ? 3 : 2;
  };
  const isAsked = asksAbout(reading);
  return failures.cases
    .search(...searchFor(reading))
    .filter((each) => each.outcome !== 'harmless' && isAsked(each.symptom))
    .sort((a, b) => rank(b) - rank(a) || b.seq - a.seq);
}

/** Memoises a predicate by failure key, since thousands of cases can share one failure. */
function cachedByKey(test: (each: Case) => boolean): (each: Case) => boolean {
  const known = new Map<string, boolean>();
  return (each) => {
    const verdict = known.get(each.key) ?? test(each);
    known.set(each.key, verdict);
    return verdict;
  };
}

function fixLines(best: Case, fix: Fix): string[] {
  const files = fix.files.slice(0, MAX_FILES).map((file) => headline(file, 200));
  const more = fix.files.length - files.length;
  return [
    `\`${headline(best.command)}\` failed in ${best.task}, then passed${fix.task === best.task ? '' : ` in ${fix.task}`}.`,
    fix.summary && `Closing: ${fix.summary}`,
    fix.handoff && `Handoff: ${fix.handoff}`,
    files.length > 0 && `Files: ${files.join(', ')}${more > 0 ? ` and ${more} more` : ''}`,
  ].filter((line): line is string => Boolean(line));
}

function caseMatch(each: Case): Match {
  return {
    text: `${each.task}: ${each.outcome === 'open' ? 'not passed yet' : verdictOn(each)}`,
    evidenceIds: evidenceOf(each),
  };
}

function claimMatch({ where, source, text, evidenceId }: Claim): Match {
  return { text: `${where}'s ${source}: ${headline(text, 60)}`, evidenceIds: [evidenceId] };
}

function claimLine({ where, source, text }: Claim): string {
  return `Claim, unverified (${where}'s ${source}): ${text}`;
}
