import type { Agent } from '../../protocol/agent.ts';
import type { Footing } from '../../protocol/landing.ts';
import type { State } from '../../protocol/state.ts';
import { isOpen } from '../../protocol/task.ts';
import { run } from '../agents/create.ts';
import { findAgent, freeName } from '../agents/names.ts';
import type { Change } from '../change.ts';
import { archiveAgent } from '../tasks/archive.ts';
import { findTask } from '../tasks/queries.ts';
import { handInEdited } from './reopen.ts';

export function previewOf(state: State, goal: string): Agent | undefined {
  return state.agents.find(({ preview }) => preview?.goal === goal);
}

/** Its program has ended and its edits have not been looked at. A goal that is at work takes them once it is done. */
export function awaitsSettling(state: State, { preview, stopped, process }: Agent): boolean {
  if (!preview || preview.settled || stopped === null || process) return false;
  return !isOpen(findTask(state, preview.goal) ?? { state: 'done' });
}

/** A plain program in a checkout of a goal, in the place of an earlier one that has ended. Gives its name. */
export function startPreview(
  change: Change,
  input: { goal: string; argv: string[]; path: string; seen: string },
): string {
  const { goal, argv, path, seen } = input;
  const earlier = previewOf(change.state, goal);
  if (earlier) archiveAgent(change, earlier);
  const agent = run(change, { name: freeName(change.state, `try-${goal}`), cmd: argv });
  change.emit({ type: 'agent.housed', agent, workspace: { path, shared: false } });
  change.emit({ type: 'preview.started', agent, goal, seen });
  return agent;
}

/** With a footing, the operator's edits are on the goal's branch, and it is handed in again at no cost to its agent. */
export function previewSettled(change: Change, input: { agent: string; seen: string; footing: Footing | null }): void {
  const { seen, footing } = input;
  const id = findAgent(change.state, input.agent)?.preview?.goal;
  if (!id) return;
  change.emit({ type: 'preview.settled', agent: input.agent, seen });
  if (footing) handInEdited(change, id, footing);
}
