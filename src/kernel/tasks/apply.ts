import type { Entry } from '../../protocol/events.ts';
import type { State } from '../../protocol/state.ts';
import { FIRST_ATTEMPT, NO_OUTCOME, type Submission, type Task, type TaskOutcome } from '../../protocol/task.ts';
import { find, recent, remove, update } from '../lists.ts';

/** How many check results for base commits are cached: more than the number of tasks that can be open. */
const CACHED_BASE_CHECKS = 128;

export function applyToTasks(state: State, entry: Entry): void {
  const taskOf = (id: string): Task | undefined => find(state.tasks, (task) => task.id === id);
  const set = (id: string, fields: Partial<Omit<Task, keyof TaskOutcome>>, outcome?: TaskOutcome): void =>
    update<Task>(state.tasks, (task) => task.id === id, { ...fields, ...outcome });
  const submission = (id: string): Submission | undefined => taskOf(id)?.submission ?? undefined;
  switch (entry.type) {
    case 'task.created':
      state.counters.task += 1;
      state.tasks.push({ ...entry.record });
      break;
    case 'task.started':
      set(entry.task, { state: 'running' });
      break;
    case 'task.originated':
      set(entry.task, { origin: entry.origin });
      break;
    case 'task.slot':
      set(entry.task, { slot: entry.held });
      break;
    case 'task.touched':
      taskOf(entry.task)?.touched.push(...entry.files);
      break;
    case 'task.stranded':
      set(entry.task, { strandedBy: entry.by });
      break;
    case 'task.superseded':
      set(entry.task, { successor: entry.by });
      for (const task of state.tasks.filter(
        (other) => other.state === 'queued' && other.dependsOn.includes(entry.task),
      ))
        task.dependsOn = task.dependsOn.map((id) => (id === entry.task ? entry.by : id));
      break;
    case 'task.amended':
      if (entry.by) set(entry.task, { revisions: [...(taskOf(entry.task)?.revisions ?? []), entry.text] });
      else taskOf(entry.task)?.amendments.push(entry.text);
      if (entry.criteria) set(entry.task, { criteria: entry.criteria });
      set(entry.task, { closing: null, returns: 0 });
      break;
    case 'goal.told':
      set(entry.task, { told: [...(taskOf(entry.task)?.told ?? []), entry.words] });
      break;
    case 'task.handed': {
      const { agent, role, access, tip } = entry;
      set(entry.task, { agent, role, access, tip, state: 'queued', slot: false, briefed: false, ...FIRST_ATTEMPT });
      break;
    }
    case 'task.unclosed':
      set(entry.task, { closing: null });
      break;
    case 'task.combined':
      Object.assign(submission(entry.task) ?? {}, { commit: null, results: [], combined: true });
      break;
    case 'task.reviewing':
      set(entry.task, { state: 'reviewing' });
      break;
    case 'task.reviewed':
      set(entry.task, { review: entry.review });
      break;
    case 'review.shown':
      Object.assign(taskOf(entry.task)?.review ?? {}, { diff: entry.diff });
      break;
    case 'task.based':
      set(entry.task, { base: entry.base, branch: entry.branch, subjects: entry.subjects });
      if (entry.branch && taskOf(entry.task)?.access === 'plan') set(entry.task, { tip: entry.base });
      break;
    case 'task.synced':
      set(entry.task, { base: entry.base, conflicts: entry.conflicts });
      break;
    case 'task.briefed':
      set(entry.task, { briefed: entry.briefed });
      if (!entry.briefed) Object.assign(taskOf(entry.task)?.review ?? {}, { diff: undefined });
      break;
    case 'task.reminded':
      set(entry.task, { reminders: entry.reminders });
      break;
    case 'task.closed':
      set(entry.task, { closing: entry.closing });
      if (entry.closing.commitMessage) set(entry.task, { commitMessage: entry.closing.commitMessage });
      break;
    case 'goal.held':
      set(entry.task, { held: entry.files });
      break;
    case 'task.submitted':
      set(entry.task, {
        state: 'checking',
        reminders: 0,
        submission: { id: entry.submission, commit: null, files: [], results: [], combined: false, merge: null },
      });
      break;
    case 'task.reopened':
      set(entry.task, { state: entry.state, submission: null }, NO_OUTCOME);
      if (entry.state === 'queued')
        set(entry.task, { ...FIRST_ATTEMPT, revivals: (taskOf(entry.task)?.revivals ?? 0) + 1 });
      break;
    case 'task.committed':
      Object.assign(submission(entry.task) ?? {}, { commit: entry.commit, files: entry.files, results: [] });
      if (entry.concerns) set(entry.task, { concerns: entry.concerns });
      break;
    case 'task.checked':
      submission(entry.task)?.results.push(entry.result);
      break;
    case 'task.judged':
      set(entry.task, { judged: true, ...(entry.verdict === 'confirmed' && { credited: true }) });
      break;
    case 'finding.judged':
      if (entry.id === entry.task) set(entry.id, { credited: false });
      break;
    case 'goal.proved':
      set(entry.task, { proof: entry.proof });
      break;
    case 'task.returned':
      set(entry.task, { state: 'running', submission: null, returns: entry.returns, conflicts: entry.conflicts });
      break;
    case 'task.merging':
      Object.assign(submission(entry.task) ?? {}, { merge: entry.merge });
      break;
    case 'task.ended': {
      const { goal = '', submission: ended } = taskOf(entry.task) ?? {};
      if (entry.state === 'done' && ended?.merge) set(goal, { tip: ended.merge.commit });
      const { at: endedAt, result, commit, verification, evidence } = entry;
      set(entry.task, { state: entry.state, submission: null }, { endedAt, result, commit, verification, evidence });
      break;
    }
    case 'task.landed':
      set(entry.task, { landed: entry.commit });
      if (entry.outcome) set(entry.task, { state: 'done', ...entry.outcome });
      break;
    case 'task.archived':
      remove(state.tasks, ({ id }) => id === entry.record.id);
      break;
    case 'base.checked':
      state.baseChecks = recent(
        state.baseChecks,
        { commit: entry.commit, command: entry.command, passed: entry.passed },
        CACHED_BASE_CHECKS,
      );
      break;
  }
}
