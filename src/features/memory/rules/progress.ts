import { proofOf, titleOf } from '../../../kernel/index.ts';
import { OPERATOR } from '../../../protocol/agent.ts';
import type { Entry } from '../../../protocol/events.ts';
import { reportsToSupervisor, type Task } from '../../../protocol/task.ts';
import { headline } from '../../../protocol/text.ts';
import { dayOf } from '../../../protocol/when.ts';
import type { GoalOutcome, Learning, PromptEdit, TeamProgress, Totals } from '../records.ts';

/** The entries that `ProgressLog` reads. Costs come from the tasks' records, since the entries of spending are many. */
export const PROGRESS_ENTRIES = [
  'task.archived',
  'task.ended',
  'task.reopened',
  'task.returned',
  'memory.learned',
  'memory.stored',
  'memory.remembered',
  'edit.proposed',
  'edit.applied',
  'edit.reverted',
] as const;

/** How many goals on each side of a lesson are compared. More would mostly measure other changes. */
export const COMPARED_GOALS = 10;

/** What is kept of a task. `outcome` is set for a goal that counts. */
type Kept = Pick<Task, 'goal' | 'role'> & { outcome: Omit<GoalOutcome, 'roles' | 'sendBacks'> | null };

/** Measures how goals went, from the journal's entries in order. */
export class ProgressLog {
  readonly #tasks = new Map<string, Kept>();
  readonly #sendBacks = new Map<string, number>();
  readonly #endings = new Map<string, Task['state']>();
  readonly #edits = new Map<string, PromptEdit>();
  readonly #learnings: Learning[] = [];
  /** When an edit was last applied or reverted whose proposal the log has not seen. */
  #unknownEditAt = 0;

  observe(entry: Entry): void {
    const learned = (kind: Learning['kind'], text: string, role: string | null = null): void =>
      void this.#learnings.push({ at: entry.at, kind, role, text: headline(text, 200) });
    switch (entry.type) {
      case 'task.archived':
        this.#tasks.set(entry.record.id, kept(entry.record));
        break;
      case 'task.ended':
        this.#endings.set(entry.task, entry.state);
        break;
      case 'task.returned':
        // A merge conflict is nobody's mistake.
        if (entry.conflicts.length === 0) this.#sentBack(entry.task);
        break;
      case 'task.reopened':
        // A done goal is queued again only for more work. The operator's own edits reopen it as `running`.
        if (entry.state === 'queued' && this.#endings.get(entry.task) === 'done') this.#sentBack(entry.task);
        this.#endings.delete(entry.task);
        break;
      case 'memory.learned':
      case 'memory.stored':
        learned('lesson', entry.text);
        break;
      case 'memory.remembered':
        learned(entry.agent === OPERATOR ? 'rule' : 'lesson', entry.text);
        break;
      case 'edit.proposed':
        this.#edits.set(entry.edit.id, entry.edit);
        break;
      case 'edit.applied':
      case 'edit.reverted': {
        const { role, reason } = this.#edits.get(entry.id) ?? {};
        if (role === undefined) this.#unknownEditAt = entry.at;
        learned(entry.type === 'edit.applied' ? 'edit' : 'revert', `${entry.id} of ${role}: ${reason}`, role);
      }
    }
  }

  /** `live` are the tasks that are not archived. Goals from before `since` count only in the comparisons. */
  report(live: Task[], since: number): TeamProgress {
    const all = this.#outcomes(live);
    const goals = all.filter(({ endedAt }) => endedAt >= since);
    const weeks = new Map<string, GoalOutcome[]>();
    for (const goal of goals) listIn(weeks, mondayOf(goal.endedAt)).push(goal);
    const around = goalsAround(all);
    const totalsAround = (learning: Learning): { before: Totals; after: Totals } => {
      const { before, after } = around(learning);
      return { before: totalsOf(before), after: totalsOf(after) };
    };
    return {
      goals,
      weeks: [...weeks].map(([week, own]) => ({ week, ...totalsOf(own) })),
      learnings: this.#learnings.filter(({ at }) => at >= since).map((each) => ({ ...each, ...totalsAround(each) })),
    };
  }

  /** Whether `report` is exact, if the log has observed only the entries from the time `from` on. */
  suffices(live: Task[], since: number, from: number): boolean {
    const all = this.#outcomes(live);
    const around = goalsAround(all);
    const earliest = this.#learnings
      .filter(({ at }) => at >= since)
      .reduce((time, each) => Math.min(time, around(each).before.at(-COMPARED_GOALS)?.endedAt ?? 0), since);
    const isSeenWhole = ({ startedAt, endedAt }: GoalOutcome): boolean => endedAt < earliest || startedAt >= from;
    return this.#unknownEditAt < since && earliest >= from && all.every(isSeenWhole);
  }

  #sentBack(task: string): void {
    this.#sendBacks.set(task, (this.#sendBacks.get(task) ?? 0) + 1);
  }

  #outcomes(live: Task[]): GoalOutcome[] {
    const tasks = new Map(this.#tasks);
    for (const task of live) tasks.set(task.id, kept(task));
    const parts = new Map<string, { role: string; sendBacks: number }[]>();
    for (const [id, { goal, role }] of tasks)
      listIn(parts, goal).push({ role, sendBacks: this.#sendBacks.get(id) ?? 0 });
    return [...tasks.values()]
      .flatMap(({ outcome }) => outcome ?? [])
      .map((outcome) => {
        const own = listIn(parts, outcome.id);
        const sendBacks = own.reduce((sum, part) => sum + part.sendBacks, 0);
        const roles = [...new Set(own.map(({ role }) => role))];
        return { ...outcome, roles, sendBacks, firstTry: outcome.firstTry && sendBacks === 0 };
      })
      .sort((one, other) => one.endedAt - other.endedAt);
  }
}

function kept(task: Task): Kept {
  return { goal: task.goal, role: task.role, outcome: outcomeOf(task) };
}

/** Null for questions, cancelled goals and the supervisor's own work, which would blur the measures. */
function outcomeOf(task: Task): Kept['outcome'] {
  const { id, course, state, commit, verification, createdAt, endedAt } = task;
  if (!course || endedAt === null || reportsToSupervisor(task)) return null;
  if (state === 'done' ? !commit : state !== 'failed' || course.question || task.access === 'read') return null;
  const proof = proofOf(task);
  return {
    id,
    title: titleOf(task, 60),
    startedAt: createdAt,
    endedAt,
    state: state === 'done' ? state : 'failed',
    firstTry: verification === 'unverified' ? null : verification === 'passed' && task.revivals === 0,
    proven: proof && proof.cause !== 'off' ? proof.verdict === 'proven' : null,
    costUsd: course.costUsd,
  };
}

/** `goals` are in order of ending. A goal that was open at the time is on neither side, since it may have seen both. */
function goalsAround(goals: GoalOutcome[]): (learning: Learning) => Record<'before' | 'after', GoalOutcome[]> {
  const byRole = new Map<string | null, { ended: GoalOutcome[]; started: GoalOutcome[] }>();
  return ({ at, role }) => {
    if (!byRole.has(role)) {
      const ended = goals.filter(({ roles }) => role === null || roles.includes(role));
      byRole.set(role, { ended, started: ended.toSorted((one, other) => one.startedAt - other.startedAt) });
    }
    const { ended = [], started = [] } = byRole.get(role) ?? {};
    const end = firstIndex(ended, ({ endedAt }) => endedAt > at);
    const start = firstIndex(started, ({ startedAt }) => startedAt > at);
    return {
      before: ended.slice(Math.max(0, end - COMPARED_GOALS), end),
      after: started.slice(start, start + COMPARED_GOALS),
    };
  };
}

/** A binary search, since there may be as many lessons as goals. Returns the length if no goal is late enough. */
function firstIndex(goals: GoalOutcome[], isLate: (goal: GoalOutcome) => boolean): number {
  let [low, high] = [0, goals.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const goal = goals[middle];
    if (goal && isLate(goal)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function totalsOf(goals: GoalOutcome[]): Totals {
  const share = (key: 'firstTry' | 'proven'): Totals['proven'] => ({
    count: goals.filter((goal) => goal[key]).length,
    of: goals.filter((goal) => goal[key] !== null).length,
  });
  const sum = (key: 'sendBacks' | 'costUsd'): number => goals.reduce((total, goal) => total + goal[key], 0);
  return {
    goals: goals.length,
    firstTry: share('firstTry'),
    proven: share('proven'),
    sendBacks: sum('sendBacks'),
    costUsd: sum('costUsd'),
  };
}

function mondayOf(at: number): string {
  const date = new Date(at);
  return dayOf(date.setDate(date.getDate() - ((date.getDay() + 6) % 7)));
}

function listIn<Item>(lists: Map<string, Item[]>, key: string): Item[] {
  const list = lists.get(key) ?? [];
  lists.set(key, list);
  return list;
}
