import { AUTONOMY_NOTES, Autonomy } from '../../protocol/autonomy.ts';
import { graphLines } from '../../protocol/graph.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { Mode } from '../../protocol/routing.ts';
import { isOpen } from '../../protocol/task.ts';
import { headline } from '../../protocol/text.ts';
import type { TaskView, View } from '../../protocol/view.ts';
import { column, type Line, span } from '../lines.ts';
import { selectedGoal } from '../selection.ts';
import { confirm, dismiss, pick, present, report, type Ui } from './ui.ts';

export const MODE_NOTES: Record<Mode, string> = {
  fast: 'Only the check; up to 3 tasks',
  balanced: 'Required gates; up to 6 tasks',
  full: 'All gates and an audit; no task limit',
};

export const CANCEL_WARNING = 'The goal and all its tasks end, and their agents stop. The work is kept.';

/** In columns: the task graph's maximum width, and the dialog's border plus padding. */
const GRAPH_WIDTH = 88;
const FRAME = 4;

/** Shows the task graph of task `id`'s goal. Without `id`, shows all goals, selected one first. */
export function showGraph(ui: Ui, id?: string): void {
  const state = ui.store.getState();
  const only = id && state.view.tasks.find((task) => task.id === id)?.goal;
  if (id && !only) throw new Refusal('task-not-found', `There is no task ${headline(id, 20)} among the recent goals.`);
  const first = selectedGoal(state)?.id;
  const live = ({ tasks }: View): Line[] => {
    const width = Math.min(GRAPH_WIDTH, ui.store.getState().size.width - FRAME);
    const goals = tasks.filter((task) => (only ? task.id === only : task.parent === null)).toReversed();
    if (goals.length === 0) return [[span("No goals yet. Each goal's tasks and required reviews appear here.", 'dim')]];
    return goals
      .toSorted((a, b) => Number(b.id === first) - Number(a.id === first))
      .flatMap((goal) => [[], ...graphLines(goal, tasks, width)])
      .slice(1)
      .map((line) => line.map(({ text, tone }) => span(text, tone)));
  };
  present(ui, { type: 'reader', title: 'Goals', document: live(state.view), live, scroll: 0, match: -1 });
}

export function confirmCancel(ui: Ui): void {
  const { id, title } = openGoalInFocus(ui);
  confirm(ui, `Cancel ${id}?`, `${headline(title, 200)}\n\n${CANCEL_WARNING}`, () => report(ui, 'cancel', { id }));
}

export function pickMode(ui: Ui): void {
  const goal = openGoalInFocus(ui);
  const choices = Mode.options.map((mode) => ({
    line: [...column(mode, 10, 'accent'), span(MODE_NOTES[mode]), span(mode === goal.mode ? '  (now)' : '', 'dim')],
    async open(): Promise<void> {
      dismiss(ui);
      await report(ui, 'mode', { id: goal.id, mode });
    },
  }));
  const index = Mode.options.indexOf(goal.mode ?? 'balanced');
  pick(ui, `Mode of ${goal.id}`, choices, { index });
}

export function pickAutonomy(ui: Ui): void {
  const choices = Autonomy.options.map((level) => ({
    line: [...column(level, 9, 'accent'), span(AUTONOMY_NOTES[level])],
    async open(): Promise<void> {
      dismiss(ui);
      await report(ui, 'autonomy', { level });
    },
  }));
  const index = Autonomy.options.indexOf(ui.store.getState().view.autonomy ?? 'ask');
  pick(ui, 'What may agents do without asking you?', choices, { index });
}

function goalInFocus(ui: Ui): TaskView {
  const goal = selectedGoal(ui.store.getState());
  if (!goal) throw new Refusal('no-goal', 'This row belongs to no goal. Select an agent that has a task.');
  return goal;
}

function openGoalInFocus(ui: Ui): TaskView {
  const goal = goalInFocus(ui);
  if (!isOpen(goal)) throw new Refusal('task-ended', `${goal.id} is already ${goal.state}.`);
  return goal;
}
