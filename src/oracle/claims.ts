import type { Entry } from '../protocol/events.ts';
import { headline } from '../protocol/text.ts';
import { isMentioned, type Reading } from './question.ts';
import { entryId } from './reply.ts';
import { stem, termsOf, Window } from './terms.ts';

const WINDOW_SIZE = 5000;

/** Claims are cut to this many characters, which is as much as an answer can quote. */
const CLAIM_LENGTH = 1200;

/** Only this many list items of a note are indexed. */
const MAX_PASSAGES = 8;

/** An unverified statement from an agent or a commit message. `where` names the task or commit. */
export type Claim = { where: string; source: string; text: string; evidenceId: string };

type Held = Claim & { stems: Set<string>; order: number; doubts: string[] };

export class Claims {
  readonly #window = new Window<Held>(WINDOW_SIZE);
  readonly #refuted = new Set<string>();
  #added = 0;

  observe(entry: Entry): void {
    if (entry.type === 'task.ended' && entry.state === 'failed') this.#note(entry, 'reason for failing', entry.result);
    if (entry.type === 'finding.judged')
      this.#refuted[entry.ruling?.verdict === 'refuted' ? 'add' : 'delete'](entry.id);
    if (entry.type !== 'task.closed') return;
    const { memory, evolution, flag, recommendation } = entry.closing.signals;
    this.#note(entry, 'handoff', memory);
    this.#note(entry, 'evolution signal', evolution);
    this.#note(entry, 'flag', flag);
    this.#note(entry, 'recommendation', recommendation);
  }

  add(claim: Claim, doubts: string[] = []): void {
    const text = headline(claim.text, CLAIM_LENGTH);
    const terms = termsOf(text).all;
    const { where, source, evidenceId } = claim;
    // Avoid a spread here: V8 would give each object its own shape, and run several times slower.
    const held = { where, source, text, evidenceId, stems: new Set(terms.map(stem)), order: this.#added++, doubts };
    this.#window.add(held, terms);
  }

  /** Matching claims, newest first. Skips duplicates and any that may rely on a refuted finding. */
  about(readings: Reading[]): Claim[] {
    const claims = readings.flatMap((reading) => {
      const share = reading.kind === 'typed' && reading.prose ? 2 / 3 : 1;
      const mentions = isMentioned(reading);
      return this.#window
        .search(reading.terms.all, share)
        .filter(({ stems, doubts }) => mentions(stems) && !doubts.some((id) => this.#refuted.has(id)));
    });
    const told = new Set<string>();
    return claims.sort((a, b) => b.order - a.order).filter(({ text }) => !told.has(text) && told.add(text));
  }

  /** Indexes each list item as its own claim, so that words from unrelated items do not add up to a match. */
  #note(
    { task, seq, doubts }: { task: string; seq: number; doubts?: string[] },
    source: string,
    note: string | null,
  ): void {
    for (const text of note?.split(/\n(?=(?:[-*]|\d+\.) (?!\W*(?:fix|cause|solution)))/i, MAX_PASSAGES) ?? [])
      this.add({ where: task, source, text, evidenceId: entryId(seq) }, doubts);
  }
}
