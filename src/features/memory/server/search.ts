import MiniSearch from 'minisearch';
import { inSlices } from '../../../system/slices.ts';
import type { MemoryEntry } from '../records.ts';

/** A task may be 256 KB, and says what it is about at its start. */
const QUERY_CHARACTERS = 4000;

/** English, and the words that any task has. */
const FILLER = new Set(
  `a about add after all also an and any are as at be been before but by can change do does each fix for from has have
  how if in into is it its make must need new no not of on one only or our please should so some task than that the
  their them then there these they this to up us use was we were what when where which will with without work you your`.split(
    /\s+/,
  ),
);

/** Ranks entries by the words that they share with a text, rare words counting most. */
export class MemoryIndex {
  #ids: string[] = [];
  readonly #index = new MiniSearch<MemoryEntry>({
    fields: ['topic', 'text'],
    tokenize: wordsOf,
    processTerm,
    searchOptions: { boost: { topic: 2 } },
  });

  /** By id, from 1 for the best match down. An entry that shares no word is absent. */
  async scores(entries: MemoryEntry[], query: string): Promise<Map<string, number>> {
    await this.#follow(entries);
    const found = new Map<string, { sum: number; words: number }>();
    const words = new Map(wordsOf(query.slice(0, QUERY_CHARACTERS)).map((word) => [processTerm(word), word]));
    // A word at a time, since one search for all of a task's words takes too long in a large memory.
    await inSlices(words.values(), (word) => {
      for (const { id, score } of this.#index.search(word)) {
        const { sum = 0, words = 0 } = found.get(id) ?? {};
        found.set(id, { sum: sum + score, words: words + 1 });
      }
    });
    const best = [...found.values()].reduce((most, { sum, words }) => Math.max(most, sum * words), 0);
    return new Map([...found].map(([id, { sum, words }]) => [id, (sum * words) / best]));
  }

  /** Only what has changed is indexed. Another search may be doing the same meanwhile. */
  #follow(entries: MemoryEntry[]): Promise<void> {
    const present = new Set(entries.map(({ id }) => id));
    this.#index.discardAll(this.#ids.filter((id) => !present.has(id) && this.#index.has(id)));
    this.#ids = [...present];
    return inSlices(entries, (entry) => {
      if (!this.#index.has(entry.id)) this.#index.add(entry);
    });
  }
}

/** In scripts that put no space between words, each character counts as one. */
const WORDS = /[\p{sc=Han}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Katakana}\p{sc=Hiragana}])[\p{L}\p{M}\p{N}])+/gu;

function wordsOf(text: string): string[] {
  return text.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').match(WORDS) ?? [];
}

function processTerm(term: string): string | null {
  const word = term.toLowerCase();
  return FILLER.has(word) || /^[a-z\d]$/.test(word) ? null : word.replace(/(?<=\p{L}{3})(?:ing|ed|es|e|s)$/u, '');
}
