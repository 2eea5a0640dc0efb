import type { Entry } from '../protocol/events.ts';
import type { CheckResult, Closing } from '../protocol/task.ts';
import { headline } from '../protocol/text.ts';
import { keyOf, type Symptom, symptomsOf } from './symptoms.ts';
import { termsOf } from './terms.ts';
import { Window } from './window.ts';

/** Months of a busy team's failures, and few enough to search while the asker waits. */
const WINDOW_SIZE = 5000;

/** Far more tasks than can be open. Ended ones are kept too, because a revived task goes on. */
const MAX_TASKS = 1000;

/** A paragraph, which is what an answer has room to quote. */
const NOTE_LENGTH = 600;

/** A longer note is indexed by its start. */
const MAX_PASSAGES = 8;

/** A green check after a red one, and the closing that came before it. */
export type Fix = { task: string; seqs: number[]; summary: string; handoff: string | null; files: string[] };

/** One failure on one task, however many checks in a row showed it. */
export type Case = {
  symptom: Symptom;
  task: string;
  command: string;
  seq: number;
  at: number;
  commit: string | null;
  /** `open` while its task may yet fix it, `flaky` if the same commit then passed, `harmless` if a pass printed it too. */
  outcome: Fix | 'open' | 'unfixed' | 'flaky' | 'harmless';
};

/** What an agent said, and no check bore out. */
export type Claim = { task: string; source: string; text: string; terms: string[]; seq: number };

type Watched = {
  id: string;
  goal: string;
  commit: string | null;
  files: string[];
  closing: { seq: number; summary: string; handoff: string | null } | null;
  merged: boolean;
  /** Its cases that no green check has followed. */
  red: Case[];
};

/** Folds the journal into cases and claims. */
export class History {
  readonly cases = new Window<Case>(WINDOW_SIZE);
  readonly claims = new Window<Claim>(WINDOW_SIZE);
  readonly #tasks = new Map<string, Watched>();

  observe(entry: Entry): void {
    switch (entry.type) {
      case 'task.created':
        this.#task(entry.record.id).goal = entry.record.goal;
        break;
      case 'task.committed':
        Object.assign(this.#task(entry.task), { commit: entry.commit, files: entry.files });
        break;
      case 'task.closed':
        this.#closed(this.#task(entry.task), entry.closing, entry.seq);
        break;
      case 'task.checked':
        if (entry.result.passed) this.#passed(this.#task(entry.task), entry.result, entry.seq);
        else this.#failed(this.#task(entry.task), entry.result, entry);
        break;
      case 'task.ended': {
        const task = this.#task(entry.task);
        task.merged = entry.state === 'done';
        // A cancelled task says nothing about whether its failure could be fixed.
        if (entry.state !== 'cancelled') for (const each of task.red) each.outcome = 'unfixed';
        if (entry.state === 'failed') this.#claim(task.id, 'reason for failing', entry.result, entry.seq);
      }
    }
  }

  #task(id: string): Watched {
    const task = this.#tasks.get(id) ?? {
      id,
      goal: id,
      commit: null,
      files: [],
      closing: null,
      merged: false,
      red: [],
    };
    this.#tasks.delete(id);
    this.#tasks.set(id, task);
    const [stalest] = this.#tasks.keys();
    if (stalest && this.#tasks.size > MAX_TASKS) this.#tasks.delete(stalest);
    return task;
  }

  #closed(task: Watched, { summary, signals }: Closing, seq: number): void {
    const handoff = signals.memory && headline(signals.memory, NOTE_LENGTH);
    task.closing = { seq, summary: headline(summary, NOTE_LENGTH), handoff };
    this.#claim(task.id, 'handoff', signals.memory, seq);
    this.#claim(task.id, 'evolution signal', signals.evolution, seq);
    this.#claim(task.id, 'flag', signals.flag, seq);
    this.#claim(task.id, 'recommendation', signals.recommendation, seq);
  }

  /** Each point of a list is a claim of its own, so that words from unrelated points do not add up to a match. */
  #claim(task: string, source: string, note: string | null, seq: number): void {
    const passages = note?.split(/\n(?=(?:[-*]|\d+\.) (?!\W*(?:fix|cause|solution)))/i, MAX_PASSAGES) ?? [];
    for (const passage of passages) {
      const text = headline(passage, NOTE_LENGTH * 2);
      const terms = termsOf(text).all;
      this.claims.add({ task, source, text, terms, seq }, terms);
    }
  }

  #failed(task: Watched, { command, output }: CheckResult, { seq, at }: Entry): void {
    for (const symptom of symptomsOf(output)) {
      const known = task.red.find((each) => each.command === command && keyOf(each.symptom) === keyOf(symptom));
      const sighting = { seq, at, commit: task.commit, outcome: 'open' } as const;
      if (known) {
        Object.assign(known, sighting);
        continue;
      }
      const fresh: Case = { symptom, task: task.id, command, ...sighting };
      task.red.push(fresh);
      this.cases.add(fresh, [...symptom.terms.all, ...symptom.context]);
    }
  }

  #passed(green: Watched, { command, output }: CheckResult, seq: number): void {
    const subtasks = green.id === green.goal ? [...this.#tasks.values()].filter((task) => isCovered(task, green)) : [];
    const tasks = [green, ...subtasks].filter(({ red }) => red.some((each) => each.command === command));
    if (tasks.length === 0) return;
    const { closing, files } = green;
    const fix: Fix = {
      task: green.id,
      seqs: closing ? [closing.seq, seq] : [seq],
      summary: closing?.summary ?? '',
      handoff: closing?.handoff ?? null,
      files,
    };
    // An error that a passing run prints too was never the failure.
    const harmless = new Set(symptomsOf(output).map(keyOf));
    for (const task of tasks) {
      for (const each of task.red.filter((red) => red.command === command)) {
        if (harmless.has(keyOf(each.symptom))) each.outcome = 'harmless';
        else each.outcome = each.commit !== null && each.commit === green.commit ? 'flaky' : fix;
      }
      task.red = task.red.filter((red) => red.command !== command);
    }
  }
}

/** A goal also passes when a failed subtask's work was simply left out, and that fixed nothing. */
function isCovered(task: Watched, goal: Watched): boolean {
  if (task === goal || task.goal !== goal.id || task.red.length === 0) return false;
  const changed = new Set(goal.files);
  return task.merged || task.files.length === 0 || task.files.some((file) => changed.has(file));
}
