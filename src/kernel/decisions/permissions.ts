import type { Input } from '../../protocol/commands.ts';
import type { Decision, Grant, Rule } from '../../protocol/decision.ts';
import { Refusal } from '../../protocol/refusal.ts';
import type { State } from '../../protocol/state.ts';
import type { Change } from '../change.ts';
import { findTask, openTaskOf } from '../tasks/queries.ts';
import { openDecision } from './open.ts';

/** Gives the decision's id, or null if a remembered grant already says yes. A call that was `refused` holds nobody up. */
export function permissionAsked(
  change: Change,
  input: { agent: string; rule: Rule; text: string; detail: string; refused?: boolean },
): string | null {
  const { rule, refused, ...shown } = input;
  const task = openTaskOf(change.state, change.agent(input.agent));
  if (change.state.grants.some((grant) => covers(grant, rule, task?.goal))) return null;
  const options = task ? ['yes', 'goal', 'project', 'no'] : ['yes', 'project', 'no'];
  const holder = refused ? { agent: null, task: task?.id ?? null } : {};
  return openDecision(change, { subject: { type: 'permission', rule }, ...shown, ...holder, options });
}

/** Remembers a yes, and gives it to every other prompt that waits for the same. */
export function remember(change: Change, decision: Decision, rule: Rule, scope: 'goal' | 'project'): void {
  const goal = goalOf(change.state, decision);
  if (scope === 'goal' && !goal)
    throw new Refusal('no-goal', `${decision.agent} has no goal. Answer yes, project or no.`);
  const grant = { id: `g${change.state.counters.grant + 1}`, rule, goal: scope === 'goal' ? (goal ?? null) : null };
  change.emit({ type: 'grant.added', grant });
  for (const other of change.state.decisions) {
    if (other.subject.type === 'permission' && covers(grant, other.subject.rule, goalOf(change.state, other))) {
      change.emit({ type: 'decision.answered', id: other.id, choice: 'yes' });
    }
  }
}

export function revoke(change: Change, { id }: Input<'grants revoke'>): void {
  if (!change.state.grants.some((grant) => grant.id === id))
    throw new Refusal('grant-not-found', `There is no grant "${id}". \`grants\` lists them.`);
  change.emit({ type: 'grant.revoked', id });
}

function covers(grant: Grant, rule: Rule, goal: string | undefined): boolean {
  return (
    grant.rule.tool === rule.tool && grant.rule.subject === rule.subject && (grant.goal === null || grant.goal === goal)
  );
}

function goalOf(state: State, decision: Decision): string | undefined {
  return findTask(state, decision.task)?.goal;
}
