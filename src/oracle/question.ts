import { headline } from '../protocol/text.ts';
import { type Symptom, symptomsOf } from './symptoms.ts';
import { errorCodes, isDistinctive, stem, type Terms, termsOf } from './terms.ts';

/** An interpretation of a question: as an error that a program printed, or as words that a person typed. */
export type Reading =
  | { kind: 'printed'; terms: Terms; symptom: Symptom }
  | { kind: 'typed'; terms: Terms; codes: string[]; prose: boolean };

/** Words that a person might use for a failure. `wording` omits common words and error codes. */
type Vocabulary = { known: string[]; stems: string[]; wording: string[]; wordingNames: string[] };

/** Cached, since one question is compared with thousands of failures. */
const vocabularies = new WeakMap<Symptom, Vocabulary>();

/** Text longer than this is matched only as program output, to avoid chance matches of words. */
const MAX_TYPED_LENGTH = 600;

/** Matches a person's question. A question mark is not enough, since compilers also ask "did you mean". */
const PROSE =
  /\b(?:I|[Ww]e|[Mm]y|[Oo]ur|[Ss]een|[Aa]nyone|[Ww]hy|[Ww]hat|[Hh]ow)\b(?!['"`/])|^(?:[Hh]as|[Hh]ave|[Dd]id|[Dd]oes|[Ii]s|[Aa]ny) /;
export const ABOUT_FAILURE = /\b(?:seen|before|fix|fail|error|broke|crash|problem|wrong)/i;

export function printedIn(output: string): Reading[] {
  return symptomsOf(output).map((symptom) => ({ kind: 'printed', terms: symptom.terms, symptom }));
}

export function readingsOf(question: string): Reading[] {
  const text = question.trim();
  const readings = printedIn(text);
  const prose = PROSE.test(text);
  if (text.length > MAX_TYPED_LENGTH || (text.includes('\n') && !prose)) return readings;

  const line = headline(text, MAX_TYPED_LENGTH);
  const terms = termsOf(line);
  // Ignore a general question such as "How do I connect?", whose one term would match unrelated errors.
  const isIdle = prose && terms.all.length === 1 && terms.names.length === 0 && !ABOUT_FAILURE.test(line);
  if (isIdle) return [];
  const typed: Reading = { kind: 'typed', terms, codes: errorCodes(line), prose };
  return text.includes('\n') ? [...readings, typed] : [typed, ...readings];
}

/** The terms to search for, and the share of them that a failure must have to be a candidate. */
export function searchFor(reading: Reading): [terms: string[], share: number] {
  const { all, names } = reading.terms;
  if (reading.kind === 'printed') return [all.some(isDistinctive) ? all : [...all, ...reading.symptom.context], 1];
  if (!reading.prose) return [all, 1];
  return names.length > 0 ? [names, 1] : [all, 0];
}

export function asksAbout(reading: Reading): (failure: Symptom) => boolean {
  if (reading.kind === 'printed') return (failure) => isSameFailure(reading.symptom, failure);
  const { all, names } = reading.terms;
  const [allStems, nameStems] = [all.map(stem), names.map(stem)];
  const specific = isSpecific(all);
  return (failure) => {
    const { known, stems, wording, wordingNames } = vocabularyOf(failure);
    if (specific && (reading.prose ? within(allStems, stems) : within(all, known))) return true;
    // People add words of their own, so require only the identifiers to match, along with the
    // error's code or its wording.
    if (!reading.prose || !within(nameStems, stems) || !within(wordingNames, all)) return false;
    if (reading.codes.length > 0 && failure.test === null) return true;
    return wording.length >= 2 && within(wording, allStems);
  };
}

function vocabularyOf(failure: Symptom): Vocabulary {
  const cached = vocabularies.get(failure);
  if (cached) return cached;
  // Add "test", since people call whatever failed "the test".
  const known = [...failure.terms.all, ...failure.context, 'test'];
  const codes = errorCodes(failure.text);
  const isWording = (term: string): boolean => isDistinctive(term) && !codes.includes(term);
  const wording = failure.terms.all.filter(isWording).map(stem);
  const vocabulary = { known, stems: known.map(stem), wording, wordingNames: failure.terms.names.filter(isWording) };
  vocabularies.set(failure, vocabulary);
  return vocabulary;
}

/** Two errors are the same failure if their only difference is that one omits some common words. */
export function isSameFailure(a: Symptom, b: Symptom): boolean {
  if (a.test !== null && b.test !== null && a.test !== b.test) return false;
  // If each output also has an error that the other lacks, assume that the causes differ.
  if (!within(a.beside, b.beside) && !within(b.beside, a.beside)) return false;
  const [short, long] =
    a.terms.all.length < b.terms.all.length ? [a.terms.all, b.terms.all] : [b.terms.all, a.terms.all];
  const isGrounded = short.some(isDistinctive) || (a.test !== null && b.test !== null);
  return isGrounded && within(short, long) && within(long.filter(isDistinctive), short);
}

/** Returns a predicate: does a note, given as word stems, mention what the question asks about? */
export function isMentioned(reading: Reading): (note: Set<string>) => boolean {
  const all = reading.terms.all.map(stem);
  const names = reading.terms.names.map(stem);
  const telling = reading.terms.all.filter(isDistinctive).map(stem);
  return (note) => {
    const shared = countIn(telling, note);
    if (shared === 0 || countIn(names, note) < names.length || countIn(all, note) * 2 < all.length) return false;
    if (shared === telling.length) return true;
    return reading.kind === 'typed' && reading.prose && shared >= 2 && shared * 3 >= telling.length * 2;
  };
}

/** Whether terms are specific enough to answer. "TypeError" is, but "AssertionError" and "the tests" are not. */
function isSpecific(terms: string[]): boolean {
  return (
    terms.some(isDistinctive) || (terms.length === 1 && /^(?!assertion)\w+(?:error|exception)$/.test(terms[0] ?? ''))
  );
}

function countIn(terms: string[], note: Set<string>): number {
  let found = 0;
  for (const term of terms) if (note.has(term)) found++;
  return found;
}

function within(some: string[], all: string[]): boolean {
  return some.every((term) => all.includes(term));
}
