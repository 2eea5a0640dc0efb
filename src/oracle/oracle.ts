import type { Entry, Event } from '../protocol/events.ts';
import type { Intuition } from '../protocol/oracle.ts';
import { answerFromCases, answerFromClaims, fixOf } from './answer.ts';
import { type Case, type Claim, History } from './history.ts';
import { asksAbout, isMentioned, isSameFailure, type Reading, readingsOf } from './question.ts';

export const OBSERVED: readonly Event['type'][] = [
  'task.created',
  'task.closed',
  'task.committed',
  'task.checked',
  'task.ended',
];

/** Answers "have we seen this, and what fixed it?" from the journal. A wrong match is worse than none. */
export class Oracle {
  readonly #history = new History();

  /** Entries must come in the journal's order. */
  observe(entry: Entry): void {
    this.#history.observe(entry);
  }

  /** `files` choose among the fixes of a failure; they never make a match. */
  ask(question: string, files: string[], now: number): Intuition {
    const readings = readingsOf(question);
    const matches = readings.map((reading) => this.#casesFor(reading, files));
    const claims = this.#claimsFor(readings);
    // The asker's own failure is in the history already, so an error with a fix goes before an earlier one without.
    const found = matches.find((cases) => cases.some(fixOf)) ?? matches.find((cases) => cases.length > 0) ?? [];
    const [best] = found;
    if (!best) return answerFromClaims(claims);

    const same = found.filter(({ symptom }) => isSameFailure(symptom, best.symptom));
    // One check can print an error in two forms.
    const cases = [...new Map(same.map((each) => [each.seq, each])).values()];
    const caveats = [];
    if (same.length < found.length) caveats.push('Other failures fit the question too. Paste the error to be exact.');
    if (readings.filter(({ kind }) => kind === 'printed').length > 1)
      caveats.push('The question holds several errors, and this answers only the one above.');
    return answerFromCases(best, cases, claims, caveats, now);
  }

  /** Fixed cases first, then those whose fix touched the asker's files, then the newest. */
  #casesFor(reading: Reading, files: string[]): Case[] {
    const asked = new Set(files.map((file) => file.replace(/^\.\//, '')));
    const rank = (each: Case): number => {
      const fix = fixOf(each);
      if (!fix) return each.outcome === 'flaky' ? 1 : 0;
      return fix.files.some((file) => asked.has(file)) ? 3 : 2;
    };
    return this.#history.cases
      .search([
        ...reading.terms.all,
        ...(reading.kind === 'printed' && reading.symptom.test ? reading.symptom.context : []),
      ])
      .filter(({ outcome, symptom }) => outcome !== 'harmless' && asksAbout(reading, symptom))
      .sort((a, b) => rank(b) - rank(a) || b.seq - a.seq);
  }

  /** Newest first, and a note that was repeated only once. */
  #claimsFor(readings: Reading[]): Claim[] {
    const claims = readings.flatMap((reading) =>
      this.#history.claims.search(reading.terms.all).filter(({ terms }) => isMentioned(reading, terms)),
    );
    const byText = new Map(claims.sort((a, b) => a.seq - b.seq).map((claim) => [claim.text, claim]));
    return [...byText.values()].sort((a, b) => b.seq - a.seq);
  }
}
