import type { TaskView } from '../../protocol/view.ts';
import { type Span, span } from '../lines.ts';
import type { Member } from '../selection.ts';

/** Stands for the spinner. Each of its frames is put in its place without rendering anything again. */
export const SPINNER = '⣾';

/** The time of day and not an age, which would have to be redrawn while nothing happens. */
export function clock(at: number): string {
  return new Date(at).toTimeString().slice(0, 5);
}

/** A mark and a word, so that it reads without colour. */
export function stateOf({ agent, task }: Member): Span {
  if (agent.state === 'blocked') return span('● needs you', 'warn');
  if (agent.state === 'paused') return span('‖ paused', 'warn');
  if (task?.state === 'checking' || task?.state === 'reviewing') return span(`${SPINNER} ${task.state}`, 'accent');
  if (agent.role === 'command' && agent.note === 'passed') return span('✓ passed', 'good');
  if (agent.role === 'command' && agent.note === 'failed') return span('✗ failed', 'bad');
  if (agent.state === 'stopped') return (task && outcomeOf(task)) ?? span('■ stopped', 'dim');
  if (task?.waitsFor && agent.state === 'waiting') return span('○ queued', 'dim');
  // A dev server runs all day, and a spinner for it would keep the terminal busy.
  if (agent.role === 'command') return agent.state === 'waiting' ? span('○ queued', 'dim') : span('▸ running', 'good');
  if (agent.state === 'working')
    return span(`${SPINNER} ${agent.tool?.replace(/^mcp__.+?__/, '') ?? 'working'}`, 'accent');
  if (agent.state === 'starting') return span(`${SPINNER} starting`, 'dim');
  return agent.state === 'unknown' ? span('? unknown', 'warn') : span(`○ ${agent.state}`, 'dim');
}

const CONCLUSIONS: Record<string, Parameters<typeof span>> = {
  survived: ['✓ survived', 'good'],
  modified: ['↺ modified', 'warn'],
  overturned: ['✗ overturned', 'bad'],
  approved: ['✓ approved', 'good'],
  'approved-with-conditions': ['↺ conditions', 'warn'],
  rejected: ['✗ rejected', 'bad'],
};

export function outcomeOf(task: TaskView): Span | null {
  if (task.state === 'failed') return span('✗ failed', 'bad');
  if (task.state !== 'done') return null;
  if (task.verdict) return task.verdict === 'approve' ? span('✓ approved', 'good') : span('↺ changes', 'warn');
  if (task.landed) return span('✓ landed', 'good');
  if (task.conclusion) return span(...(CONCLUSIONS[task.conclusion] ?? [`✓ ${task.conclusion}`, 'good']));
  return task.verification === 'unverified' || task.verification === 'waived'
    ? span(`✓ ${task.verification}`, 'warn')
    : span('✓ done', 'good');
}
