import type { Entry } from '../protocol/events.ts';
import {
  type Freshness,
  type Hint,
  type Intent,
  type Intuition,
  intentNamed,
  type Reflection,
  type Surroundings,
} from '../protocol/oracle.ts';
import { type Claim, Claims } from './claims.ts';
import { Commits } from './commits.ts';
import { dream } from './dreamer.ts';
import { Failures, fixOf } from './failures.ts';
import { findMissing } from './intents/missing.ts';
import { perceive, speculate } from './intents/outcomes.ts';
import { allPatterns, lookUp, predict } from './intents/patterns.ts';
import { failureText, fromClaims, fromPrecedent, precedentFor } from './intents/retrieval.ts';
import { ABOUT_FAILURE, printedIn, type Reading, readingsOf } from './question.ts';
import type { Mind } from './reply.ts';
import { DAY_MS, entryId, envelopeOf, MAX_MATCHES, noData, type Question, type Reply } from './reply.ts';
import { errorCodes } from './terms.ts';
import { Work } from './work.ts';

const INTENTS = {
  PATTERN_LOOKUP: lookUp,
  NGRAM_PREDICTION: predict,
  TEAM_PERCEPTION: perceive,
  OUTCOME_CORRELATION: speculate,
  MISSING_ANGLE: findMissing,
};

/** Answers questions about the team's history. Give it events in order. It prefers no match to a wrong one. */
export class Oracle implements Mind {
  readonly failures = new Failures();
  readonly work = new Work();
  commits = new Commits();
  dreams: Mind['dreams'] = [];
  /** The journal's modification time, set while the oracle is catching up on the journal. Otherwise null. */
  unreadUntil: number | null = null;
  readonly #claims = new Claims();
  #observations = 0;
  #observedAt: number | null = null;

  observe(entry: Entry): void {
    this.#observations += 1;
    this.#observedAt = entry.at;
    for (const fold of [this.failures, this.work, this.#claims]) fold.observe(entry);
  }

  ask(asked: Question, named?: Intent): Intuition {
    const spelled = spelledOut(asked.text);
    const question = {
      ...asked,
      text: spelled?.rest ?? asked.text,
      files: asked.files.map((file) => file.replace(/^\.\//, '')),
    };
    const given = named ?? spelled?.intent;
    if (given && given !== 'PATTERN_RETRIEVAL') return this.#sealed(given, INTENTS[given](this, question));
    const readings = readingsOf(question.text);
    // A known error takes priority over the guessed intent, since error text can contain any words.
    const precedent = precedentFor(this.failures, readings, question.files);
    const inferred = given ?? (precedent ? 'PATTERN_RETRIEVAL' : inferIntent(question));
    // If the question names files and matches no agent's note, answer with related files.
    const isAboutFiles = !inferred && question.files.length > 0 && this.#claims.about(readings).length === 0;
    const intent = inferred ?? (isAboutFiles ? 'MISSING_ANGLE' : 'PATTERN_RETRIEVAL');
    if (intent !== 'PATTERN_RETRIEVAL') return this.#sealed(intent, INTENTS[intent](this, question));
    const claims = precedent && fixOf(precedent.best) ? [] : this.#claimsAbout(readings);
    return this.#sealed(intent, precedent ? fromPrecedent(precedent, claims, question) : fromClaims(claims));
  }

  /** Finds how other tasks fixed the errors in `output`, in the order of the errors. */
  hints(output: string, task: string, files: string[], now: number): Hint[] {
    return printedIn(output).flatMap((reading) => {
      const precedent = precedentFor(this.failures, [reading], files);
      const fix = precedent && fixOf(precedent.best);
      if (!fix || fix.task === task) return [];
      const { best } = precedent;
      const intuition = this.#sealed('PATTERN_RETRIEVAL', fromPrecedent(precedent, [], { now }));
      if (intuition.confidence === 'SHADOW_MIND_STALE') return [];
      return { failure: best.key, fix: entryId(fix.seqs.at(-1) ?? best.seq), question: failureText(best), intuition };
    });
  }

  /** Summarises patterns and problems, for later answers to cite. It is slow, so call it when the team is idle. */
  reflect(surroundings: Surroundings, now: number): Reflection {
    this.dreams = dream(this, surroundings, now);
    return {
      observations: this.#observations,
      commits: this.commits.edits.length,
      freshness: this.#freshness(),
      patterns: allPatterns(this).map(({ text, evidenceIds }) => ({ text, evidenceIds })),
      dreams: this.dreams,
    };
  }

  #claimsAbout(readings: Reading[]): Claim[] {
    const inGit = this.commits.claims.about(readings).map((claim, index) => {
      const undone = index < MAX_MATCHES && this.commits.edit(claim.evidenceId)?.revertedBy;
      return undone ? { ...claim, source: `${claim.source}, since reverted by ${undone}` } : claim;
    });
    return [...this.#claims.about(readings), ...inGit];
  }

  #freshness(): Freshness {
    const observedAt = this.#observedAt;
    return { observedAt, behindMs: this.unreadUntil === null ? 0 : Math.max(1, this.unreadUntil - (observedAt ?? 0)) };
  }

  #sealed(intent: Intent, reply: Reply): Intuition {
    const freshness = this.#freshness();
    const stale: Reply = {
      ...noData('the observer is more than a day behind the journal\nIt is catching up. Ask again shortly.'),
      confidence: 'SHADOW_MIND_STALE',
    };
    return envelopeOf(intent, freshness.behindMs > DAY_MS ? stale : reply, freshness);
  }
}

/** Text longer than this is treated as program output, since questions are short. */
const MAX_LENGTH = 400;

/** Matches error text that a program printed, as opposed to a person's question. */
const PRINTED = /\w(?:Error|Exception)\b|\b(?:error|fatal|panic)(?:\[\w+\])?:|\.\w+:\d+/i;
const PRECEDENT = /\b(?:(?:seen|met|hit|had) .*before|(?:have|has) \w+ seen|what fixed)\b/i;
const ABOUT_CHANGE = /\b(?:what|which)\b.*\b(?:chang|touch|edit|updat)/i;

/** Phrases that indicate each intent (kind of question). The first match wins. */
const CUES: [RegExp, Intent][] = [
  [
    /\b(?:what|which|anything|who|something)\b.*\b(?:else|missing|forg[eo]t\w*|overlook\w*|miss(?:ed)?)\b(?! \w+ (?:error|in the))|\b(?:other|related) files\b|\bchang\w+ (?:together|with|too|along)|\bco-?change|\bblind spot|\bmissing angle|\balso (?:change|edit|update|touch)/i,
    'MISSING_ANGLE',
  ],
  [
    /\b(?:next|predict\w*)\b|\b(?:comes?|goes|follows?) after\b|\b(?:what|who) (?:usually )?follows\b/i,
    'NGRAM_PREDICTION',
  ],
  [
    /\bwhat if\b|\b(?:better|best|worse|versus|vs|correlat\w+|compare\w*|likel\w+|chances?|odds)\b|\b(?:who|which \w+) should\b|\bshould (?:I|we) (?:use|give|dispatch|pick)\b|\bfirst time\b/i,
    'OUTCOME_CORRELATION',
  ],
  [
    /\bhow(?:'s| is| are| has| have| well| good).*\b(?:team|doing|do|does|done|perform\w*|going|we)\b|\b(?:trust\w*|reliable|track record|drift\w*|slipping|struggl\w+|stuck|loops?|backlog|dream\w*|health)\b/i,
    'TEAM_PERCEPTION',
  ],
  [
    /\b(?:patterns?|usually|typically|often|commonest|common|recur\w*|together|clusters?|follows?)\b|\bwhen (?:do|does|is|are)\b|\btime of day\b/i,
    'PATTERN_LOOKUP',
  ],
];

/** Splits off an intent's name, such as MISSING_ANGLE, at the start of a question. */
function spelledOut(text: string): { intent: Intent; rest: string } | null {
  const [, word = '', rest = ''] = /^\s*(?:intent\W*)?([a-z]+_[a-z]+)\b[\s:]*(.*)/is.exec(text) ?? [];
  const intent = intentNamed(word);
  return intent ? { intent, rest } : null;
}

/** Guesses the intent of a question that matches no known failure. Null if its words give no clue. */
function inferIntent({ text, files }: Question): Intent | null {
  const isPrinted = text.length > MAX_LENGTH || PRINTED.test(text) || errorCodes(text).length > 0;
  if (isPrinted || PRECEDENT.test(text)) return 'PATTERN_RETRIEVAL';
  const cued = CUES.find(([cue]) => cue.test(text))?.[1];
  // Only MISSING_ANGLE and OUTCOME_CORRELATION can answer questions about files.
  if (files.length > 0 && cued !== 'OUTCOME_CORRELATION' && (cued || ABOUT_CHANGE.test(text))) return 'MISSING_ANGLE';
  return cued ?? (ABOUT_FAILURE.test(text) ? 'PATTERN_RETRIEVAL' : null);
}
