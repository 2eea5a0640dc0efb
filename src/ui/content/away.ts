import { dollars } from '../../protocol/budget.ts';
import { isOpen } from '../../protocol/task.ts';
import { count, headline } from '../../protocol/text.ts';
import type { TaskView, View } from '../../protocol/view.ts';
import { type Keymap, keyOf } from '../keymap.ts';
import type { Seen } from '../last-visit.ts';
import { dotted, type Line, span } from '../lines.ts';
import { kindOf, outcomeOf } from './documents.ts';

export const AWAY_TITLE = 'While you were away';

/** What has finished since the operator last pressed a key, what waits for them, and the cost. Null if nothing is new. */
export function awayDocument(seen: Seen, view: View, keymap: Keymap): Line[] | null {
  const goals = view.tasks.filter(({ parent }) => parent === null);
  const ended = goals.filter((goal) => !isOpen(goal) && !seen.ended.includes(goal.id));
  const hasMoved = view.tasks.some((task) => !isOpen(task) && !seen.ended.includes(task.id));
  if (!hasMoved && [...view.decisions, ...view.notes].every(({ id }) => seen.needs.includes(id))) return null;
  const section = (title: string, lines: Line[]): Line[] =>
    lines.length > 0 ? [[], [span(title, 'strong')], ...lines] : [];
  const waiting = view.decisions.map(
    (decision): Line => [
      { text: `${decision.id} `, tone: 'dim', gutter: true },
      span(`${kindOf(decision)} `, 'warn'),
      span(headline(decision.text, 60)),
    ],
  );
  const notes =
    view.notes.length > 0 && span(`${count(view.notes.length, 'note')} in the feed (${keyOf(keymap, 'focus-feed')})`);
  return [
    dotted(span(`${dollars(Math.max(0, view.costUsd - seen.costUsd))} spent`), notes),
    ...section('Finished', ended.flatMap(goalLines)),
    ...section(`Waiting for you (${keyOf(keymap, 'longest-waiting')})`, waiting),
    ...section('Still running', goals.filter(isOpen).flatMap(goalLines)),
  ];
}

function goalLines(goal: TaskView): Line[] {
  const { id, title, state, verification, proof, gates, costUsd } = goal;
  const approvals = gates.filter((gate) => gate.type === 'review' && gate.state === 'passed').length;
  const facts = dotted(
    outcomeOf(goal) ?? span(state, 'dim'),
    verification === 'passed' && span('check passed', 'good'),
    proof && span(proof.replace('-', ' '), proof === 'proven' ? 'good' : 'warn'),
    approvals > 0 && span(count(approvals, 'approval'), 'good'),
    span(dollars(costUsd ?? 0), 'dim'),
  );
  return [
    [{ text: `${id} `, tone: 'dim', gutter: true }, span(headline(title, 100))],
    [{ text: ' '.repeat(id.length + 1), tone: 'dim', gutter: true }, ...facts],
  ];
}
