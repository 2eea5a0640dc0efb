import { BOSS_ROLE, WORKER_ROLE } from '../../protocol/role.ts';
import { Mode, QUICK, usualMode } from '../../protocol/routing.ts';
import { headline } from '../../protocol/text.ts';
import type { View } from '../../protocol/view.ts';
import type { ActionName } from '../bindings.ts';
import { keyOf } from '../keymap.ts';
import { column, type Line, span } from '../lines.ts';
import type { Chosen, Editor, UiState } from '../store.ts';
import { MODE_NOTES } from './steering.ts';
import { amend, type Ui } from './ui.ts';

type Outlook = { role: string; mode: Mode; plan: boolean; quick: boolean };

/** Room for `balanced`, and for most patterns' names. */
const VALUE_WIDTH = 10;

/** How a goal would be run if it were sent now, from what is written and what is chosen. */
export function outlookOf(view: View, named: string | null, task: string, chosen: Chosen = {}): Outlook {
  const quick = QUICK.test(task);
  const wanted = quick ? 'fast' : (chosen.mode ?? view.mode);
  const role = named ?? (wanted === 'fast' && !chosen.pattern ? WORKER_ROLE : BOSS_ROLE);
  const plans = view.roles.find(({ name }) => name === role)?.access === 'plan';
  const mode = wanted ?? usualMode(plans);
  return { role, mode, quick, plan: chosen.plan ?? (mode === 'full' && plans) };
}

export function courseLines({ view, keymap }: UiState, { mode, plan, quick }: Outlook, chosen: Chosen = {}): Line[] {
  const pattern = view.patterns.find(({ name }) => name === chosen.pattern);
  const line = (label: string, value: string, action: ActionName, note: string): Line => [
    { text: label, tone: 'dim', gutter: true },
    ...column(`${value} `, Math.max(VALUE_WIDTH, value.length + 1), 'accent'),
    span(keyOf(keymap, action), 'key'),
    span(`  ${note}`, 'dim'),
  ];
  return [
    line('Mode  ', mode, 'goal-mode', quick ? 'Set by quick:' : MODE_NOTES[mode]),
    line(
      'Plan  ',
      plan ? 'shown' : 'not shown',
      'goal-plan',
      plan ? 'No worker starts until you approve it' : 'Work starts at once',
    ),
    line(
      'Tasks ',
      pattern?.name ?? 'as needed',
      'goal-pattern',
      pattern ? headline(pattern.description, 200) : 'Or laid out by a pattern',
    ),
  ];
}

/** Steps one of the dispatch box's choices on. Other editors have none. */
export function chooseNext(ui: Ui, editor: Editor, choice: keyof Chosen): void {
  const now = editor.prompt.outlook?.(editor);
  if (!now) return;
  const patterns = ui.store.getState().view.patterns.map(({ name }) => name);
  const next: Chosen = {
    mode: Mode.options[(Mode.options.indexOf(now.mode) + 1) % Mode.options.length],
    plan: !now.plan,
    pattern: patterns[patterns.indexOf(editor.chosen?.pattern ?? '') + 1],
  };
  amend(ui, 'editor', { chosen: { ...editor.chosen, [choice]: next[choice] } });
}
