import type { Entry } from '../protocol/events.ts';
import { CODE_CHANGE } from '../protocol/routing.ts';
import type { Signals } from '../protocol/task.ts';
import { headline } from '../protocol/text.ts';

/** How many tasks to keep. This covers months of work, and is still quick to search. */
const MAX_TASKS = 5000;

/** How many files to keep per task: enough to tell which part of the project it changed. */
const MAX_FILES = 30;

const SIGNAL_LENGTH = 600;

type Moment = { seq: number; at: number };

/** A task in the team's history. `seq` and `at` are the journal entry number and time of its creation. */
export type Step = Moment & {
  id: string;
  role: string;
  goal: Goal;
  files: string[];
  /** Whether the task's first check passed, and at what local hour. Null if no check has judged the task. */
  first: (Moment & { passed: boolean; hour: number }) | null;
  /** The agent's last report. `calls` is the text in which it may ask for another role. */
  closed: (Moment & { calls: string }) | null;
};

/** `steps` are the goal's tasks in order of creation, starting with the goal's own task. */
export type Goal = Moment & { id: string; class: string; mode: string; ended: boolean; steps: Step[] };

export type Judged = Step & { first: NonNullable<Step['first']> };

/** Records goals and their tasks from the journal, oldest first: which role did what, and with what result. */
export class Work {
  readonly #goals = new Map<string, Goal>();
  readonly #steps = new Map<string, Step>();

  get goals(): Goal[] {
    return [...this.#goals.values()];
  }

  get steps(): Step[] {
    return [...this.#steps.values()];
  }

  get judged(): Judged[] {
    return this.steps.filter((step): step is Judged => step.first !== null).sort((a, b) => a.first.seq - b.first.seq);
  }

  step(id: string | null): Step | undefined {
    return this.#steps.get(id ?? '');
  }

  observe(entry: Entry): void {
    if (entry.type === 'task.created') this.#created(entry);
    const step = 'task' in entry ? this.step(entry.task) : undefined;
    if (!step) return;
    const { seq, at } = entry;
    switch (entry.type) {
      case 'goal.steered':
        step.goal.class = entry.course.class ?? step.goal.class;
        step.goal.mode = entry.course.mode ?? step.goal.mode;
        break;
      case 'task.handed':
        step.role = entry.role;
        break;
      case 'task.committed':
        step.files = entry.files.slice(0, MAX_FILES);
        break;
      case 'task.closed':
        step.closed = { seq, at, calls: callsIn(entry.closing.signals) };
        break;
      case 'task.judged':
        if (entry.verdict === 'confirmed' || entry.verdict === 'refuted')
          step.first ??= { seq, at, passed: entry.verdict === 'confirmed', hour: new Date(at).getHours() };
        break;
      case 'task.ended':
        // A cancelled goal was cut short, so do not treat its sequence of roles as complete.
        if (step.id === step.goal.id) step.goal.ended = entry.state !== 'cancelled';
    }
  }

  #created({ record, seq, at }: Extract<Entry, { type: 'task.created' }>): void {
    const { id, role, course } = record;
    // Skip the supervisor's own tasks (duties), which say nothing about the operator's goals.
    if (course && !record.duty)
      this.#goals.set(id, {
        id,
        seq,
        at,
        class: course.class ?? CODE_CHANGE,
        mode: course.mode,
        ended: false,
        steps: [],
      });
    const goal = this.#goals.get(record.goal);
    if (!goal) return;
    const step = { id, seq, at, role, goal, files: [], first: null, closed: null };
    goal.steps.push(step);
    this.#steps.set(id, step);
    if (this.#steps.size <= MAX_TASKS) return;
    const [oldest = goal] = this.#goals.values();
    this.#goals.delete(oldest.id);
    for (const each of oldest.steps) this.#steps.delete(each.id);
  }
}

export function rolesOf(goal: Goal): string[] {
  return [...new Set(goal.steps.map(({ role }) => role))];
}

export function passRate(steps: Judged[]): { passed: number; share: number; text: string } {
  const passed = steps.filter(({ first }) => first.passed).length;
  return { passed, share: passed / steps.length, text: `${passed} of ${steps.length}` };
}

function callsIn({ flag, recommendation }: Signals): string {
  return [flag, recommendation].map((text) => headline(text ?? '', SIGNAL_LENGTH)).join(' ');
}
