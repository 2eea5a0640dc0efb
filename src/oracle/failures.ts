import type { Entry } from '../protocol/events.ts';
import type { CheckResult } from '../protocol/task.ts';
import { doubtMark } from '../protocol/task.ts';
import { headline } from '../protocol/text.ts';
import { keyOf, type Symptom, symptomsOf } from './symptoms.ts';
import { Window } from './window.ts';

/** Months of a busy team's failures, and few enough to search while the asker waits. */
const WINDOW_SIZE = 5000;

/** Far more tasks than can be open. Ended ones are kept too, because a revived task goes on. */
const MAX_TASKS = 1000;

/** A paragraph, which is what an answer has room to quote. */
const NOTE_LENGTH = 600;

/** A green check after a red one, and the closing that came before it. The check's entry is the last of `seqs`. */
export type Fix = { task: string; seqs: number[]; summary: string; handoff: string | null; files: string[] };

/** One failure on one task, however many checks in a row showed it. */
export type Case = {
  symptom: Symptom;
  /** Equal for every case of one failure. */
  key: string;
  task: string;
  command: string;
  seq: number;
  at: number;
  /** How many runs showed it. */
  runs: number;
  /** What failed last: the commit of our check, or the tree of the agent's own run. */
  version: string | null;
  /** `open` while its task may yet fix it, `flaky` if the same files then passed, `harmless` if a pass printed it too. */
  outcome: Fix | 'open' | 'unfixed' | 'flaky' | 'harmless';
};

type Run = Pick<CheckResult, 'command' | 'output'>;

type Watched = {
  id: string;
  goal: string;
  commit: string | null;
  files: string[];
  closing: { seq: number; tree: string; summary: string; handoff: string | null } | null;
  merged: boolean;
  /** Its cases that no green check has followed. */
  red: Case[];
};

/** Folds the journal into cases. */
export class Failures {
  readonly cases = new Window<Case>(WINDOW_SIZE);
  readonly #tasks = new Map<string, Watched>();

  observe(entry: Entry): void {
    switch (entry.type) {
      case 'task.created':
        this.#task(entry.record.id).goal = entry.record.goal;
        break;
      case 'task.committed':
        Object.assign(this.#task(entry.task), { commit: entry.commit, files: entry.files });
        break;
      case 'task.closed': {
        const { summary, signals, tree } = entry.closing;
        const said = (text: string): string => headline(doubtMark(entry.doubts) + text, NOTE_LENGTH);
        const handoff = signals.memory && said(signals.memory);
        this.#task(entry.task).closing = { seq: entry.seq, tree, summary: said(summary), handoff };
        break;
      }
      case 'check.tried':
        this.#failed(this.#task(entry.task), entry, entry.tree, entry);
        break;
      case 'task.checked':
        this.#checked(this.#task(entry.task), entry.result, entry);
        break;
      case 'task.ended': {
        const task = this.#task(entry.task);
        task.merged = entry.state === 'done';
        // A cancelled task says nothing about whether its failure could be fixed.
        if (entry.state !== 'cancelled') for (const each of task.red) each.outcome = 'unfixed';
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

  #checked(task: Watched, result: CheckResult, entry: Entry): void {
    // Without the project's setup, neither result says anything about the code.
    if (result.unprepared) return;
    if (!result.passed || result.flaky) this.#failed(task, result, task.commit, entry);
    if (result.passed) this.#passed(task, result.flaky ? { ...result, output: '' } : result, entry.seq);
  }

  #failed(task: Watched, { command, output }: Run, version: string | null, { seq, at }: Entry): void {
    for (const symptom of symptomsOf(output)) {
      const key = keyOf(symptom);
      const known = task.red.find((each) => each.command === command && each.key === key);
      const sighting = { seq, at, version, runs: (known?.runs ?? 0) + 1, outcome: 'open' } as const;
      if (known) {
        Object.assign(known, sighting);
        continue;
      }
      const fresh: Case = { symptom, key, task: task.id, command, ...sighting };
      task.red.push(fresh);
      this.cases.add(fresh, [...symptom.terms.all, ...symptom.context]);
    }
  }

  #passed(green: Watched, { command, output }: Run, seq: number): void {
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
        if (harmless.has(each.key)) each.outcome = 'harmless';
        else
          each.outcome = each.version !== null && [green.commit, closing?.tree].includes(each.version) ? 'flaky' : fix;
      }
      task.red = task.red.filter((red) => red.command !== command);
    }
  }
}

export function fixOf({ outcome }: Case): Fix | null {
  return typeof outcome === 'string' ? null : outcome;
}

/** A goal also passes when a failed subtask's work was simply left out, and that fixed nothing. */
function isCovered(task: Watched, goal: Watched): boolean {
  if (task === goal || task.goal !== goal.id || task.red.length === 0) return false;
  const changed = new Set(goal.files);
  return task.merged || task.files.length === 0 || task.files.some((file) => changed.has(file));
}
