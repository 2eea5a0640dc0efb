import type { Budget, Cap } from '../../protocol/budget.ts';
import { Refusal } from '../../protocol/refusal.ts';
import { headline } from '../../protocol/text.ts';
import { dayOf } from '../../protocol/when.ts';
import { findAgent } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { findTask } from '../tasks/queries.ts';
import { meterOf } from './meters.ts';

/** The operator gives one budget a cap of its own. */
export function setCap(change: Change, { of, usd, tokens }: { of: string } & Partial<Cap>): Budget {
  if (!usd && !tokens)
    throw new Refusal('cap-needed', 'Give the new cap with --usd or --tokens. `cost` shows the caps as they are.');
  const budget = budgetNamed(change, of);
  const { cap } = meterOf(change.state, budget);
  change.emit({ type: 'budget.set', ...budget, cap: { usd: usd ?? cap.usd, tokens: tokens ?? cap.tokens } });
  return budget;
}

function budgetNamed({ state, context }: Change, name: string): Budget {
  const scope = name.toLowerCase();
  if (scope === 'unasked' && !context.config.budget.unasked)
    throw new Refusal(
      'unasked-work-off',
      'Unasked work is turned off, whatever its cap. Set budget.unasked to true in .nexus/config.json.',
    );
  if (scope === 'day' || scope === 'unasked') return { scope, key: dayOf(context.at) };
  const goal = findTask(state, findTask(state, scope)?.goal ?? null);
  if (goal && goal.id !== scope)
    throw new Refusal('not-a-goal', `${scope} is paid for by its goal. Set the budget of ${goal.id}.`);
  if (goal?.state === 'done') throw new Refusal('task-ended', `${goal.id} is done, and spends no more.`);
  if (goal) return { scope: 'goal', key: goal.id };
  const agent = findAgent(state, name);
  if (agent && !agent.argv) return { scope: 'agent', key: agent.name };
  throw new Refusal(
    'budget-not-found',
    `"${headline(name, 40)}" has no budget. Name a goal such as t1, an agent, day or unasked.`,
  );
}
