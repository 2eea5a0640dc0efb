import type { Entry } from '../protocol/events.ts';
import type { CheckResult } from '../protocol/task.ts';
import { doubtMark } from '../protocol/task.ts';
import { headline } from '../protocol/text.ts';
import { keyOf, type Symptom, symptomsOf } from './symptoms.ts';
import { Window } from './terms.ts';

/** How many failures to keep. This covers months of work, and is still quick to search. */
const WINDOW_SIZE = 5000;

/** How many tasks to track. Ended tasks are tracked too, since they can be reopened. */
const MAX_TASKS = 1000;

/** An agent's notes are cut to this many characters, which is as much as an answer can quote. */
const NOTE_LENGTH = 600;

/** A check that passed after failing, with the agent's report. `seqs` are journal entry numbers, the check's last. */
export type Fix = { task: string; seqs: number[]; summary: string; handoff: string | null; files: string[] };

/** One failure on one task, even if several checks in a row showed it. */
export type Case = {
  symptom: Symptom;
  /** Identifies the failure. Every occurrence of the same failure has the same key. */
  key: string;
  task: string;
  command: string;
  seq: number;
  at: number;
  runs: number;
  /** The code that last failed: a commit, or a git tree if the agent ran the check itself. */
  version: string | null;
  /**
   * `open`: not fixed yet. `flaky`: the same files then passed. `harmless`: a passing run printed it too. `deleted`: the
   * check passed once the test was gone.
   */
  outcome: Fix | 'open' | 'unfixed' | 'flaky' | 'harmless' | 'deleted';
};

type Run = Pick<CheckResult, 'command' | 'output' | 'deleted'>;

type Watched = {
  id: string;
  goal: string;
  commit: string | null;
  files: string[];
  closing: { seq: number; tree: string; summary: string; handoff: string | null } | null;
  merged: boolean;
  /** The task's failures since its check last passed. */
  red: Case[];
};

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
    // If the project's setup did not run, the result says nothing about the code.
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

  #passed(green: Watched, { command, output, deleted = [] }: Run, seq: number): void {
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
    // An error that the passing run also prints did not cause the earlier failure.
    const harmless = new Set(symptomsOf(output).map(keyOf));
    for (const task of tasks) {
      for (const each of task.red.filter((red) => red.command === command)) {
        if (harmless.has(each.key)) each.outcome = 'harmless';
        else if (deleted.some((title) => isOfTest(each.symptom, title))) each.outcome = 'deleted';
        else
          each.outcome = each.version !== null && [green.commit, closing?.tree].includes(each.version) ? 'flaky' : fix;
      }
      task.red = task.red.filter((red) => red.command !== command);
    }
  }
}

/** Whether an error is that of the test with this title. A runner may print its suite before it, and its case after. */
function isOfTest({ within, text }: Symptom, title: string): boolean {
  const name = (within ?? text).replace(/\[.*\]$/, '');
  return name === title || [' > ', ' › ', '.', '::', '/'].some((mark) => name.endsWith(mark + title));
}

export function fixOf({ outcome }: Case): Fix | null {
  return typeof outcome === 'string' ? null : outcome;
}

/** Whether a goal's passing check also fixes a subtask's failure. It does not if the subtask's work was left out. */
function isCovered(task: Watched, goal: Watched): boolean {
  if (task === goal || task.goal !== goal.id || task.red.length === 0) return false;
  const changed = new Set(goal.files);
  return task.merged || task.files.length === 0 || task.files.some((file) => changed.has(file));
}
